//! `mindrail workspace`.

use std::process::ExitCode;

use mindrail_protocol::*;

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    output::{Output, words},
};

/// The arguments of `mindrail workspace`.
#[derive(Debug, clap::Args)]
pub struct Workspaces {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Create a workspace
    #[command(alias = "create")]
    Add {
        /// Its id, for --workspace
        id: WorkspaceId,
        /// A name for people; by default the id
        #[arg(long)]
        name: Option<Title>,
    },
    /// List the workspaces
    List,
    /// Show the workspace that you are in, and who you are there
    Show,
}

impl Run for Workspaces {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = connection.connect()?.client;
        match self.verb {
            Verb::Add { id, name } => {
                let name = name.unwrap_or_else(|| Title::clipped(id.as_str()));
                let added = client.with_workspace(Some(id)).call(CreateWorkspace { name }).await?;
                out.print(&added, |screen| screen.line(format!("Added workspace {}", added.id)))?;
            }
            Verb::List => {
                let workspaces = client.all(ListWorkspaces::default()).await?;
                out.list(&workspaces, "workspaces", ["ID", "NAME", "CREATED"], |it| {
                    [it.id.to_string(), it.name.to_string(), words::instant(it.created_at)]
                })?;
            }
            Verb::Show => {
                let (workspace, you) =
                    tokio::try_join!(client.call(GetWorkspace {}), client.call(GetPrincipal {}))?;
                let data = serde_json::json!({ "workspace": workspace, "principal": you });
                out.print(&data, |screen| {
                    screen.fields([
                        ("Workspace", workspace.id.to_string()),
                        ("Name", workspace.name.to_string()),
                        ("Server", client.url().to_string()),
                        ("You", you.actor.id.to_string()),
                        ("Role", you.role.to_string()),
                    ]);
                })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
