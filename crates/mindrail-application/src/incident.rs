//! Faults that callers must not see the inside of.

use mindrail_protocol::{Details, ErrorCode, ProtocolError};

/// Logs `cause` under a new id, and returns an `INTERNAL_ERROR` that gives only that id.
pub fn internal_error(cause: impl std::fmt::Display) -> ProtocolError {
    let id = format!("incident-{:016x}", getrandom::u64().unwrap_or_default());
    tracing::error!(incident_id = id, %cause, "internal error");
    let message = format!("The server has a fault. Tell its operator to look for {id} in the log.");
    let error = ProtocolError::new(ErrorCode::InternalError, message);
    match id.parse() {
        Ok(incident_id) => error.with(Details::Incident { incident_id }),
        Err(_) => error,
    }
}
