//! A request is one flat, closed object, and a refusal says where it is not.

use mindrail_protocol::{
    ErrorCode, MAX_MESSAGE_LENGTH,
    Operation::{self, *},
    Request,
};
use serde_json::{Value, json};

use crate::{blamed, decode, fenced, new_task, reason, with};

#[track_caller]
fn assert_refused(operation: Operation, body: impl ToString, path: &str, rule: &str) {
    let refusal = Request::decode(operation, body.to_string().as_bytes()).unwrap_err();
    assert_eq!(blamed(&refusal), path, "{refusal}");
    assert_eq!(refusal.message, format!("{path}: {rule}. Correct it and send again."));
}

fn read_back(operation: Operation, body: Value) -> Value {
    serde_json::to_value(decode(operation, &body).unwrap()).unwrap()
}

#[test]
fn the_envelope_and_the_fence_stand_beside_the_input() {
    let kept = fenced(json!({
        "commandId": "c-1", "correlationId": "c-2", "causationId": "c-3", "workspaceId": "w",
        "actor": {"type": "agent", "id": "agent-1"}, "summary": "done", "evidence": [],
    }));
    let body = with(kept.clone(), json!({"protocolVersion": "0.1", "command": "CompleteTask"}));
    assert_eq!(read_back(CompleteTask, body), kept);
}

#[test]
fn another_version_or_operation_is_refused() {
    assert_refused(
        ListGoals,
        json!({"protocolVersion": "0.2"}),
        "protocolVersion",
        "must be \"0.1\"",
    );
    let rule = |name| format!("must be \"{name}\", the operation that was called");
    assert_refused(ListGoals, json!({"query": "ListAgents"}), "query", &rule("ListGoals"));
    assert_refused(StartSession, json!({"command": "x"}), "command", &rule("StartSession"));
}

#[test]
fn a_query_has_none_of_a_commands_envelope_fields() {
    for field in ["commandId", "causationId", "command"] {
        assert_eq!(blamed(&decode(ListGoals, &json!({field: "ListGoals"})).unwrap_err()), field);
    }
    assert_eq!(blamed(&decode(StartSession, &json!({"query": "x"})).unwrap_err()), "query");
}

#[test]
fn absent_fields_take_their_defaults() {
    let defaults = json!({
        "requiredCapabilities": [], "dependencyTaskIds": [], "priority": 2, "reopenGoal": false,
    });
    assert_eq!(read_back(CreateTask, new_task()), with(new_task(), defaults));
    assert_eq!(read_back(StartSession, json!({})), json!({"leaseSeconds": 3600}));
    assert_eq!(read_back(ListGoals, json!({})), json!({"limit": 20}));
    assert_eq!(read_back(ClaimNextTask, json!({"sessionId": "s"}))["waitSeconds"], 0);
    assert_eq!(read_back(RecordCheckpoint, fenced(json!({"summary": "s"})))["kind"], "progress");
}

#[test]
fn null_means_absent() {
    let nulls = json!({
        "priority": null, "key": null, "dependencyTaskIds": null, "reopenGoal": null,
        "commandId": null, "actor": null, "protocolVersion": null, "command": null,
    });
    assert_eq!(read_back(CreateTask, with(new_task(), nulls)), read_back(CreateTask, new_task()));
    let evidence = fenced(json!({"summary": "s", "evidence": [{"uri": "a", "sha256": null}]}));
    assert_eq!(read_back(CompleteTask, evidence)["evidence"], json!([{"uri": "a"}]));
}

#[test]
fn a_required_field_that_is_absent_or_null_is_named() {
    let half_a_reason = |reason| json!({"taskId": "t", "reason": reason});
    for (operation, body, path) in [
        (GetTask, json!({}), "taskId"),
        (GetTask, json!({"taskId": null}), "taskId"),
        (RenewLease, json!({"taskId": "t", "sessionId": "s", "fencingToken": 1}), "leaseId"),
        (RenewLease, fenced(json!({"fencingToken": null})), "fencingToken"),
        (CancelTask, half_a_reason(json!({"code": "a"})), "reason.summary"),
        (CancelTask, half_a_reason(json!({"code": "a", "summary": null})), "reason.summary"),
        (CompleteTask, fenced(json!({"summary": "s", "evidence": [{}]})), "evidence[0].uri"),
    ] {
        assert_refused(operation, body, path, "is required");
    }
}

#[test]
fn null_is_no_item_of_a_list() {
    let body = with(new_task(), json!({"acceptanceCriteria": ["a", null]}));
    let rule = "invalid type: null, expected a string";
    assert_refused(CreateTask, body, "acceptanceCriteria[1]", rule);
}

