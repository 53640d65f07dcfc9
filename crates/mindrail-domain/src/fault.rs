//! The two ways in which a rule stops.

use std::fmt::Display;

use mindrail_protocol::{Details, ErrorCode, Name, ProtocolError, Reason, RecordId};

use crate::StoreError;

/// Why a command or a query has no result.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The rules refuse it.
    #[error(transparent)]
    Refused(#[from] ProtocolError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        // serde's own message may quote task text, which must stay out of logs.
        Self::Corrupt(format!(
            "{:?} error at column {} of a record",
            error.classify(),
            error.column()
        ))
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

pub(crate) fn refuse(code: ErrorCode, message: impl Into<String>) -> Fault {
    ProtocolError::new(code, message).into()
}

pub(crate) fn refuse_with(code: ErrorCode, message: String, details: Details) -> Fault {
    ProtocolError::new(code, message).with(details).into()
}

pub(crate) fn invalid_field(path: &str, rule: impl Display) -> Fault {
    ProtocolError::invalid_field(path, rule).into()
}

pub(crate) fn not_found<I: RecordId>(id: &I) -> Fault {
    let message = format!("This workspace has no {} with the id {id}. Check the id.", I::KIND);
    refuse(ErrorCode::NotFound, message)
}

pub(crate) fn no_workspace(id: impl Display) -> ProtocolError {
    let message = format!("There is no workspace {id}. Check the id, or create it.");
    ProtocolError::new(ErrorCode::NotFound, message)
}

/// A refusal because of a record's status, which the details carry along with its reason.
pub(crate) fn in_the_way(
    code: ErrorCode,
    id: &impl RecordId,
    (status, reason): (&'static str, Option<&Reason>),
    advice: &str,
) -> Fault {
    let why = reason.map(|it| format!(" ({}: {})", it.code, it.summary)).unwrap_or_default();
    let details = Details::Status { status: Name::from_static(status), reason: reason.cloned() };
    refuse_with(code, format!("{id} is {status}{why}. {advice}"), details)
}

pub(crate) fn unsupported(operation: mindrail_protocol::Operation) -> Fault {
    let message = format!("This server has no rule for {operation}. Upgrade it.");
    refuse(ErrorCode::UnsupportedOperation, message)
}
