//! The ways in which an attempt ends.

use std::io;

use mindrail_client::ClientError;
use mindrail_protocol::{Evidence, Name, PermissionRequest, Reason, Summary, Text};

use crate::{Error, GitError};

/// What a child or a check printed.
#[derive(Default)]
pub(super) struct Output {
    /// The end of it.
    pub(super) end: String,
    /// The attempt's logs, the latest last.
    pub(super) logs: Vec<Evidence>,
}

/// What completes a task.
pub(super) struct Success {
    pub(super) summary: Summary,
    pub(super) evidence: Vec<Evidence>,
}

/// Where an attempt failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    /// The command did no work, as it would if its model were down.
    Command,
    /// It did, and the work is not good enough.
    Work,
    /// Another task changed the same lines first.
    Conflict,
}

pub(super) struct Failure {
    pub(super) fault: Fault,
    pub(super) cause: String,
    pub(super) output: Output,
}

impl Failure {
    pub(super) fn log(&self) -> Option<&str> {
        self.output.logs.last().map(|log| log.uri.as_str())
    }
}

/// Why work on a task stopped short of success.
pub(super) enum Halt {
    /// The attempt failed.
    Failed(Failure),
    /// The last attempt failed; then the report of it.
    Exhausted(Failure, Summary),
    /// The child has exited and left these requests to a human.
    Undecided(Vec<PermissionRequest>),
    /// It needs something that only a person can provide.
    Blocked(Reason),
    /// The lease is lost, or the runner is stopping.
    Interrupted,
    /// The server refused a call, most likely because the lease has ended.
    Refused(ClientError),
    /// No task can be worked on.
    Fatal(Error),
}

impl Halt {
    pub(super) fn failed(fault: Fault, cause: impl Into<String>, output: Output) -> Self {
        Self::Failed(Failure { fault, cause: cause.into(), output })
    }

    pub(super) fn blocked(code: &'static str, why: &str) -> Self {
        Self::Blocked(Reason { code: Name::from_static(code), summary: Text::clipped(why) })
    }
}

impl From<ClientError> for Halt {
    fn from(error: ClientError) -> Self {
        Self::Refused(error)
    }
}

/// Trouble with this machine, such as a full disk, is an outage like a provider's.
impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        let cause = format!("the command could not be run to its end: {error}");
        Self::failed(Fault::Command, cause, Output::default())
    }
}

impl From<GitError> for Halt {
    fn from(error: GitError) -> Self {
        match error {
            GitError::NeedsPerson(why) => Self::blocked("runner.worktree-unusable", &why),
            other => Self::failed(Fault::Command, other.to_string(), Output::default()),
        }
    }
}

/// The first few `files`, for a sentence.
pub(super) fn name_files(files: &[String]) -> String {
    const MOST: usize = 10;
    let named = files[..files.len().min(MOST)].join(", ");
    if files.len() > MOST { format!("{named} and {} more", files.len() - MOST) } else { named }
}
