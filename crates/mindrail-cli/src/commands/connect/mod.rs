//! `mindrail connect`: an agent for a host, and that host's configuration.

mod host;
mod merge;

use std::{path::absolute, process::ExitCode};

use anyhow::{Context, ensure};
use mindrail_client::Client;
use mindrail_protocol::*;

use self::host::{Host, Launch};
use crate::{
    DataDir,
    connection::{Connection, ConnectionOptions},
    host_agent::HostAgent,
    invocation::Run,
    output::{Output, note},
};

/// The arguments of `mindrail connect`.
#[derive(Debug, clap::Args)]
pub struct Connect {
    /// The host to configure
    host: Host,
    /// Merge the configuration into the host's file in this directory (claude and codex)
    #[arg(long)]
    write: bool,
    /// The agent's name; by default the host's
    #[arg(long, value_name = "NAME")]
    agent: Option<Name>,
    /// Something that the agent can do; repeat for more
    #[arg(long = "capability", value_name = "NAME")]
    capabilities: Vec<Name>,
}

impl Run for Connect {
    async fn run(self, options: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let (host, file) = (self.host, self.host.file());
        ensure!(
            !self.write || host.is_writable(),
            "--write is for claude and codex; leave it out, and add what is printed to {file}"
        );
        let name = self.agent.unwrap_or(host.name());
        let capabilities = Capabilities::new(self.capabilities).context("--capability")?;
        let launch = launch(&name, options)?;
        // A file that cannot be merged is refused before anything is made.
        let merged = self.write.then(|| merge::prepare(host, &launch)).transpose()?;

        let kept = HostAgent::named(name, options)?;
        let agent = ensure_agent(&kept, &options.connect()?, capabilities).await?;
        note(format!("Connected as {} ({}). Its token is in", agent.id, agent.display_name));
        note(format!("  {}", kept.path().display()));
        match merged {
            Some(merged) => {
                merged.write().with_context(|| format!("cannot write {file}"))?;
                note(format!("Merged this into {file}; it holds no secret:"));
            }
            None => note(format!("Add this to {file}; it holds no secret:")),
        }
        let text = host.configure("", &launch)?;
        let data = serde_json::json!({
            "agent": agent, "file": file, "configuration": text, "written": self.write,
        });
        out.print(&data, |screen| text.lines().for_each(|line| screen.line(line)))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The agent, as read with its own token. A kept token that still works is kept.
async fn ensure_agent(
    kept: &HostAgent<'_>,
    operator: &Connection,
    capabilities: Capabilities,
) -> anyhow::Result<Agent> {
    let known = match kept.client()? {
        Some(client) => whose(&client).await?,
        None => None,
    };
    match known {
        Some(agent) if capabilities.is_empty() => Ok(agent),
        Some(Agent { id: agent_id, .. }) => {
            let revise =
                ReviseAgent { agent_id, display_name: None, capabilities: Some(capabilities) };
            Ok(operator.client.call(revise).await?)
        }
        None => {
            let client = kept.enrol(operator, &capabilities).await?;
            whose(&client).await?.context("the server refuses the new token")
        }
    }
}

/// The agent whose token `client` has, unless that no longer works.
async fn whose(client: &Client) -> anyhow::Result<Option<Agent>> {
    match client.call(GetPrincipal {}).await {
        Err(error) if error.code() == Some(ErrorCode::Unauthenticated) => Ok(None),
        principal => {
            Ok(Some(client.call(GetAgent { agent_id: principal?.actor.id.into() }).await?))
        }
    }
}

/// How a host starts the bridge. It names a path of this machine only where it has to, since the
/// host's file is often committed.
fn launch(agent: &Name, options: &ConnectionOptions) -> anyhow::Result<Launch> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let in_path = which::which("mindrail").ok().and_then(|path| path.canonicalize().ok());
    let command = if in_path.as_ref() == Some(&program) { "mindrail".into() } else { program };
    let mut args = vec!["mcp".into(), "--agent".into(), agent.to_string()];
    let data_dir = options.data_dir()?;
    if DataDir::locate(None).ok().as_ref() != Some(&data_dir) {
        args.extend(["--data-dir".into(), absolute(data_dir.path())?.display().to_string()]);
    }
    Ok(Launch { command: command.display().to_string(), args })
}
