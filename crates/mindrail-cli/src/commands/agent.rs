//! `mindrail agent`.

use std::process::ExitCode;

use anyhow::Context;
use mindrail_client::Client;
use mindrail_protocol::*;

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output, words},
    requests::check_role,
    tokens,
};

/// The arguments of `mindrail agent`.
#[derive(Debug, clap::Args)]
pub struct Agents {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Register an agent and show its token, once
    #[command(alias = "create")]
    Add {
        /// A name for people
        name: Title,
        /// Something that it can do; repeat for more
        #[arg(long = "capability", value_name = "NAME")]
        capabilities: Vec<Name>,
    },
    /// List the agents
    List,
    /// Show one agent
    Show {
        /// Its id or name
        agent: String,
    },
    /// Rename an agent or change what it can do
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Revise {
        /// Its id or name
        agent: String,
        /// A new name
        #[arg(long, group = "change")]
        name: Option<Title>,
        /// What it can do, in place of the old; repeat for more, or give no value for none
        #[arg(long = "capability", value_name = "NAME", num_args = 0..=1, group = "change")]
        capabilities: Option<Vec<Name>>,
    },
    /// Retire an agent for good, with its sessions and tokens
    Disable {
        /// Its id or name
        agent: String,
    },
}

impl Run for Agents {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        match self.verb {
            Verb::Add { name, capabilities } => add(client, name, capabilities, out).await?,
            Verb::List => {
                let agents = client.all(ListAgents::default()).await?;
                out.list(&agents, "agents", ["ID", "NAME", "STATUS", "CAPABILITIES"], |agent| {
                    let [id, name, status, capabilities] = describe(agent);
                    [id.1, name.1, status.1, capabilities.1]
                })?;
            }
            Verb::Show { agent } => show(&lookup::agent(client, &agent).await?, out)?,
            Verb::Revise { agent, name, capabilities } => {
                let capabilities = capabilities.map(capability_set).transpose()?;
                let agent_id = lookup::agent(client, &agent).await?.id;
                let revision = ReviseAgent { agent_id, display_name: name, capabilities };
                show(&client.call(revision).await?, out)?;
            }
            Verb::Disable { agent } => {
                let agent_id = lookup::agent(client, &agent).await?.id;
                show(&client.call(DisableAgent { agent_id }).await?, out)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The values of a repeated `--capability`.
pub(crate) fn capability_set(names: Vec<Name>) -> anyhow::Result<Capabilities> {
    Capabilities::new(names).context("--capability")
}

async fn add(client: &Client, name: Title, can: Vec<Name>, out: Output) -> anyhow::Result<()> {
    let capabilities = capability_set(can)?;
    check_role(client, Operation::RegisterToken).await?;
    let agent = client.call(RegisterAgent { display_name: name.clone(), capabilities }).await?;
    let subject = Actor { kind: ActorType::Agent, id: agent.id.to_id() };
    let (_, secret) = tokens::issue(client, name, subject, None).await?;
    if !out.is_json {
        output::note(format!("Added {}. Its token is shown only this once:", agent.id));
    }
    let data = serde_json::json!({ "agent": agent, "token": secret.expose() });
    out.print(&data, |screen| screen.line(secret.expose()))
}

fn show(agent: &Agent, out: Output) -> anyhow::Result<()> {
    out.print(agent, |screen| screen.fields(describe(agent)))
}

fn describe(agent: &Agent) -> [(&'static str, String); 4] {
    [
        ("Agent", agent.id.to_string()),
        ("Name", agent.display_name.to_string()),
        ("Status", agent.status.to_string()),
        ("Capabilities", words::commas(agent.capabilities.iter())),
    ]
}
