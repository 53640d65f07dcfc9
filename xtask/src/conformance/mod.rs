//! `cargo xtask conformance`: outside clients against a real server.

mod caller;
mod clients;
mod deployment;
mod fleet;
mod inspection;
mod ledger;
mod plan;
mod report;
mod scenarios;
mod script;
mod sdk;
mod suite;
mod support;
mod worker;

use std::{path::PathBuf, process::Stdio};

use anyhow::{Context, Result};
use mindrail_client::ServerUrl;
use mindrail_testkit::ServerProcess;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::program::{self, Profile, Program};
use clients::Clients;
use deployment::Deployment;
use report::Report;

/// The origin that our own server is told to allow.
const ORIGIN: &str = "https://app.example";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("token").args(["admin_token", "agent_token"])))]
pub(crate) struct Options {
    /// Check this deployment, with any path prefix, and start no server
    #[arg(long, requires = "token")]
    url: Option<ServerUrl>,
    /// With --url: work in a new scratch workspace, made with this admin credential
    #[arg(long, env = "CONFORMANCE_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    admin_token: Option<String>,
    /// With --url: work in the workspace of this agent's token
    #[arg(long, env = "CONFORMANCE_AGENT_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    agent_token: Option<String>,
    /// With --agent-token: a human's token for the same workspace
    #[arg(long, env = "CONFORMANCE_HUMAN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    human_token: Option<String>,
    /// With --url: an origin that the deployment allows, to check CORS too
    #[arg(long, requires = "url", value_name = "ORIGIN")]
    allowed_origin: Option<String>,
    /// Run only the checks whose name holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    #[command(flatten)]
    program: Program,
    /// Use this build of the embedding example, and build none
    #[arg(long, conflicts_with = "url", value_name = "FILE")]
    embedding: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(options: &Options) -> Result<()> {
    let clients = Clients::install(options.program.path(Profile::Debug)?)?;
    // Our own server lacks nothing, so there a check that cannot run has failed.
    let mut report = Report::new(options.only.clone(), options.url.is_some());
    match &options.url {
        Some(url) => {
            let deployment = given_deployment(url, options).await?;
            black_box(&mut report, &clients, &deployment, options.allowed_origin.as_deref()).await;
        }
        None => {
            let embedding = match &options.embedding {
                Some(given) => given.clone(),
                None => program::build("--example", "embedded", Profile::Debug)?,
            };
            own_server(&mut report, &clients).await?;
            embedding_example(&mut report, &clients, embedding).await?;
        }
    }
    report.finish()
}

async fn given_deployment(url: &ServerUrl, options: &Options) -> Result<Deployment> {
    match (&options.admin_token, &options.agent_token) {
        (Some(admin), _) => Deployment::scratch(url.as_str(), admin).await,
        (None, agent) => {
            let agent = agent.as_deref().context("--url needs --admin-token or --agent-token")?;
            Deployment::with_tokens(url.as_str(), agent, options.human_token.as_deref()).await
        }
    }
}

async fn own_server(report: &mut Report, clients: &Clients) -> Result<()> {
    report.check("four agents work a plan through a SIGKILL", fleet::run(clients)).await;

    let server = ServerProcess::builder(&clients.program).args(["--allowed-origin", ORIGIN]);
    let server = server.start().context("starting the server")?;
    let deployment = Deployment::scratch(server.url(), server.admin_token()).await?;
    black_box(report, clients, &deployment, Some(ORIGIN)).await;
    Ok(())
}

/// The checks that need nothing but a URL and tokens.
async fn black_box(report: &mut Report, clients: &Clients, at: &Deployment, origin: Option<&str>) {
    report.check("operations", async { support::verdict(at) }).await;
    for sdk in sdk::all() {
        report.check(format!("work loop: {sdk}"), fleet::one_agent(clients, at, sdk)).await;
    }
    scenarios::check_all(report, clients, at).await;
    report.check("verb matrix", inspection::verbs(at, origin)).await;
    report.check("event stream: one GET", inspection::event_stream(clients, at)).await;
    inspection::check_schemas(report, clients, at).await;
    suite::check_all(report, clients, at).await;
}

async fn embedding_example(report: &mut Report, clients: &Clients, file: PathBuf) -> Result<()> {
    let mut command = tokio::process::Command::new(&file);
    let host = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut host = host.with_context(|| format!("starting {}", file.display()))?;
    let mut lines = BufReader::new(host.stdout.take().context("no output")?).lines();
    let mut setting = async |name: &str| {
        let line = lines.next_line().await?.unwrap_or_default();
        let value = line.strip_prefix(name).and_then(|rest| rest.strip_prefix('='));
        value.map(str::to_owned).with_context(|| format!("the example did not print {name}"))
    };
    let (url, token) = (setting("MINDRAIL_URL").await?, setting("MINDRAIL_TOKEN").await?);
    let at = Deployment::with_tokens(&url, &token, None).await?;
    report.check("embedding: verb matrix", inspection::verbs(&at, None)).await;
    report.check("embedding: event stream: one GET", inspection::event_stream(clients, &at)).await;
    Ok(())
}
