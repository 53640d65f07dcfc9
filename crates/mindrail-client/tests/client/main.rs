//! The client against a server that follows a script.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod retries;
mod script;
