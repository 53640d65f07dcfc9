//! Which token goes where.

use std::{io, net::TcpListener};

use mindrail_testkit::wait_until;

use crate::support::*;

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

#[track_caller]
fn assert_untouched(listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

/// Kills the server and listens where it did.
fn take_port(site: &mut Site) -> TcpListener {
    site.server.kill().unwrap();
    wait_until("the port is free", || TcpListener::bind(site.server.address()).ok()).unwrap()
}

#[test]
fn the_stored_token_goes_only_to_the_recorded_address() {
    let site = Site::new();
    let (other, url) = listener();
    let by_flag = site.mindrail("status --url").arg(&url).fails(1);
    assert_shows(&by_flag, &["set MINDRAIL_TOKEN", site.server.url()]);
    assert_eq!(site.mindrail("status").env("MINDRAIL_URL", &url).fails(1), by_flag);
    assert_untouched(&other);

    let mut named = site.mindrail("status --data-dir");
    named.arg(site.server.data_dir()).env("MINDRAIL_DATA_DIR", site.server.scratch_dir());
    named.arg("--url").arg(format!("{}/", site.server.url())).ok();
}

#[test]
fn the_stored_token_does_not_go_to_a_dead_servers_address() {
    let mut site = Site::new();
    let successor = take_port(&mut site);
    let url = site.server.url();
    let expected = format!("error: no server at {url}; start one with `mindrail serve`\n");
    assert_eq!(site.mindrail("status").fails(3), expected);
    assert_eq!(site.mindrail("status --url").arg(url).fails(3), expected);
    assert_untouched(&successor);
}

#[test]
fn nor_does_a_command_that_outlives_the_server_send_it_there() {
    let mut site = Site::new();
    let follower = site.mindrail("events --follow").start();
    follower.notes("Following");
    let successor = take_port(&mut site);
    follower.notes("is away");
    assert_untouched(&successor);
}

#[test]
fn a_missing_server_is_named() {
    let site = Site::new();
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", reserved.local_addr().unwrap());
    let expected = format!("error: no server at {url}; start one with `mindrail serve`\n");
    assert_eq!(site.with_token("mr_any", "status --url").arg(&url).fails(3), expected);
}

#[test]
fn a_token_that_is_set_is_never_replaced_by_the_stored_one() {
    let site = Site::new();
    assert_shows(&site.with_token("", "status").fails(1), &["the token is empty"]);
    let refusal = site.with_token("mr_wrong", "status").fails(1);
    assert!(refusal.contains("UNAUTHENTICATED") && !refusal.contains("mr_wrong"), "{refusal}");
}

#[test]
fn a_context_is_the_only_credential_once_it_is_set() {
    let site = Site::with_tasks(&["a"]);
    let holder = site.claim("task-1");
    let context = json!({ "url": site.server.url(), "token": holder.token, "fence": holder.fence });
    site.write("context.json", context.to_string());
    let shown = site.script("workspace show").env("MINDRAIL_CONTEXT", "context.json").json();
    assert_eq!(shown["principal"]["role"], "agent");
    for gone in ["gone.json", ""] {
        assert_shows(&site.script("status").env("MINDRAIL_CONTEXT", gone).fails(1), &["context"]);
    }
}

#[test]
fn a_password_in_the_url_is_refused_and_not_repeated() {
    let site = Site::new();
    let url = site.server.url().replace("//", "//ada:hunter2@");
    let refusal = site.script("status").env("MINDRAIL_URL", &url).fails(1);
    let help = site.script("status --help").env("MINDRAIL_URL", &url).ok();
    assert!(refusal.contains("password") && !(refusal + &help).contains("hunter2"));
}

#[test]
fn a_proxy_variable_does_not_divert_the_token() {
    let site = Site::new();
    let (proxy, url) = listener();
    let names = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"];
    site.mindrail("status").envs(names.map(|name| (name, &url))).env("NO_PROXY", "").ok();
    assert_untouched(&proxy);
}

#[test]
fn a_private_certificate_is_trusted_only_through_the_ca_option() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let files = tempfile::tempdir().unwrap();
    let (cert, key) = (files.path().join("cert.pem"), files.path().join("key.pem"));
    std::fs::write(&cert, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let server =
        mindrail_tests::server!().env("MINDRAIL_TLS_CERT", &cert).env("MINDRAIL_TLS_KEY", &key);
    let server = server.start().unwrap();

    assert_shows(&server.command().arg("status").fails(1), &["no secure connection", "--ca-cert"]);
    server.command().arg("status").env("MINDRAIL_CA_CERT", &cert).ok();
    let wrong_file = server.command().args(["status", "--ca-cert"]).arg(&key).fails(1);
    assert_shows(&wrong_file, &["holds no PEM certificate"]);
}

#[test]
fn a_command_whose_reply_is_lost_takes_effect_once() {
    let site = Site::new();
    let relay = Relay::pausing_at(&site, "CreateGoal");
    let mut add = site.script("goal add Once --url").arg(&relay.url).start();
    relay.paused().send(Then::LoseReply).unwrap();
    let goals = || each(&site.json("goal list"), "/id");
    wait_until("the first request takes effect", || (goals() != json!([])).then_some(())).unwrap();
    relay.paused().send(Then::Deliver).unwrap();
    assert_eq!(add.end(), (0, "goal-1: active\n".into()));
    assert_eq!(goals(), json!(["goal-1"]));
}
