//! Receipts outlive the process and belong to no transport.

use crate::support::*;

#[test]
fn a_command_replays_on_the_other_transport_and_after_sigkill() {
    let mut server = serve(&[]);
    let admin = admin(&server);
    let goal = admin.goal();
    let command = |id: &str| with(new_task(&goal, "Once"), &json!({"commandId": id}));
    let over_http = |input: &Value| admin.call("CreateTask", input).envelope();
    let over_mcp = |input: &Value| admin.call_tool("mindrail_create_task", input).envelope();
    let firsts = [("a", over_http(&command("a"))), ("b", over_mcp(&command("b")))];

    for is_restarted in [false, true] {
        if is_restarted {
            server.restart().unwrap();
        }
        for (id, first) in &firsts {
            assert_eq!(first["replayed"], false);
            let trace = json!({"correlationId": "retry"});
            let replay = with(with(first.clone(), &trace), &json!({"replayed": true}));
            assert_eq!(over_http(&with(command(id), &trace)), replay);
            assert_eq!(over_mcp(&with(command(id), &trace)), replay);

            let changed = over_mcp(&with(command(id), &json!({"title": "Another"})));
            assert_eq!(changed["error"]["code"], "IDEMPOTENCY_CONFLICT");
        }
        assert_eq!(admin.ready_tasks(), 2);
    }
}

#[test]
fn a_refusal_replays_after_sigkill_although_the_command_would_now_succeed() {
    let mut server = serve(&[]);
    let admin = admin(&server);
    let early = with(new_task("goal-1", "Too early"), &json!({"commandId": "early"}));
    let first = admin.call("CreateTask", &early).envelope();
    assert_eq!(first["error"]["code"], "NOT_FOUND");
    assert_eq!(admin.goal(), "goal-1");

    server.restart().unwrap();
    let replay = admin.call_tool("mindrail_create_task", &early).envelope();
    assert_eq!(replay, with(first, &json!({"replayed": true})));
}

#[test]
fn commands_cut_off_by_sigkill_apply_exactly_once_when_retried() {
    let mut server = serve(&[]);
    let admin = admin(&server);
    let goal = admin.goal();
    let commands: Vec<_> = (0..60)
        .map(|n| with(new_task(&goal, "Once"), &json!({"commandId": format!("c-{n}")})))
        .collect();
    let mut wires: Vec<_> = commands.iter().map(|it| admin.begin("CreateTask", it)).collect();
    let mut firsts = vec![Some(wires[0].answer())];
    server.restart().unwrap();
    firsts.extend(wires[1..].iter_mut().map(|wire| wire.try_answer().ok()));

    for (command, first) in commands.iter().zip(firsts) {
        let retry = admin.call("CreateTask", command);
        if let Some(first) = first {
            assert_eq!(retry.envelope(), with(first.envelope(), &json!({"replayed": true})));
        }
    }
    assert_eq!(admin.ready_tasks(), commands.len());
}
