//! Runs one child process per MindRail task, each in its own git worktree.
