//! Hosts, origins and tokens.

use std::sync::Arc;

use axum::response::Response;
use mindrail_http::{
    Admitted, AllowedHost, AllowedOrigin, Cause, Endpoint, Gate, GateConfig, HostCheck, Rejection,
    Report, Transport,
};
use mindrail_testkit::{Spy, verb_matrix};
use parking_lot::Mutex;

use crate::door::{Door, PATHS, assert_refused};

const APP: &str = "https://app.example";

fn allowing(origin: &str) -> GateConfig {
    GateConfig { allowed_origins: vec![origin.parse().unwrap()], ..GateConfig::default() }
}

#[tokio::test]
async fn every_verb_is_answered_as_the_matrix_says_and_only_posts_are_dispatched() {
    let door = Door::with(allowing(APP)).await;
    let checked = verb_matrix::run(&door.url(), Spy::AGENT, Some(APP)).await.unwrap();
    assert_eq!(verb_matrix::faults(&checked), [""; 0]);
    assert_eq!(door.spy.calls().len(), 2);
}

#[tokio::test]
async fn the_verb_matrix_names_what_a_wrong_mounting_does() {
    let wrong = |_| axum::Router::new().route("/mcp", axum::routing::post(async || "{}"));
    let checked = verb_matrix::run(&Door::serving(wrong).await.url(), Spy::AGENT, None).await;
    let faults = verb_matrix::faults(&checked.unwrap());
    for fault in [
        "GET /mcp, anonymous, origin Absent: the status is 405, not 401",
        "GET /mcp, signed in, origin Absent: the body is wrong: \"\"",
    ] {
        assert!(faults.iter().any(|it| it == fault), "{faults:#?}");
    }
}

#[tokio::test]
async fn a_401_names_its_cause_and_never_the_token() {
    let door = Door::open().await;
    for path in PATHS {
        for (header, cause) in [
            ("Bearer mr_secret", "is unknown"),
            ("Bearer", "is empty"),
            ("mr_secret", "does not start with Bearer"),
            ("Basic mr_secret", "does not start with Bearer"),
            ("Bearer ${MINDRAIL_TOKEN}", "the variable MINDRAIL_TOKEN is unset"),
            ("Bearer ${env:MINDRAIL_TOKEN}", "the variable MINDRAIL_TOKEN is unset"),
            ("Bearer ${mr_secret}", "its variable is unset"),
        ] {
            let reply = door.post(path, &Door::ping().with("authorization", header)).await;
            assert_refused(&reply, 401, "UNAUTHENTICATED");
            assert!(reply.body.contains(cause) && !reply.body.contains("mr_secret"), "{reply:?}");
        }
        let mut pasted = door.begin("POST", path, "mr_secret\u{200b}", "content-length: 0").await;
        assert!(pasted.reply().await.body.contains("outside ASCII"));
        let mut twice = Door::ping();
        twice.headers.push(("authorization", format!("Bearer {}", Spy::ADMIN)));
        assert_refused(&door.post(path, &twice).await, 401, "UNAUTHENTICATED");
    }
}

#[tokio::test]
async fn the_scheme_may_be_spelled_in_any_case() {
    let ping = Door::ping().with("authorization", format!("bearer   {}", Spy::AGENT));
    assert_eq!(Door::open().await.post("/mcp", &ping).await.status, 200);
}

#[tokio::test]
async fn every_path_under_a_prefix_needs_a_token_and_no_other_does() {
    let door = Door::open().await;
    for verb in ["GET", "POST"] {
        let anonymous = async |path| door.wire.send(verb, path, &[("accept", "*/*")], "").await;
        for path in ["/v0.1", "/v0.1/", "/v0.1/a/b/c", "/mcp/", "/mcp/a", "/mcp?toolset=none"] {
            let reply = anonymous(path).await.unwrap();
            assert_refused(&reply, 401, "UNAUTHENTICATED");
            assert_eq!(reply.header("allow"), None);
        }
        for path in ["/", "/.well-known/oauth-protected-resource/mcp", "/mcpx", "/v0.10"] {
            let reply = anonymous(path).await.unwrap();
            assert_eq!((reply.status, reply.header("www-authenticate")), (404, None));
        }
    }
}

