//! `GET /metrics`.

use crate::support::*;

#[test]
fn only_the_admin_and_the_metrics_token_may_read_metrics() {
    let token = "a-token-for-the-scraper-and-nothing-else";
    let server = server().env("MINDRAIL_METRICS_TOKEN", token).start().unwrap();
    let (admin, scraper) = (admin(&server), holder_of(token, &server));
    let system = admin.issue_token("default", &json!({"type": "system", "id": "ci"}));

    let anonymous = admin.ask(&HEALTH_CHECK.replace("/healthz", "/metrics"));
    assert_eq!((anonymous.status, anonymous.header("www-authenticate")), (401, Some("Bearer")));
    let callers = [holder_of("wrong", &server), admin.agent(), admin.human_in("other"), system];
    assert_eq!(callers.map(|caller| caller.get("/metrics").status), [401, 403, 403, 403]);

    for page in [admin.get("/metrics"), scraper.get("/metrics")] {
        assert_says(page.header("content-type").unwrap(), "application/openmetrics-text");
        assert!(page.body.ends_with("# EOF\n"));
    }
    assert_eq!(scraper.call("GetWorkspace", &json!({})).status, 401);
}

#[test]
fn requests_are_counted_and_timed_by_operation_and_code_on_both_transports() {
    let server = serve(&[]);
    let admin = admin(&server);
    admin.goal();
    let batches = metric(&server, "mindrail_commit_batch_size_count");
    admin.call_tool("mindrail_create_goal", &new_goal("Work")).result();
    admin.call("GetTask", &json!({"taskId": "task-9"}));
    holder_of("wrong", &server).call("GetTask", &json!({}));

    for (series, value) in [
        (r#"requests_total{operation="CreateGoal",code="OK"}"#, 2.0),
        (r#"requests_total{operation="GetTask",code="NOT_FOUND"}"#, 1.0),
        (r#"requests_total{operation="GetTask",code="UNAUTHENTICATED"}"#, 1.0),
        (r#"request_duration_seconds_count{operation="CreateGoal"}"#, 2.0),
        ("commit_batch_size_count", batches + 1.0),
    ] {
        assert_eq!(metric(&server, &format!("mindrail_{series}")), value, "{series}");
    }
    assert!(
        metric(&server, r#"mindrail_request_duration_seconds_sum{operation="CreateGoal"}"#) > 0.0
    );
}

#[test]
fn lapses_and_pending_approvals_are_counted() {
    let server = serve(&[]);
    let admin = admin(&server);
    let (goal, agent) = (admin.goal(), admin.agent());
    let counts = || {
        ["lapses_total", "pending_approvals"].map(|it| metric(&server, &format!("mindrail_{it}")))
    };
    assert_eq!(counts(), [0.0, 0.0]);

    for _ in 0..2 {
        admin.call("CreateTask", &new_task(&goal, "Work")).result();
    }
    let request = json!({"permission": "deploy", "justification": "It is ready"});
    agent.call("RequestPermission", &with(agent.claim(3600), &request)).result();
    agent.claim(1);
    eventually("the lapse is counted", || counts() == [1.0, 1.0]);
}

#[test]
fn no_caller_can_add_a_label() {
    let server = serve(&[]);
    let other = admin(&server).human_in("invented");
    other.goal();
    other.post("/v0.1/commands/invented", "{}");
    other.call_tool("invented", &json!({}));
    other.get("/invented");
    let page = admin(&server).get("/metrics").body;
    assert_says(&page, "CreateGoal");
    assert!(!page.contains("invented"), "{page}");
}
