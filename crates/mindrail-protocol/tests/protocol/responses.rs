//! Response envelopes and refusals.

use mindrail_protocol::*;
use serde_json::{Value, json};

use crate::{decode, reason};

fn refusal_echo(kind: OperationKind, body: &str) -> Value {
    let refusal = ProtocolError::new(ErrorCode::InvalidInput, "no");
    let response = Response::new(Echo::salvage(kind, body.as_bytes()), Err(refusal));
    let envelope = serde_json::to_value(response).unwrap();
    json!([envelope.get("commandId"), envelope.get("correlationId")])
}

#[test]
fn a_commands_answer_has_its_ids_and_a_querys_has_no_receipt_fields() {
    let answer = |operation, body| {
        let echo = Echo::of(&decode(operation, &body).unwrap());
        Response::new(echo, Ok(Payload::of(&json!({})).unwrap())).to_json()
    };
    assert_eq!(
        answer(Operation::StartSession, json!({"commandId": "a", "correlationId": "b"})),
        r#"{"protocolVersion":"0.1","commandId":"a","correlationId":"b","replayed":false,"result":{}}"#
    );
    assert_eq!(
        answer(Operation::StartSession, json!({})),
        r#"{"protocolVersion":"0.1","replayed":false,"result":{}}"#
    );
    assert_eq!(
        answer(Operation::ListGoals, json!({"correlationId": "b"})),
        r#"{"protocolVersion":"0.1","correlationId":"b","result":{}}"#
    );
}

#[test]
fn a_refusal_echoes_each_id_that_is_valid() {
    for (body, echo) in [
        (r#"{"bad": [1], "commandId": "a", "correlationId": "b"}"#, json!(["a", "b"])),
        (r#"{"commandId": "not an id", "correlationId": "b"}"#, json!([null, "b"])),
        (r#"{"commandId": "a", "correlationId": 7}"#, json!(["a", null])),
        ("\u{feff} {\"commandId\": \"a\"}", json!(["a", null])),
        (r#"["a", "b"]"#, json!([null, null])),
        (r#"{"commandId": "a""#, json!([null, null])),
    ] {
        assert_eq!(refusal_echo(OperationKind::Command, body), echo, "{body}");
    }
    let both = r#"{"commandId": "a", "correlationId": "b"}"#;
    assert_eq!(refusal_echo(OperationKind::Query, both), json!([null, "b"]));
}

#[test]
fn an_envelope_is_read_and_written_byte_for_byte() {
    for envelope in [
        r#"{"protocolVersion":"0.1","commandId":"a","replayed":true,"result":{"z": 1.0,"a":[]}}"#,
        r#"{"protocolVersion":"0.1","error":{"code":"REVISION_MISMATCH","message":"m","retryable":false,"details":{"expected":3,"actual":4}}}"#,
    ] {
        assert_eq!(serde_json::from_str::<Response>(envelope).unwrap().to_json(), envelope);
    }
}

#[test]
fn what_is_no_envelope_is_not_read_as_one() {
    let error = json!({"code": "CONFLICT", "message": "m", "retryable": false});
    for body in [
        json!({"result": {}}),
        json!({"protocolVersion": "0.2", "result": {}}),
        json!({"protocolVersion": "0.1"}),
        json!({"protocolVersion": "0.1", "result": {}, "error": error}),
    ] {
        assert!(serde_json::from_str::<Response>(&body.to_string()).is_err(), "{body}");
    }
}

#[test]
fn details_are_read_as_their_own_type_and_unknown_ones_are_kept() {
    let holder = json!({"sessionId": "s", "agentId": "a", "expiresAt": "2027-01-02T15:04:05.000Z"});
    for (details, variant) in [
        (json!({"field": "title"}), "Field"),
        (json!({"cycle": ["a", "b"]}), "Cycle"),
        (json!({"expected": 3, "actual": 4}), "Revision"),
        (holder, "Holder"),
        (json!({"status": "failed", "reason": reason()}), "Status"),
        (json!({"missing": ["gpu"]}), "Capabilities"),
        (json!({"waitingOn": [{"id": "task-1", "status": "ready"}]}), "Dependencies"),
        (json!({"retryAfterSeconds": 1}), "RetryAfter"),
        (json!({"incidentId": "i"}), "Incident"),
        (json!({"field": "title", "newer": true}), "Other"),
    ] {
        let read: Details = serde_json::from_value(details.clone()).unwrap();
        assert!(format!("{read:?}").starts_with(variant), "{read:?}");
        assert_eq!(serde_json::to_value(read).unwrap(), details);
    }
}

#[test]
fn only_four_codes_are_retryable() {
    let codes = ErrorCode::ALL.iter().filter(|code| ProtocolError::new(**code, "").retryable);
    assert_eq!(
        codes.map(|code| code.as_str()).collect::<Vec<_>>(),
        ["HUMAN_DECISION_REQUIRED", "RATE_LIMITED", "POLICY_UNAVAILABLE", "UNAVAILABLE"]
    );
}

#[test]
fn a_long_message_keeps_its_cause_and_its_advice() {
    let message = |text: &str| ProtocolError::new(ErrorCode::Conflict, text).message;
    assert_eq!(message(&"é".repeat(500)), "é".repeat(500));
    let cut = message(&format!("Cause.{}Advice.", "é".repeat(488)));
    assert!(cut.starts_with("Cause.") && cut.ends_with("Advice.") && cut.contains('…'));
    assert!(cut.chars().count() <= 500);
}

#[test]
fn a_record_may_gain_fields_without_breaking_a_reader() {
    let newer = json!({"id": "task-1", "status": "ready", "newer": true});
    assert_eq!(serde_json::from_value::<UnmetDependency>(newer).unwrap().status, TaskStatus::Ready);
}
