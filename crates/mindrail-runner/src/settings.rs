//! What a runner is asked to do.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use mindrail_application::Secret;
use mindrail_protocol::{Capabilities, GoalId, LeaseSeconds, Title};

use crate::Program;

/// Whose tasks a runner takes.
#[derive(Debug, Clone)]
pub enum Scope {
    /// Those of the one active goal, which it then keeps to. It is an error if there are several.
    OnlyActiveGoal,
    /// Those of this goal.
    Goal(GoalId),
    /// Any.
    AllGoals,
}

/// How a runner works.
#[derive(Debug, Clone)]
pub struct Settings {
    /// What to start for each task.
    pub command: Program,
    /// A program that passes its further arguments to [`supervise`](crate::supervise).
    pub supervisor: Program,
    /// A shell command that must pass before a task is complete.
    pub check: Option<String>,
    /// Whose tasks to take.
    pub scope: Scope,
    /// What the agents that an operator's runner makes are called, before their slot's number.
    pub agent: Title,
    /// What those agents can do.
    pub capabilities: Capabilities,
    /// How many children may run at once.
    pub parallel: NonZeroUsize,
    /// How many failed attempts fail a task.
    pub attempts: NonZeroU32,
    /// The wait after a task's first failed attempt. Every other delay is a multiple of it.
    pub backoff: Duration,
    /// How long the command, and then the check, may each take.
    pub timeout: Option<Duration>,
    /// How long a lease outlasts the runner.
    pub lease_seconds: LeaseSeconds,
    /// Whether to work in `directory` even if it is in a git repository.
    pub in_place: bool,
    /// Whether a task may succeed with no change to its worktree.
    pub allow_empty: bool,
    /// Whether to return once nothing in scope is leased or can be claimed.
    pub until_idle: bool,
    /// Where the runner was started, as an absolute path.
    pub directory: PathBuf,
    /// Where it keeps worktrees and logs, as an absolute path.
    pub data_directory: PathBuf,
    /// The token of the runner's client. Unless it is an agent's, no child sees it.
    pub token: Secret,
    /// The file of certificates that children are to trust, as an absolute path.
    pub ca_cert: Option<PathBuf>,
}
