//! Connections that are slow, silent or too many.

use mindrail_testkit::Signal;

use crate::support::*;

/// A connection that the server has taken on.
fn established(server: &ServerProcess) -> Wire {
    let mut wire = Wire::to(server.address());
    assert_eq!(wire.ask(HEALTH_CHECK).status, 200);
    wire
}

#[test]
fn slow_headers_time_out_while_idle_connections_stay() {
    let server = serve(&["--header-timeout", "2s", "--idle-timeout", "1h"]);
    let mut idle = established(&server);
    let mut silent = Wire::to(server.address());
    let mut second_request = established(&server).send("GET /healthz HTTP/1.1\r\n");
    let mut trickle = Wire::to(server.address()).send("GET /healthz HTTP/1.1\r\nPadding: ");
    eventually("the trickle is cut off", || trickle.try_send("x").is_err());
    silent.assert_closes();
    second_request.assert_closes();
    assert_eq!(idle.ask(HEALTH_CHECK).status, 200);
}

#[test]
fn an_idle_connection_is_closed_and_a_waiting_one_is_not() {
    let server = serve(&["--header-timeout", "2s", "--idle-timeout", "200ms"]);
    let wait = json!({"afterSequence": 1000, "waitSeconds": 3});
    let mut waiter = admin(&server).begin("ListAuditEvents", &wait);
    established(&server).assert_closes();
    assert_eq!(waiter.answer().status, 200);
}

#[test]
fn a_caller_that_never_reads_its_answers_is_dropped() {
    let server = serve(&["--idle-timeout", "1s", "--rate-limit", "0"]);
    let admin = admin(&server);
    let large = with(new_goal("Work"), &json!({"successCriteria": vec!["😀".repeat(1000); 32]}));
    let request =
        admin.request("GetGoal", &json!({"goalId": admin.call("CreateGoal", &large).id()}));
    let _deaf = established(&server).send(&request.repeat(200));
    eventually("only the scrape is connected", || metric(&server, "mindrail_connections") == 1.0);
}

#[test]
fn a_slow_body_times_out_and_changes_nothing() {
    let server = serve(&["--body-timeout", "1s"]);
    let admin = admin(&server);
    let request = admin.request("CreateGoal", &new_goal("Never whole"));
    let mut wire = Wire::to(server.address());
    let answer = wire.ask(&request[..request.len() - 1]);
    assert!(answer.envelope()["error"].is_object(), "{answer:?}");
    wire.assert_closes();
    assert_eq!(admin.goal(), "goal-1");
}

#[test]
fn oversized_headers_are_refused() {
    let server = serve(&[]);
    let request = HEALTH_CHECK.replace("Host", &format!("Padding: {}\r\nHost", "x".repeat(70_000)));
    assert_eq!(admin(&server).ask(&request).status, 431);
}

#[test]
fn a_caller_that_sends_a_whole_refused_body_first_still_reads_the_refusal() {
    let server = serve(&["--max-connections", "1"]);
    let _only = established(&server);
    let body = " ".repeat(12 << 20);
    assert_eq!(admin(&server).post("/v0.1/commands/CreateTasks", &body).status, 503);
}

#[test]
fn past_the_bound_a_connection_is_refused_at_once_and_the_rest_go_on() {
    let server = serve(&["--max-connections", "2"]);
    let admin = admin(&server);
    let (mut first, second) = (established(&server), established(&server));

    let refusal = admin.call("GetWorkspace", &json!({}));
    refusal.assert_retryable(503, "UNAVAILABLE");
    assert!(refusal.header("retry-after").is_some());
    assert_eq!(refusal.header("connection"), Some("close"));
    let over_mcp = admin.post("/mcp", "{}");
    assert_eq!((over_mcp.status, &over_mcp.envelope()["jsonrpc"]), (503, &json!("2.0")));
    assert_eq!(admin.get("/healthz").status, 200, "a busy server is not a dead one");
    let refused = r#"mindrail_requests_total{operation="none",code="UNAVAILABLE"}"#;
    assert_eq!(metric(&server, refused), 2.0);
    assert_eq!(first.ask(&admin.request("GetWorkspace", &json!({}))).status, 200);

    drop(second);
    eventually("there is room", || admin.call("GetWorkspace", &json!({})).status == 200);
}

#[test]
fn the_soft_limit_on_descriptors_is_raised_and_a_burst_is_queued() {
    let mut server = server_after("ulimit -Sn 64").start().unwrap();
    // While the server is stopped, only the kernel's backlog can take these.
    server.signal(Signal::STOP).unwrap();
    let request = admin(&server).request("GetWorkspace", &json!({}));
    let mut wires: Vec<_> = (0..300).map(|_| Wire::to(server.address()).send(&request)).collect();
    server.signal(Signal::CONT).unwrap();
    assert!(wires.iter_mut().all(|wire| wire.answer().status == 200));
}

#[test]
fn under_a_low_hard_limit_connections_leave_descriptors_for_the_store() {
    let server = server_after("ulimit -n 128").start().unwrap();
    logged(&server, "the limit of 128 open files leaves room for 64 connections");
    let admin = admin(&server);
    let mut first = established(&server);
    let crowd: Vec<_> = (0..200).map(|_| Wire::to(server.address())).collect();
    for (operation, input) in [("CreateGoal", new_goal("Work")), ("ListGoals", json!({}))] {
        assert_eq!(first.ask(&admin.request(operation, &input)).status, 200);
    }
    drop(crowd);
    eventually("a new connection is served", || {
        let mut wire = Wire::to(server.address());
        wire.try_send(HEALTH_CHECK).and_then(|()| wire.try_answer()).is_ok()
    });
    assert!(!server.log().contains("cannot accept"));
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_descriptors_does_not_wedge_the_server() {
    let server = serve(&[]);
    let admin = admin(&server);
    let mut first = established(&server);
    set_limit(&server, rustix::process::Resource::Nofile, Some(64));
    let crowd: Vec<_> = (0..80).map(|_| Wire::to(server.address())).collect();
    let mut late = admin.begin("GetWorkspace", &json!({}));
    logged(&server, "cannot accept connections for now");

    assert_eq!(first.ask(&admin.request("CreateGoal", &new_goal("Work"))).status, 200);
    drop(crowd);
    assert_eq!(late.answer().status, 200);
}
