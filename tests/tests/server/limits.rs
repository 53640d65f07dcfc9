//! The bounds on requests, queued commands, waiters and bytes.

use crate::support::*;

/// Calls until one is refused.
fn flood(call: impl Fn() -> Answer) -> Answer {
    (0..1000).map(|_| call()).find(|answer| answer.status != 200).expect("nothing was refused")
}

#[test]
fn the_rate_limit_is_per_token_and_passes() {
    let server = serve(&["--rate-limit", "3"]);
    let admin = admin(&server);
    let other = admin.human_in("other");

    let refusal = flood(|| admin.call("GetWorkspace", &json!({})));
    refusal.assert_retryable(429, "RATE_LIMITED");
    assert!(refusal.header("retry-after").is_some());
    assert_eq!(flood(|| admin.call_tool("mindrail_get_workspace", &json!({}))).status, 429);
    other.goal();
    eventually("the limit passes", || admin.call("GetWorkspace", &json!({})).status == 200);
}

#[test]
fn a_rate_limit_of_zero_is_none() {
    let server = serve(&["--rate-limit", "0"]);
    let admin = admin(&server);
    assert!((0..50).all(|_| admin.call("GetWorkspace", &json!({})).status == 200));
}

#[test]
fn a_full_queue_refuses_at_once_and_leaves_room_for_another_workspace() {
    let server = serve(&["--max-queued", "4"]);
    let admin = admin(&server);
    let (goal, other) = (admin.goal(), admin.human_in("other"));
    let flood = fill_queue(&server, &goal);
    other.goal();
    assert_eq!(successes(flood), admin.ready_tasks());
}

#[test]
fn past_the_bound_a_wait_is_refused_at_once_and_another_workspace_may_still_wait() {
    wait_past_the_bound(&serve(&["--max-waiters", "8"]), 8);
}

#[test]
fn one_workspaces_waiters_cannot_take_every_connection() {
    wait_past_the_bound(&serve(&["--max-connections", "40"]), 30);
}

fn wait_past_the_bound(server: &ServerProcess, bound: u32) {
    let admin = admin(server);
    let (goal, agent, other) = (admin.goal(), admin.agent(), admin.human_in("other"));
    let mut waiters: Vec<_> = (0..bound).map(|_| agent.wait_for_task()).collect();
    await_waiters(server, bound);
    agent.wait_for_task().answer().assert_retryable(503, "UNAVAILABLE");

    let last = &other.call("GetWorkspaceSummary", &json!({})).result()["lastSequence"];
    let mut watcher =
        other.begin("ListAuditEvents", &json!({"afterSequence": last, "waitSeconds": 50}));
    await_waiters(server, bound + 1);
    other.goal();
    assert_eq!(watcher.answer().result()["items"][0]["eventType"], "goal.created");

    for _ in &waiters {
        admin.call("CreateTask", &new_task(&goal, "Work")).result();
    }
    assert!(waiters.iter_mut().all(|wire| wire.answer().result()["task"].is_object()));
}

#[test]
fn a_waiter_that_hangs_up_gives_its_place_back_and_takes_nothing() {
    let server = serve(&[]);
    let admin = admin(&server);
    let waiter = admin.agent().wait_for_task();
    await_waiters(&server, 1);
    drop(waiter);
    await_waiters(&server, 0);
    let abandoned = r#"mindrail_requests_total{operation="ClaimNextTask",code="ABANDONED"} 1"#;
    eventually("the call is counted", || admin.get("/metrics").body.contains(abandoned));
    admin.call("CreateTask", &new_task(&admin.goal(), "Work")).result();
    assert_eq!(admin.ready_tasks(), 1);
}

#[test]
fn past_the_bytes_in_flight_a_body_is_refused_at_once_and_another_workspace_is_served() {
    let server = serve(&["--max-bytes-in-flight", "32MiB", "--body-timeout", "10m"]);
    let admin = admin(&server);
    let other = admin.human_in("other");
    let large = admin.request("CreateTasks", &json!("x".repeat(15 << 20)));
    let unfinished = &large[..large.len() - 1];

    let mut uploads: Vec<_> = (0..3).map(|_| Wire::to(server.address())).collect();
    for upload in &mut uploads {
        // A refused upload may be cut off before its end.
        let _ = upload.try_send(unfinished);
    }
    eventually("an upload is refused", || uploads.iter().any(Wire::has_answer));
    let refused = uploads.iter_mut().find(|wire| wire.has_answer()).unwrap();
    refused.answer().assert_retryable(503, "UNAVAILABLE");
    other.goal();

    drop(uploads);
    eventually("a large body is read again", || admin.ask(&large).status == 400);
}
