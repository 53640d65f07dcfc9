//! The subcommands.

mod agent;
mod arguments;
mod child;
mod connect;
mod events;
mod goal;
mod graph;
mod inbox;
mod mcp;
mod plan;
mod policy;
mod status;
mod task;
mod token;
mod work;
mod workspace;

use std::process::ExitCode;

use crate::{
    exit,
    invocation::{Invocation, invoke},
    output,
};

/// The client commands, to be flattened into the program's subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Apply a plan file
    Plan(Invocation<plan::Plans>),
    /// Run a command for each task, and gather the results on a branch
    Work(Invocation<work::Work>),
    /// Show progress, who holds what, what is stuck and what waits for you
    Status(Invocation<status::Status>),
    /// Show the permission requests that wait for you
    Inbox(Invocation<inbox::Inbox>),
    /// Allow a permission request
    Approve(Invocation<inbox::Approve>),
    /// Refuse a permission request
    Deny(Invocation<inbox::Deny>),
    /// Add, list, show, retry and end goals
    Goal(Invocation<goal::Goals>),
    /// Add, list, show, change and steer tasks
    Task(Invocation<task::Tasks>),
    /// Print a goal's tasks as a Mermaid flowchart
    Graph(Invocation<graph::Graph>),
    /// Print or follow the audit trail
    Events(Invocation<events::Events>),
    /// Apply, show and test the permission policy
    Policy(Invocation<policy::Policies>),
    /// Add, list and revoke tokens
    Token(Invocation<token::Tokens>),
    /// Add, list and show workspaces
    Workspace(Invocation<workspace::Workspaces>),
    /// Add, list, change and disable agents
    Agent(Invocation<agent::Agents>),
    /// Make an agent for a host such as Claude Code, and print its configuration
    Connect(Invocation<connect::Connect>),
    /// Serve MindRail's tools to a host, over MCP on standard input and output
    Mcp(Invocation<mcp::Mcp>),
    /// Inside `work`: save your progress on the task
    Checkpoint(Invocation<child::SaveProgress>),
    /// Inside `work`: set the task aside until a person helps
    Block(Invocation<child::Block>),
    /// Inside `work`: ask before a risky action
    Permission(Invocation<child::Permission>),
    /// Watch one child of `work`
    #[command(hide = true)]
    Supervise {
        /// The child's input, program and arguments
        #[arg(last = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub(crate) async fn run(self, root: clap::Command) -> ExitCode {
        match self {
            Self::Plan(it) => invoke(it).await,
            Self::Status(it) => invoke(it).await,
            Self::Inbox(it) => invoke(it).await,
            Self::Approve(it) => invoke(it).await,
            Self::Deny(it) => invoke(it).await,
            Self::Goal(it) => invoke(it).await,
            Self::Task(it) => invoke(it).await,
            Self::Graph(it) => invoke(it).await,
            Self::Events(it) => invoke(it).await,
            Self::Policy(it) => invoke(it).await,
            Self::Token(it) => invoke(it).await,
            Self::Workspace(it) => invoke(it).await,
            Self::Agent(it) => invoke(it).await,
            Self::Work(it) => invoke(it).await,
            Self::Connect(it) => invoke(it).await,
            Self::Mcp(it) => invoke(it).await,
            Self::Checkpoint(it) => invoke(it).await,
            Self::Block(it) => invoke(it).await,
            Self::Permission(it) => invoke(it).await,
            Self::Supervise { arguments } => work::supervise(&arguments).await,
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
