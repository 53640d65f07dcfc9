//! `mindrail mcp`: the stdio server for hosts, in front of a remote server.

mod bridge;

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context as _, bail, ensure};
use mindrail_client::Client;
use mindrail_mcp::{Stdio, Toolset};
use mindrail_protocol::*;
use mindrail_runner::Context;

use self::bridge::Bridge;
use crate::{
    connection::ConnectionOptions, host_agent::HostAgent, invocation::Run, output::Output,
    signals::StopSignals,
};

/// The bridge sees to these, so the model has no tool for them.
const LIVENESS: [Operation; 4] = [
    Operation::StartSession,
    Operation::HeartbeatSession,
    Operation::EndSession,
    Operation::RenewLease,
];

/// Under a runner, that sees to these too.
const THE_RUNNERS: [Operation; 4] = [
    Operation::ClaimNextTask,
    Operation::ClaimTask,
    Operation::CompleteTask,
    Operation::ReleaseLease,
];

/// The arguments of `mindrail mcp`.
#[derive(Debug, clap::Args)]
pub struct Mcp {
    /// Act as the agent that is kept under this name; it is made on first use [default: mcp]
    #[arg(long, value_name = "NAME")]
    agent: Option<Name>,
    /// The tools to offer: worker, or full for all that an agent may call
    #[arg(long, value_name = "SET", default_value = "worker")]
    toolset: Toolset,
    /// How long a task stays held after this process has died
    #[arg(long, value_name = "N", default_value = "60")]
    lease_seconds: LeaseSeconds,
}

impl Run for Mcp {
    async fn run(self, options: &ConnectionOptions, _: Output) -> anyhow::Result<ExitCode> {
        let context = Context::from_environment()?;
        let client = match context {
            Some(_) => options.connect()?.client,
            None => self.agents_client(options).await?,
        };
        let principal = client.call(GetPrincipal {}).await?;
        ensure!(
            principal.role == Role::Agent,
            "the bridge acts only as an agent, and this token is no agent's"
        );
        let bridge = Arc::new(Bridge::new(client, self.lease_seconds));
        let stdio =
            Stdio::new(bridge.application(), principal).toolset(self.toolset).without(LIVENESS);
        let stdio = match context {
            Some(context) => under_runner(stdio, context.fence),
            None => on_its_own(stdio, Arc::clone(&bridge)),
        };
        let mut signals = StopSignals::new()?;
        let served = tokio::select! {
            served = stdio.serve() => served.map(|()| ExitCode::SUCCESS),
            code = signals.next() => Ok(code.into()),
        };
        bridge.close().await;
        Ok(served?)
    }
}

fn on_its_own(stdio: Stdio, bridge: Arc<Bridge>) -> Stdio {
    stdio.instructions(include_str!("on_its_own.txt")).supply_session(move |_| {
        let bridge = Arc::clone(&bridge);
        async move { bridge.session().await }
    })
}

fn under_runner(stdio: Stdio, fence: Fence) -> Stdio {
    let session_id = fence.session_id.clone();
    stdio
        .instructions(include_str!("under_runner.txt"))
        .without(THE_RUNNERS)
        .supply_session(move |_| std::future::ready(Ok(session_id.clone())))
        .supply_fence(move |_| std::future::ready(Ok(fence.clone())))
}

impl Mcp {
    /// The agent that was named, else the one whose token was given, else the default one. An
    /// operator's credential serves only to make that agent.
    async fn agents_client(&self, options: &ConnectionOptions) -> anyhow::Result<Client> {
        let is_agent = async |client: &Client| {
            client.call(GetPrincipal {}).await.map(|principal| principal.role == Role::Agent)
        };
        if self.agent.is_none() && std::env::var_os("MINDRAIL_TOKEN").is_some() {
            let given = options.connect()?.client;
            if is_agent(&given).await? {
                return Ok(given);
            }
        }
        let name = self.agent.clone().unwrap_or(Name::from_static("mcp"));
        let agent = HostAgent::named(name.clone(), options)?;
        let Some(kept) = agent.client()? else {
            let enrolled = agent.enrol(&options.connect()?, &Capabilities::default()).await;
            return enrolled.with_context(|| format!("cannot make the agent {name}"));
        };
        match is_agent(&kept).await {
            // To make a new token here would undo whatever revoked the old one.
            Err(error) if error.code() == Some(ErrorCode::Unauthenticated) => bail!(
                "the token of the agent {name} no longer works; for a new one, run `mindrail \
                 connect HOST --agent {name}`"
            ),
            checked => Ok(checked.map(|_| kept)?),
        }
    }
}