#[test]
fn an_unknown_field_is_named_with_the_nearest_known_one() {
    let rule = |hint| format!("is an unknown field for RenewLease{hint}");
    for (field, hint) in [
        ("lease_id", " (did you mean leaseId?)"),
        ("commandID", " (did you mean commandId?)"),
        ("zzz", ""),
        ("z`z", ""),
    ] {
        assert_refused(RenewLease, fenced(json!({field: 1})), field, &rule(hint));
    }
}

#[test]
fn nested_objects_are_closed_too() {
    let extra = json!({"taskId": "t", "reason": with(reason(), json!({"why": 1}))});
    assert_eq!(blamed(&decode(CancelTask, &extra).unwrap_err()), "reason.why");
    let actor = json!({"actor": {"type": "human", "id": "a", "role": "admin"}});
    assert_eq!(blamed(&decode(ListGoals, &actor).unwrap_err()), "actor.role");
}

#[test]
fn a_repeated_field_is_refused_wherever_it_stands() {
    for (operation, body, path) in [
        (GetTask, r#"{"taskId": "a", "taskId": "a"}"#, "taskId"),
        (GetTask, r#"{"taskId": "a", "task\u0049d": "b"}"#, "taskId"),
        (ListGoals, r#"{"limit": null, "limit": 1}"#, "limit"),
        (StartSession, r#"{"commandId": null, "commandId": "b"}"#, "commandId"),
        (RenewLease, r#"{"leaseId": "a", "leaseId": "b"}"#, "leaseId"),
        (ListGoals, r#"{"actor": {"id": "a", "id": "b"}}"#, "actor.id"),
    ] {
        assert_refused(operation, body, path, "is a duplicate field");
    }
}

#[test]
fn an_array_does_not_pass_for_an_object() {
    for (operation, body, path) in [
        (GetTask, json!(["task-1"]), "body"),
        (ListGoals, json!({"actor": ["human", "a"]}), "actor"),
        (CancelTask, json!({"taskId": "t", "reason": ["a", "b"]}), "reason"),
        (CompleteTask, fenced(json!({"evidence": [["a", null, null, null]]})), "evidence[0]"),
    ] {
        assert_refused(operation, body, path, "invalid type: sequence, expected an object");
    }
}

#[test]
fn a_broken_rule_is_spelt_out() {
    let title = |text: &str| with(new_task(), json!({"title": text}));
    assert_refused(CreateTask, title("a\0b"), "title", "must not contain U+0000");
    assert_refused(
        CreateTask,
        title(&"é".repeat(161)),
        "title",
        "must be 1-160 characters, not 161",
    );
    let result = fenced(json!({"summary": "s", "kind": "result"}));
    assert_refused(RecordCheckpoint, result, "kind", "must be one of: progress, handoff");
    let undecided = json!({"outcome": "HUMAN_REQUIRED"});
    assert_refused(RecordPermissionDecision, undecided, "outcome", "must be one of: ALLOW, DENY");
}

#[test]
fn what_is_not_json_is_called_so() {
    let bodies: [&[u8]; 7] = [
        b"",
        b"limit=1",
        b"{",
        b"{} {}",
        b"{\"limit\": 1,}",
        b"{\"cursor\": \"\xff\"}",
        b"\xff\xfe{\0}\0",
    ];
    for body in bodies {
        let refusal = Request::decode(ListGoals, body).unwrap_err();
        assert_eq!(refusal.code, ErrorCode::InvalidInput);
        assert!(refusal.message.starts_with("The body is not valid JSON: "), "{refusal}");
    }
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let saved = Request::decode(ListGoals, "\u{feff}{\r\n  \"limit\": 5\r\n}\r\n".as_bytes());
    assert_eq!(saved.unwrap(), decode(ListGoals, &json!({"limit": 5})).unwrap());
}

#[test]
fn deep_or_long_input_gets_a_short_refusal() {
    let long = "🦀".repeat(100_000);
    for body in [
        "[".repeat(100_000),
        format!(r#"{{"actor": {}"#, r#"{"id":"#.repeat(100_000)),
        json!({&long: 1}).to_string(),
        json!({"limit": long}).to_string(),
    ] {
        let refusal = Request::decode(ListGoals, body.as_bytes()).unwrap_err();
        assert!(refusal.message.chars().count() <= MAX_MESSAGE_LENGTH);
        assert!(refusal.message.ends_with("Correct it and send again."), "{refusal}");
        assert!(serde_json::to_string(&refusal).unwrap().len() < 4200);
    }
}

#[test]
fn reading_stops_at_the_first_item_too_many() {
    let body = format!(r#"{{"acceptanceCriteria": [{} not even JSON"#, r#""c","#.repeat(33));
    let refusal = Request::decode(CreateTask, body.as_bytes()).unwrap_err();
    assert_eq!(blamed(&refusal), "acceptanceCriteria");
}
