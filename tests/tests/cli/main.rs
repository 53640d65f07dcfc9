//! The operator's commands, run as the built program against a real server.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod administration;
mod approvals;
mod credentials;
mod events;
mod output;
mod plans;
mod status;
mod support;
mod tasks;