#[tokio::test]
async fn a_token_that_cannot_be_checked_is_not_called_bad() {
    let door = Door::open().await;
    for path in PATHS {
        assert_refused(&door.post_bytes(path, Spy::UNVERIFIABLE, "{}").await, 503, "UNAVAILABLE");
        let reply = door.post_bytes(path, Spy::POISON, "{}").await;
        assert_refused(&reply, 500, "INTERNAL_ERROR");
        assert!(!reply.body.contains(Spy::INTERNALS));
    }
}

#[tokio::test]
async fn a_refused_verb_waits_for_no_body() {
    let door = Door::open().await;
    for path in PATHS {
        let mut socket = door.begin("PUT", path, Spy::AGENT, "content-length: 99999999").await;
        assert_eq!(socket.reply().await.status, 405);
    }
}

#[tokio::test]
async fn the_host_check_lets_in_loopback_and_the_named_hosts_only() {
    let host_check = HostCheck::LoopbackOr(vec!["Proxy.Example:443".parse().unwrap()]);
    let checking = Door::with(GateConfig { host_check, ..GateConfig::default() }).await;
    let with = |host| Door::ping().with("host", host);
    for host in ["localhost:1", "LOCALHOST", "127.0.0.1:7245", "[::1]:7245", "proxy.example"] {
        assert_eq!(checking.post("/mcp", &with(host)).await.status, 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a b", ""] {
        for path in PATHS {
            assert_refused(&checking.post(path, &with(host)).await, 403, "ACTOR_NOT_AUTHORIZED");
        }
    }
    assert_eq!(Door::open().await.post("/mcp", &with("other.example")).await.status, 200);
}

#[tokio::test]
async fn an_origin_is_matched_whole_however_the_setting_was_typed() {
    let door = Door::with(allowing(" HTTPS://App.Example:443/ ")).await;
    assert_eq!(door.post("/mcp", &Door::ping().with("origin", APP)).await.status, 200);
    for origin in
        ["null", "http://app.example", "https://app.example:8443", "https://app.example.org"]
    {
        let reply = door.post("/mcp", &Door::ping().with("origin", origin)).await;
        assert_refused(&reply, 403, "ACTOR_NOT_AUTHORIZED");
    }
}

#[test]
fn a_setting_that_could_never_match_is_refused() {
    for origin in ["", "*", "null", "app.example", "https://*.example", "https://a.example/b"] {
        assert!(origin.parse::<AllowedOrigin>().is_err(), "{origin}");
    }
    for host in ["", "*", "https://proxy.example", "proxy.example/a", "a@proxy.example"] {
        assert!(host.parse::<AllowedHost>().is_err(), "{host}");
    }
}

#[test]
fn a_host_can_reject_in_each_adapters_words() {
    for (path, starts) in [("/mcp", "{\"jsonrpc\""), ("/mcpx", "{\"protocolVersion\"")] {
        let reply = mindrail_mcp::reject(path, Cause::Overload.because("Busy."));
        assert_eq!(reply.status(), 503);
        let body = axum::body::to_bytes(reply.into_body(), 1000);
        let body = futures_util::FutureExt::now_or_never(body).unwrap().unwrap();
        assert!(body.starts_with(starts.as_bytes()));
    }
}

/// Notes what it was given, and panics.
struct Faulty(Arc<Mutex<String>>);

impl Endpoint for Faulty {
    const TRANSPORT: Transport = Transport::Http;

    fn reject(&self, rejection: Rejection) -> Response {
        mindrail_mcp::reject("/", rejection)
    }

    async fn serve(&self, request: Admitted, _: &mut Report) -> Response {
        *self.0.lock() = format!("{request:?}");
        panic!("{}", Spy::INTERNALS)
    }
}

#[tokio::test]
async fn an_endpoint_never_sees_the_token_and_its_panic_is_an_envelope() {
    let seen = Arc::new(Mutex::default());
    let mount = |it| Gate::new(it, GateConfig::default()).mount("/faulty", Faulty(seen.clone()));
    let reply = Door::serving(mount).await.post("/faulty", &Door::ping()).await;
    assert_refused(&reply, 500, "INTERNAL_ERROR");
    assert!(!reply.body.contains(Spy::INTERNALS));
    let seen = seen.lock();
    assert!(seen.contains("content-type") && !seen.contains(Spy::AGENT), "{seen}");
}
