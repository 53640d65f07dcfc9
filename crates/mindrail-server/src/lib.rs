//! The `mindrail` program: the one place where a store, the runtime and the adapters are joined.
//!
//! `serve`, `backup` and `restore` live here, since they open the database. Every other command is
//! a client of the protocol, and comes from `mindrail-cli`.

mod backup;
mod credentials;
mod data_dir;
mod listener;
mod logging;
mod metrics;
mod operating;
mod options;
mod process;
mod replica;
mod requests;
mod serve;
mod storage;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

/// A control plane for fleets of AI agents
#[derive(Parser)]
#[command(name = "mindrail", bin_name = "mindrail", version)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    #[command(after_help = credentials::HELP)]
    Serve(Box<options::ServeOptions>),
    #[command(flatten)]
    Client(Box<mindrail_cli::Command>),
    /// Copy the SQLite database to a new file, while the server runs or not
    Backup(backup::Backup),
    /// Put a backup into a data directory that has no database
    Restore(backup::Restore),
}

/// Runs the program with this process's arguments and environment.
///
/// `serve` takes over what belongs to the whole process: its signals, its log and its umask.
pub fn main() -> ExitCode {
    let outcome = match Program::parse().command {
        Command::Client(command) => return mindrail_cli::run(*command, Program::command()),
        Command::Serve(options) => serve::run(&options),
        Command::Backup(backup) => backup.run(),
        Command::Restore(restore) => restore.run(),
    };
    outcome.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Prints for a person. Work that is done stays done when nobody is there to read of it.
fn say(text: String) {
    // One write, so that no line of the log lands inside it.
    let _ = io::stdout().write_all((text + "\n").as_bytes());
}
