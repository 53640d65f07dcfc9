//! What the tests are written in.

pub(crate) use std::time::Duration;

pub(crate) use mindrail_protocol::Operation::{self, *};
pub(crate) use mindrail_runtime::{Clock, Settings};
pub(crate) use mindrail_testkit::{Answer, Caller, Failure, Pending, Rig, ScratchStore, merged};
pub(crate) use samples::sample;
pub(crate) use serde_json::{Value, json};
pub(crate) use world::*;

/// A JSON object.
macro_rules! j {
    ($($fields:tt)*) => { serde_json::json!({ $($fields)* }) };
}

/// Makes a test of each of these functions for each store.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&super::World::on(super::ScratchStore::sqlite()));
            })+
        }

        mod postgres {
            $(#[test]
            fn $test() {
                if let Some(store) = super::ScratchStore::postgres() {
                    super::$test(&super::World::on(store));
                }
            })+
        }
    };
}

mod samples;
pub(crate) mod sockets;
mod world;

pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);
pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);
pub(crate) const PAGE_BYTES: usize = 48 * 1024;

/// The commands that carry a fence.
pub(crate) const FENCED: [Operation; 9] = [
    RenewLease,
    ReleaseLease,
    RecordCheckpoint,
    CompleteTask,
    FailTask,
    BlockTask,
    DeferTask,
    RequestPermission,
    AwaitPermission,
];

/// Asserts that `actual` has the fields of `expected`, at any depth. A `null` must be absent.
#[track_caller]
pub(crate) fn has(actual: &Value, expected: Value) {
    assert!(contains(actual, &expected), "expected {expected}\n   found {actual}");
}

fn contains(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(name, value)| match actual.get(name) {
                Some(found) => !value.is_null() && contains(found, value),
                None => value.is_null(),
            })
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(a, e)| contains(a, e))
        }
        _ => actual == expected,
    }
}

/// Asserts that an error's message has these words.
#[track_caller]
pub(crate) fn says(error: &Value, words: &str) {
    assert!(text(&error["message"]).contains(words), "{error} does not say {words:?}");
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// One field of each item.
pub(crate) fn each(items: &[Value], field: &str) -> Vec<Value> {
    items.iter().map(|item| item[field].clone()).collect()
}

/// An item of `CreateTasks`.
pub(crate) fn keyed(key: impl ToString, fields: Value) -> Value {
    merged(
        &mindrail_testkit::required_text(CreateTask),
        merged(&j!("key": key.to_string()), fields),
    )
}

/// The fence of a lease.
pub(crate) fn fence_of(lease: &Value) -> Value {
    j!("taskId": lease["taskId"], "sessionId": lease["sessionId"], "leaseId": lease["id"],
        "fencingToken": lease["fencingToken"])
}
