//! What the tests of the built program share.
//!
//! Cargo tells only test targets where that program is, so the entry points are macros:
//! `start_server!()` starts one with its defaults, and `server!()` takes flags and variables first.

/// A `ServerBuilder` for the program that this package builds.
#[macro_export]
macro_rules! server {
    () => {
        mindrail_testkit::ServerProcess::builder(env!("CARGO_BIN_EXE_mindrail-under-test"))
    };
}

/// A running `ServerProcess`, given these flags if any.
#[macro_export]
macro_rules! start_server {
    ($($flag:expr),* $(,)?) => {
        $crate::server!()$(.args([$flag]))*.start().expect("the server starts")
    };
}
