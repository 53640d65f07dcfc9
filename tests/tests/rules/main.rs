//! The protocol's rules, on the real runtime with a manual clock. Each test runs on every store.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[macro_use]
mod support;

mod audit;
mod authority;
mod bounds;
mod briefings;
mod claims;
mod deadlines;
mod fences;
mod fleet;
mod goals;
mod growth;
mod liveness;
mod paging;
mod permissions;
mod plans;
mod races;
mod receipts;
mod sessions;
mod simulation;
mod sqlite_file;
mod store_faults;
mod tokens;
mod transitions;
mod waiting;
mod workspaces;
