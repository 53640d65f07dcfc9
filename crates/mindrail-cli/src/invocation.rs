//! What every client command is given.

use std::process::ExitCode;

use clap::Args;

use crate::{connection::ConnectionOptions, exit, output::Output};

/// A command's own arguments, which know how to carry it out.
pub(crate) trait Run {
    /// Does the work. An error is reported on standard error and gives a non-zero exit code.
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode>;
}

/// A command's own arguments beside the options that all commands share.
#[derive(Debug, Args)]
pub struct Invocation<T: Args> {
    #[command(flatten)]
    arguments: T,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(flatten)]
    connection: ConnectionOptions,
}

/// Runs a command and turns its failure into a message and an exit code.
pub(crate) async fn invoke<T: Args + Run>(invocation: Invocation<T>) -> ExitCode {
    let Invocation { arguments, json, connection } = invocation;
    let outcome = Box::pin(arguments.run(&connection, Output::new(json))).await;
    outcome.unwrap_or_else(|error| exit::report(&error))
}
