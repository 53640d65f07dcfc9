//! `mindrail work`, its child's commands, `mcp` and `connect`, against the built server, real git
//! and real child processes.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod approvals;
mod attempts;
mod bridge;
mod checkout;
mod checks;
mod children;
mod conflicts;
mod connect;
mod credentials;
mod host;
mod landing;
mod liveness;
mod nested;
mod scope;
mod world;
