//! The protocol as a caller meets it: JSON in, JSON out.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod authority;
mod catalogue;
mod limits;
mod requests;
mod responses;
mod values;

use mindrail_protocol::{Details, ErrorCode, Operation, ProtocolError, Request};
use serde_json::{Value, json};

fn decode(operation: Operation, body: &Value) -> Result<Request, ProtocolError> {
    Request::decode(operation, body.to_string().as_bytes())
}

/// The path that a refusal of bad input blames, which its message must also open with.
#[track_caller]
fn blamed(refusal: &ProtocolError) -> &str {
    assert_eq!((refusal.code, refusal.retryable), (ErrorCode::InvalidInput, false));
    let Some(Details::Field { field }) = refusal.details.as_deref() else {
        panic!("no field is named: {refusal}");
    };
    assert!(refusal.message.starts_with(&format!("{field}: ")), "{refusal}");
    field
}

/// `base` with the fields of `more` added or replaced.
fn with(mut base: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("{more} is no object") };
    base.as_object_mut().unwrap().extend(more);
    base
}

fn fenced(own: Value) -> Value {
    let fence =
        json!({"taskId": "task-1", "sessionId": "s-1", "leaseId": "l-1", "fencingToken": 1});
    with(fence, own)
}

fn new_task() -> Value {
    json!({"goalId": "goal-1", "title": "t", "objective": "o", "acceptanceCriteria": ["c"]})
}

fn reason() -> Value {
    json!({"code": "tests.failing", "summary": "s"})
}
