//! The client commands of the `mindrail` program: their arguments and their terminal output.
//!
//! The program flattens [`Command`] into its own subcommands and hands it to [`run`]. Every command
//! is a client of the protocol: none opens a database or repeats a rule.

mod commands;
mod confirm;
mod connection;
mod data_dir;
mod exit;
mod host_agent;
mod invocation;
mod lookup;
mod output;
mod requests;
mod signals;
mod tokens;

use std::process::ExitCode;

pub use commands::Command;
pub use data_dir::{DataDir, DataDirError, PublishedAddress};

/// Runs a command on a runtime of its own, and reports any failure on standard error.
///
/// `root` is the whole program's definition, from which shell completions are made.
pub fn run(command: Command, root: clap::Command) -> ExitCode {
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return exit::report(&error.into()),
    };
    let code = runtime.block_on(command.run(root));
    // A pending read of standard input must not keep the process alive.
    runtime.shutdown_background();
    code
}
