//! Helpers for MindRail's own tests.
