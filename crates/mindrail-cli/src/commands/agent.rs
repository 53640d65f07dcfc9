//! `mindrail agent`.

use std::process::ExitCode;

use anyhow::Context;
use mindrail_application::Secret;
use mindrail_protocol::*;

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    output::{self, Output},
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
    Add {
        /// A name for people
        name: Title,
        /// Something that it can do; repeat for more
        #[arg(long = "capability", value_name = "NAME")]
        capabilities: Vec<Name>,
    },
}

impl Run for Agents {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = connection.connect()?.client;
        let Verb::Add { name, capabilities } = self.verb;
        let capabilities = Capabilities::new(capabilities).context("--capability")?;
        let agent = client.call(RegisterAgent { display_name: name.clone(), capabilities }).await?;
        let secret = Secret::generate()?;
        let subject = Actor { kind: ActorType::Agent, id: agent.id.to_id() };
        let sha256 = secret.sha256();
        client.call(RegisterToken { name, subject, sha256, expires_at: None }).await?;
        output::note(format!("Added {}. Its token is shown only this once:", agent.id));
        out.print(&serde_json::json!({ "agent": agent, "token": secret.expose() }), |screen| {
            screen.line(secret.expose());
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
