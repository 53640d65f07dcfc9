//! Worktrees and branches, through the `git` program.

mod command;
mod commit;
mod lock;
mod markers;
mod names;
mod nested;
mod repository;
mod worktree;

pub use command::GitError;
pub(crate) use commit::Commit;
pub(crate) use lock::Lock;
pub(crate) use names::{goal_branch, goal_name, task_name};
pub(crate) use repository::Repository;
pub(crate) use worktree::{Obstacle, Worktree};
