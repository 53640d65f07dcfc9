//! `/mcp` is stateless in both eras.

use mindrail_http::{Gate, GateConfig};
use mindrail_mcp::{INSTRUCTIONS, McpEndpoint, refusals::Era};
use mindrail_testkit::Spy;
use serde_json::json;

use crate::{door::Door, message::Message, tools::names};

#[tokio::test]
async fn the_handshake_works_in_every_revision_and_issues_no_session() {
    let door = Door::open().await;
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut replies = Vec::new();
        for method in ["initialize", "notifications/initialized", "tools/list"] {
            let mut message = Message::sample(Era::Handshake, method).signed(Spy::AGENT);
            if method == "initialize" {
                message.json["params"]["protocolVersion"] = version.into();
            }
            let reply = door.post("/mcp", &message.with("mcp-protocol-version", version)).await;
            assert_eq!(reply.header("mcp-session-id"), None);
            replies.push(reply);
        }
        assert_eq!(replies.iter().map(|it| it.status).collect::<Vec<_>>(), [200, 202, 200]);
        let server = &replies[0].json()["result"];
        assert_eq!(server["protocolVersion"], version);
        assert_eq!(
            server["serverInfo"],
            json!({ "name": "mindrail", "version": env!("CARGO_PKG_VERSION") })
        );
        assert_eq!(server["capabilities"], json!({ "resources": {}, "tools": {} }));
        assert_eq!(server["instructions"], INSTRUCTIONS);
        assert!(!names(&replies[2].json()["result"]).is_empty());
    }
}

#[tokio::test]
async fn discovery_works_and_no_list_may_be_cached_for_others() {
    let door = Door::open().await;
    let server = door.rpc(Era::Inline, "server/discover", json!({})).await["result"].take();
    assert_eq!(server["instructions"], INSTRUCTIONS);
    assert!(server["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")));
    assert_eq!(door.list(Era::Inline, "/mcp", Spy::AGENT).await["cacheScope"], "private");
}

#[tokio::test]
async fn an_empty_initialize_has_bad_params_in_one_era_and_is_no_method_in_the_other() {
    let door = Door::open().await;
    for (era, code) in [(Era::Handshake, -32602), (Era::Inline, -32601)] {
        assert_eq!(door.rpc(era, "initialize", json!({})).await["error"]["code"], code);
    }
}

#[tokio::test]
async fn any_accept_header_is_answered_in_json() {
    let door = Door::open().await;
    for era in Era::ALL {
        let list = Message::sample(era, "tools/list").signed(Spy::AGENT);
        let accepting = ["application/json", "*/*"].map(|it| list.clone().with("accept", it));
        for message in accepting.into_iter().chain([list.without("accept")]) {
            let reply = door.post("/mcp/", &message).await;
            assert_eq!(reply.header("content-type").unwrap(), "application/json");
            assert!(reply.json()["result"]["tools"].is_array());
        }
    }
}

#[tokio::test]
async fn a_refused_verb_builds_no_handler_with_or_without_a_session_id() {
    let mut endpoint = None;
    let door = Door::serving(|application| {
        let gate = Gate::new(application.clone(), GateConfig::default());
        endpoint.insert(McpEndpoint::new(application)).mount(&gate)
    })
    .await;
    let endpoint = endpoint.unwrap();
    for ping in [Door::ping(), Door::ping().with("mcp-session-id", "stale")] {
        for verb in ["GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"] {
            let reply = door.wire.send(verb, "/mcp", &ping.headers, "").await.unwrap();
            assert_eq!((reply.status, reply.header("allow").unwrap()), (405, "POST".into()));
            assert_eq!(reply.header("content-type").unwrap(), "application/json");
        }
    }
    assert_eq!(endpoint.handlers_built(), 0);
    assert_eq!(door.post("/mcp", &Door::ping().with("mcp-session-id", "stale")).await.status, 200);
    assert_eq!(endpoint.handlers_built(), 1);
}

#[tokio::test]
async fn the_instructions_are_short_and_name_only_a_workers_tools() {
    assert!(INSTRUCTIONS.len() < 2000, "{} bytes", INSTRUCTIONS.len());
    assert!(INSTRUCTIONS.contains("never replaces your host's own approval"));
    let listed = Door::open().await.list(Era::Handshake, "/mcp?toolset=worker", Spy::AGENT).await;
    let words = INSTRUCTIONS.split(|it: char| !it.is_ascii_lowercase() && it != '_');
    let mut taught: Vec<_> = words.filter(|word| word.starts_with("mindrail_")).collect();
    taught.sort_unstable();
    let mut commands = names(&listed).split_off(1);
    commands.sort_unstable();
    assert_eq!(taught, commands);
}
