//! The subcommands.

mod agent;

use std::process::ExitCode;

use crate::{
    exit,
    invocation::{Invocation, invoke},
    output,
};

/// The client commands, to be flattened into the program's subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Add, list, change and disable agents
    Agent(Invocation<agent::Agents>),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub(crate) async fn run(self, root: clap::Command) -> ExitCode {
        match self {
            Self::Agent(it) => invoke(it).await,
            Self::Completions { shell } => completions(shell, root),
        }
    }
}

fn completions(shell: clap_complete::Shell, mut root: clap::Command) -> ExitCode {
    // The generator panics on a failed write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "mindrail", &mut script);
    output::write(script).map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}
