//! What the tests of the built program share.
//!
//! Cargo tells only test targets where that program is, so the entry points are macros:
//! `start_server!()` starts one with its defaults, and `server!()` takes flags and variables first.

#![allow(clippy::expect_used, reason = "a helper's failure is its test's failure")]

use mindrail_client::Client;
pub use mindrail_testkit::{ServerBuilder, ServerProcess};

/// A [`ServerBuilder`] for the program that this package builds.
#[macro_export]
macro_rules! server {
    () => {
        $crate::ServerProcess::builder(env!("CARGO_BIN_EXE_mindrail-under-test"))
    };
}

/// A running [`ServerProcess`], given these flags if any.
#[macro_export]
macro_rules! start_server {
    ($($flag:expr),* $(,)?) => {
        $crate::server!()$(.args([$flag]))*.start().expect("the server starts")
    };
}

/// A client of `server` that presents `token`.
pub fn client(server: &ServerProcess, token: &str) -> Client {
    let url = server.url().parse().expect("the server prints a valid URL");
    Client::new(url, &token.into(), None).expect("the token fits a header")
}

/// A client of `server` that acts as its admin.
pub fn admin(server: &ServerProcess) -> Client {
    client(server, server.admin_token())
}
