//! Why a runner cannot go on.

use std::{io, path::PathBuf};

use mindrail_client::{ClientError, SetupError};
use mindrail_protocol::Name;

use crate::GitError;

/// Why a runner cannot start or go on. What goes wrong with one task is no such reason.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command is missing or unfit to run.
    #[error("cannot start {}: {cause}", program.display())]
    CannotStart {
        /// The program.
        program: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The check's program is missing or unfit to run, through no fault of a task.
    #[error("cannot start the check: {0}")]
    CheckCannotStart(String),
    /// No goal was named, and there is more than one to choose from.
    #[error("several goals are active ({}); name one with --goal, or pass --all-goals", .0.join(", "))]
    SeveralGoals(Vec<String>),
    /// The runner has an agent's token, and was asked for a capability beyond that agent's.
    #[error("this token's agent lacks the capability {0}; an operator can add it")]
    MissingCapability(Name),
    /// The runner's token is a system's, which may neither claim tasks nor make tokens.
    #[error(
        "a system's token can neither claim tasks nor make agents' tokens; use an agent's or a human's"
    )]
    SystemToken,
    /// The goal's branch cannot move.
    #[error(
        "{branch} is checked out in {}, and a runner never touches a checkout; run `git switch \
         --detach` there, or switch to another branch",
        path.display()
    )]
    BranchCheckedOut {
        /// The goal's branch.
        branch: String,
        /// The checkout.
        path: PathBuf,
    },
    /// The repository cannot be used.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A call failed.
    #[error(transparent)]
    Client(#[from] ClientError),
    /// A client could not be made.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The system would not give random bits.
    #[error("cannot make a token: {0}")]
    Random(io::Error),
}
