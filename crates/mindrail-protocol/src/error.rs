//! Refusals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{records::*, results::UnmetDependency, values::*};

string_enum! {
    /// The kind of a refusal.
    ErrorCode {
        /// The request is malformed or breaks a limit.
        InvalidInput = "INVALID_INPUT",
        /// No token, or an unknown, revoked or expired one.
        Unauthenticated = "UNAUTHENTICATED",
        /// The principal may not make this call or this claim.
        ActorNotAuthorized = "ACTOR_NOT_AUTHORIZED",
        /// The permission was denied.
        PermissionDenied = "PERMISSION_DENIED",
        /// The workspace has no such record.
        NotFound = "NOT_FOUND",
        /// Someone else holds the task or got there first.
        Conflict = "CONFLICT",
        /// The record has changed since the caller read it.
        RevisionMismatch = "REVISION_MISMATCH",
        /// The record's status does not allow the command.
        InvalidStateTransition = "INVALID_STATE_TRANSITION",
        /// The command id was used for another command.
        IdempotencyConflict = "IDEMPOTENCY_CONFLICT",
        /// The session has ended or expired.
        SessionNotActive = "SESSION_NOT_ACTIVE",
        /// The agent lacks a capability that the task needs.
        CapabilityMismatch = "CAPABILITY_MISMATCH",
        /// The task is pending.
        DependencyUnsatisfied = "DEPENDENCY_UNSATISFIED",
        /// The lease has lapsed.
        LeaseExpired = "LEASE_EXPIRED",
        /// The lease was released or revoked, or is not this session's or task's.
        LeaseNotActive = "LEASE_NOT_ACTIVE",
        /// The fencing token is not this lease's.
        StaleFencingToken = "STALE_FENCING_TOKEN",
        /// No human has decided yet.
        HumanDecisionRequired = "HUMAN_DECISION_REQUIRED",
        /// The token has sent too many requests.
        RateLimited = "RATE_LIMITED",
        /// The server has a fault; its log has the cause.
        InternalError = "INTERNAL_ERROR",
        /// The dispatcher does not serve the operation.
        UnsupportedOperation = "UNSUPPORTED_OPERATION",
        /// The policy cannot be read now.
        PolicyUnavailable = "POLICY_UNAVAILABLE",
        /// Overload, shutdown or a failing store: retry with the same command id.
        Unavailable = "UNAVAILABLE",
    }
}

impl ErrorCode {
    /// Whether the same request may succeed later.
    pub const fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::HumanDecisionRequired
                | Self::RateLimited
                | Self::PolicyUnavailable
                | Self::Unavailable
        )
    }
}

/// The most characters in a refusal's message.
pub const MAX_MESSAGE_LENGTH: usize = 500;

objects! { open:
    /// Why a request was refused.
    #[derive(thiserror::Error)]
    #[error("{code}: {message}")]
    pub struct ProtocolError {
        /// The kind of refusal.
        pub code: ErrorCode,
        /// The cause, and what to do next.
        pub message: String,
        /// Whether the same request may succeed later.
        pub retryable: bool,
        /// Facts that a program can act on.
        pub details: Option<Box<Details>>,
    }
}

impl ProtocolError {
    /// A refusal without details. A message past the limit loses its middle, so that both the
    /// cause and the advice survive.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = shorten(message.into());
        Self { code, message, retryable: code.is_retryable(), details: None }
    }

    /// An `INVALID_INPUT` about the field at `path`.
    pub fn invalid_field(path: &str, rule: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::InvalidInput, format!("{path}: {rule}. Correct it and send again."))
            .with(Details::Field { field: shorten(path.to_owned()) })
    }

    /// The same refusal with details.
    #[must_use]
    pub fn with(self, details: Details) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }
}

fn shorten(text: String) -> String {
    let length = text.chars().count();
    if length <= MAX_MESSAGE_LENGTH {
        return text;
    }
    let half = (MAX_MESSAGE_LENGTH - 1) / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(length - half)).collect()
}

/// The facts behind a refusal. Each variant names the codes that carry it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Details {
    /// `INVALID_INPUT`: a field breaks its rule.
    Field {
        /// The path of the field.
        field: String,
    },
    /// `INVALID_INPUT`: dependencies would form a cycle.
    Cycle {
        /// Keys or ids, each depending on the next; a long cycle is cut.
        cycle: Vec<Id>,
    },
    /// `REVISION_MISMATCH`.
    Revision {
        /// What the caller expected.
        expected: Revision,
        /// What the record has.
        actual: Revision,
    },
    /// `CONFLICT`: the task is held.
    Holder {
        /// The session that holds it.
        session_id: SessionId,
        /// That session's agent.
        agent_id: AgentId,
        /// When the lease lapses without a sign of life.
        expires_at: Time,
    },
    /// `INVALID_STATE_TRANSITION`, `SESSION_NOT_ACTIVE`, `LEASE_EXPIRED`, `LEASE_NOT_ACTIVE`.
    Status {
        /// The status of the record that is in the way.
        status: Name,
        /// Why it has that status.
        reason: Option<Reason>,
    },
    /// `CAPABILITY_MISMATCH`.
    Capabilities {
        /// What the agent lacks.
        missing: Vec<Name>,
    },
    /// `DEPENDENCY_UNSATISFIED`.
    Dependencies {
        /// The dependencies that have not succeeded.
        waiting_on: Vec<UnmetDependency>,
    },
    /// `PERMISSION_DENIED`, `HUMAN_DECISION_REQUIRED`, and `CONFLICT` over a decision.
    Decision {
        /// The request's latest decision.
        decision: PermissionDecision,
    },
    /// `RATE_LIMITED`.
    RetryAfter {
        /// How long to wait.
        retry_after_seconds: u64,
    },
    /// `INTERNAL_ERROR`.
    Incident {
        /// Finds the cause in the server's log.
        incident_id: Id,
    },
    /// Details of a shape that this version does not know, kept as they came.
    Other(serde_json::Map<String, serde_json::Value>),
}
