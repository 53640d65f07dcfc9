//! The refusals that the runtime makes itself, all outside the rules.

use mindrail_application::internal_error;
use mindrail_domain::{Fault, StoreError};
use mindrail_protocol::{ErrorCode, ProtocolError};

fn unavailable(cause: &str) -> ProtocolError {
    let message =
        format!("{cause}. Try again shortly; when you repeat a command, keep its commandId.");
    ProtocolError::new(ErrorCode::Unavailable, message)
}

pub(crate) fn shutting_down() -> ProtocolError {
    unavailable("The server is shutting down")
}

pub(crate) fn queue_full() -> ProtocolError {
    unavailable("This workspace has too many requests queued")
}

pub(crate) fn too_many_waiters() -> ProtocolError {
    unavailable("This workspace has too many calls waiting")
}

pub(crate) fn cancelled() -> ProtocolError {
    unavailable("The call was cancelled before it had an answer")
}

pub(crate) fn store_failing() -> ProtocolError {
    unavailable("The store is failing")
}

/// Logs a store's failure, and words it for the caller.
pub(crate) fn of_store(error: &StoreError) -> ProtocolError {
    match error {
        StoreError::Corrupt(_) => internal_error(error),
        StoreError::Busy => {
            tracing::warn!(cause = %error, "gave up waiting");
            unavailable("This workspace is locked by another server")
        }
        StoreError::Unavailable(cause) => {
            tracing::warn!(%cause, "the store failed");
            store_failing()
        }
    }
}

pub(crate) fn of_fault(fault: Fault) -> ProtocolError {
    match fault {
        Fault::Refused(error) => error,
        Fault::Store(error) => of_store(&error),
    }
}
