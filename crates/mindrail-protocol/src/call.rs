//! An operation's input, whichever operation it is.

use serde::Serialize;

use crate::{Command, Operation, Query, values::*};

/// The typed input of any operation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Call {
    /// One that may change something.
    Command(Command),
    /// One that only reads.
    Query(Query),
}

impl Call {
    /// The operation that is called.
    pub fn operation(&self) -> Operation {
        match self {
            Self::Command(command) => command.operation(),
            Self::Query(query) => query.operation(),
        }
    }

    /// The fence, if this is a fenced command.
    pub fn fence(&self) -> Option<&Fence> {
        let Self::Command(command) = self else { return None };
        match command {
            Command::AwaitPermission(call) => Some(&call.fence),
            Command::BlockTask(call) => Some(&call.fence),
            Command::CompleteTask(call) => Some(&call.fence),
            Command::DeferTask(call) => Some(&call.fence),
            Command::FailTask(call) => Some(&call.fence),
            Command::RecordCheckpoint(call) => Some(&call.fence),
            Command::ReleaseLease(call) => Some(&call.fence),
            Command::RenewLease(call) => Some(&call.fence),
            Command::RequestPermission(call) => Some(&call.fence),
            _ => None,
        }
    }

    /// The session that the call acts through. Reading a session's record is not acting through it.
    pub fn session_id(&self) -> Option<&SessionId> {
        match self {
            Self::Command(Command::ClaimNextTask(call)) => Some(&call.session_id),
            Self::Command(Command::ClaimTask(call)) => Some(&call.session_id),
            Self::Command(Command::EndSession(call)) => Some(&call.session_id),
            Self::Command(Command::HeartbeatSession(call)) => Some(&call.session_id),
            Self::Query(Query::ListClaimableTasks(call)) => Some(&call.session_id),
            _ => self.fence().map(|fence| &fence.session_id),
        }
    }

    /// How long the call may wait for its answer.
    pub fn wait_seconds(&self) -> WaitSeconds {
        match self {
            Self::Command(Command::AwaitPermission(call)) => call.input.wait_seconds,
            Self::Command(Command::ClaimNextTask(call)) => call.wait_seconds,
            Self::Query(Query::ListAuditEvents(call)) => call.wait_seconds,
            _ => WaitSeconds::MIN,
        }
    }
}
