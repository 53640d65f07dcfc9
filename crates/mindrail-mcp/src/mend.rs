//! Two things that the SDK does before any handler runs, put right for both transports.

use mindrail_protocol::{ErrorCode, MAX_MESSAGE_LENGTH, ProtocolError};
use rmcp::ErrorData;
use serde_json::Value;

/// The same message with an object for its arguments, if it is a tool call whose arguments are
/// empty or one JSON string. Hosts send both, and the SDK refuses them.
pub(crate) fn loose_call(mut message: Value) -> Option<Value> {
    if message["method"] != "tools/call" {
        return None;
    }
    let arguments = message.pointer_mut("/params/arguments")?;
    *arguments = Value::Object(match arguments {
        Value::String(text) if !text.is_empty() => serde_json::from_str(text).ok()?,
        Value::String(_) | Value::Null => Default::default(),
        _ => return None,
    });
    Some(message)
}

/// Cuts an error that repeats a long input, which would otherwise fill a model's context.
pub(crate) fn shorten(error: &mut ErrorData) {
    error.message = ProtocolError::new(ErrorCode::InvalidInput, &*error.message).message.into();
    error.data.take_if(|data| data.to_string().len() > 4 * MAX_MESSAGE_LENGTH);
}
