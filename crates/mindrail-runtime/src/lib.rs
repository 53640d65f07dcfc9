//! MindRail's queue, commit loop and waiters.
