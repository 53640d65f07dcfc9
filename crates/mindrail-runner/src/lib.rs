//! Runs one child process for each MindRail task, each in a git worktree of its own.
//!
//! [`work`] claims tasks and sees each through: it briefs a child, keeps the lease alive, commits
//! and checks what the child left, and lands it on the goal's branch. All that it must remember
//! is on the server or in git, so a runner can be killed at any point and started again.
//!
//! The host program offers a hidden subcommand that calls [`supervise`], and names it in
//! [`Settings::supervisor`]. Commands inside a child find their way through a [`Context`].

mod check;
mod context;
mod crew;
mod error;
mod git;
mod heard;
mod job;
mod pace;
mod permission;
mod process;
mod progress;
mod report;
mod runner;
mod scheduler;
mod settings;

pub use context::{Context, ContextError};
pub use crew::agent_named;
pub use error::Error;
pub use git::GitError;
pub use heard::note_heard;
pub use permission::await_decision;
pub use process::{Program, supervise};
pub use progress::{Event, Observer, Step};
pub use report::{Report, Unfinished};
pub use scheduler::work;
pub use settings::{Scope, Settings};
