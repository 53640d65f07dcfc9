//! What a runner tells whoever watches it. Any text in here may have come from an agent.

use std::{path::Path, time::Duration};

use mindrail_client::ClientError;
use mindrail_protocol::{Goal, PermissionRequest, Task, TaskCounts};

/// Is told what a runner does.
pub trait Observer: Send + Sync {
    /// Takes note of one event, without blocking for long.
    fn observe(&self, event: Event<'_>);
}

/// Something that happened in a runner.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// No goal is active yet.
    NoGoal,
    /// It keeps to this goal from now on; then the branch that gathers its work, if any.
    Goal(&'a Goal, Option<&'a str>),
    /// In place of `Goal`, if that branch was there already and so does not start at `HEAD`.
    GoalContinued(&'a Goal, &'a str),
    /// The goal has succeeded, and the runner stays in case it gets new tasks.
    GoalSucceeded(&'a Goal, Option<&'a str>),
    /// How the tasks in scope stand.
    Counts(TaskCounts),
    /// The server does not answer; the runner keeps asking.
    ServerAway(&'a ClientError),
    /// Different tasks have failed one after another, so nothing starts for this long.
    Paused(Duration),
    /// A task that it holds has moved on.
    Task(&'a Task, Step<'a>),
}

/// What is happening to one task.
#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    /// It waits for a slot, or for the end of a pause.
    Queued,
    /// The command has been started, for the attempt with this number.
    Started(u32),
    /// The latest line of the command's or the check's output.
    Output(&'a str),
    /// It waits for its turn to land, or is being merged.
    Landing,
    /// The check runs.
    Checking,
    /// The child has exited, and this request waits for a human.
    AwaitingHuman(&'a PermissionRequest),
    /// It cannot land while the goal's branch is checked out here.
    AwaitingCheckout(&'a Path),
    /// An attempt failed, and another follows.
    Retrying {
        /// What went wrong.
        cause: &'a str,
        /// The path of the output that shows it.
        log: Option<&'a str>,
        /// The least time until the next.
        delay: Duration,
    },
    /// It has succeeded, with this commit if it has a worktree.
    Completed(Option<&'a str>),
    /// Its last attempt failed.
    Failed {
        /// What went wrong.
        cause: &'a str,
        /// The path of the output that shows it.
        log: Option<&'a str>,
    },
    /// The runner blocked it, for this reason.
    Blocked(&'a str),
    /// The runner holds it no longer, for this reason.
    Left(&'a str),
    /// It has succeeded, but its worktree holds more than what landed and so stays.
    KeptWorktree(&'a Path),
}
