//! The decoder against the published schemas.

use mindrail_protocol::{Echo, ErrorCode, MAX_MESSAGE_LENGTH, Operation, Request, Response};
use serde_json::Value;

use crate::{MAX_REFUSAL_BYTES, cases, cleaned, mutate, validator};

/// Decodes `body`, and checks that a refusal is a short one that blames the input.
fn decode(operation: Operation, body: &[u8]) -> Option<Request> {
    let refusal = match Request::decode(operation, body) {
        Ok(request) => return Some(request),
        Err(refusal) => refusal,
    };
    assert_eq!(refusal.code, ErrorCode::InvalidInput);
    assert!(refusal.message.chars().count() <= MAX_MESSAGE_LENGTH);
    let answer = Response::new(Echo::salvage(operation.kind(), body), Err(refusal));
    assert!(answer.to_json().len() <= MAX_REFUSAL_BYTES);
    None
}

#[test]
fn a_request_that_follows_its_schema_is_read_and_survives_being_sent_on() {
    for &operation in Operation::ALL {
        let schema = validator(operation.request_schema().as_value());
        for case in cases(operation, 30) {
            schema.validate(&case.request).unwrap();
            let request = Request::decode(operation, case.request.to_string().as_bytes()).unwrap();
            let sent_on = serde_json::to_value(&request).unwrap();
            schema.validate(&sent_on).unwrap();
            assert_eq!(decode(operation, sent_on.to_string().as_bytes()), Some(request));
        }
    }
}

#[test]
fn the_schema_and_the_decoder_agree_on_damaged_requests() {
    for &operation in Operation::ALL {
        let schema = validator(operation.request_schema().as_value());
        let (mut accepted, mut refused) = (0, 0);
        for mut case in cases(operation, 200) {
            let damaged = mutate::values(&case.request, &mut case.rng);
            let text = damaged.to_string();
            if decode(operation, text.as_bytes()).is_some() {
                accepted += 1;
                schema.validate(&cleaned(damaged)).unwrap();
            } else {
                refused += 1;
                // The schemas do not rule out U+0000, or a time before 1970.
                let is_beyond_schema = text.contains("\\u0000") || text.contains("expiresAt");
                assert!(is_beyond_schema || !schema.is_valid(&damaged), "refused {text}");
            }
        }
        assert!(accepted > 0 && refused > 0, "{operation}: {accepted} read, {refused} refused");
    }
}

#[test]
fn damaged_bytes_are_refused_briefly_or_are_a_request_after_all() {
    for &operation in Operation::ALL {
        let schema = validator(operation.request_schema().as_value());
        for mut case in cases(operation, 100) {
            let damaged = mutate::bytes(&case.request, &mut case.rng);
            if decode(operation, &damaged).is_some() {
                let request: Value = serde_json::from_slice(&damaged).unwrap();
                schema.validate(&cleaned(request)).unwrap();
            }
        }
    }
}
