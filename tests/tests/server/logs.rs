//! What the log carries, and what it never does.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::*;

fn ids(name: &str) -> Value {
    json!({"commandId": format!("{name}-command"), "correlationId": format!("{name}-correlation")})
}

#[test]
fn by_default_a_refusal_is_logged_with_its_ids_and_a_success_is_not() {
    let server = serve(&[]);
    let admin = admin(&server);
    admin.call("CreateGoal", &with(new_goal("Work"), &ids("quiet"))).result();
    admin.call("CreateTask", &with(new_task("goal-9", "Work"), &ids("refused")));
    let line = logged(&server, "refused-command");
    for part in ["refused-correlation", "CreateTask", "NOT_FOUND"] {
        assert_says(&line, part);
    }
    assert!(!server.log().contains("quiet-command"));
}

#[test]
fn a_flood_of_refusals_is_counted_in_full_and_logged_in_part() {
    let mut server = serve(&[]);
    let request = admin(&server).request("GetTask", &json!({}));
    let mut wire = Wire::to(server.address());
    (0..1000).for_each(|_| assert_eq!(wire.ask(&request).status, 400));
    let series = r#"mindrail_requests_total{operation="GetTask",code="INVALID_INPUT"}"#;
    assert_eq!(metric(&server, series), 1000.0);
    server.terminate().unwrap();
    assert!((100..1000).contains(&server.log().matches("INVALID_INPUT").count()));
}

#[test]
fn a_json_log_has_one_object_a_line_with_the_ids_on_both_transports() {
    let mut server = serve(&["--log-format", "json", "--log-level", "debug"]);
    let admin = admin(&server);
    admin.call("CreateGoal", &with(new_goal("Work"), &ids("http"))).result();
    admin.call_tool("mindrail_create_goal", &with(new_goal("Work"), &ids("mcp"))).result();
    server.terminate().unwrap();

    let log = server.log();
    let lines = log.lines().filter(|line| !line.starts_with("MindRail is listening on "));
    let lines: Vec<Value> = lines.map(|line| serde_json::from_str(line).expect(line)).collect();
    let started = lines.iter().find(|it| it["message"] == "started").expect(&log);
    assert_eq!(started["data_dir"], json!(server.data_dir()));
    for name in ["http", "mcp"] {
        let line = lines.iter().find(|it| it["command_id"] == ids(name)["commandId"]).expect(&log);
        assert_eq!(line["correlation_id"], ids(name)["correlationId"]);
        assert_eq!((&line["operation"], &line["code"]), (&json!("CreateGoal"), &json!("OK")));
    }
}

#[test]
fn task_text_stays_out_of_the_log_at_trace_level() {
    const TEXT: &str = "confidential";
    let mut server = serve(&["--log-level", "trace"]);
    let admin = admin(&server);
    let task = new_task(&admin.call("CreateGoal", &new_goal(TEXT)).id(), TEXT);
    for fault in [json!({}), json!({"priority": TEXT}), json!({TEXT: 1}), json!({"goalId": TEXT})] {
        let input = with(task.clone(), &fault);
        admin.call("CreateTask", &input);
        admin.call_tool("mindrail_create_task", &input);
    }
    admin.call_tool(TEXT, &task);
    admin.post("/mcp", &json!({"jsonrpc": "2.0", "id": 1, "method": TEXT}).to_string());
    admin.post("/mcp", &json!(TEXT).to_string());
    admin.post(&format!("/v0.1/commands/{TEXT}"), "{}");
    let agent = admin.agent();
    let result = with(agent.claim(60), &json!({"summary": TEXT}));
    agent.call_tool("mindrail_complete_task", &result).result();
    server.terminate().unwrap();

    assert_says(&server.log(), "CompleteTask");
    assert!(!server.log().contains(TEXT), "{}", server.log());
}

#[test]
fn a_log_that_nobody_reads_does_not_stop_the_server() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut serve = program();
    serve.args(["serve", "--listen", "127.0.0.1:0", "--log-level", "debug", "--data-dir"]);
    let mut child =
        serve.arg(data_dir.path()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let answered = std::thread::scope(|scope| {
        let stdout = child.stdout.take().unwrap();
        let calls = scope.spawn(|| {
            let banner = BufReader::new(stdout).lines().next().unwrap().unwrap();
            let mut wire = Wire::to(banner.rsplit('/').next().unwrap().parse().unwrap());
            let request = HEALTH_CHECK.replace("/healthz", "/mcp");
            // Far more lines than a pipe holds.
            (0..2000).all(|_| wire.ask(&request).status == 401)
        });
        calls.join()
    });
    child.kill().unwrap();
    assert!(child.wait_with_output().unwrap().stderr.len() > 4096);
    assert!(answered.unwrap());
}
