//! `mindrail token`.

use std::{
    process::ExitCode,
    time::{Duration, SystemTime},
};

use mindrail_protocol::*;

use crate::{
    connection::{Connection, ConnectionOptions},
    invocation::Run,
    lookup,
    output::{self, Output, words},
    tokens,
};

/// The arguments of `mindrail token`.
#[derive(Debug, clap::Args)]
pub struct Tokens {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Make a token and show it, once
    #[command(alias = "create")]
    Add(Add),
    /// List the tokens that you may administer
    List,
    /// Make a token stop working, for good
    Revoke {
        /// Its id, such as token-3
        token: TokenId,
    },
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
struct Add {
    /// A name for people; by default the subject's
    name: Option<Title>,
    /// For this agent, by id or name
    #[arg(long, group = "subject")]
    agent: Option<String>,
    /// For a person, who may also decide permissions
    #[arg(long, group = "subject", value_name = "ID")]
    human: Option<Id>,
    /// For a program that directs work
    #[arg(long, group = "subject", value_name = "ID")]
    system: Option<Id>,
    /// How long it works, such as 12h or 30d; by default until it is revoked
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
}

impl Run for Tokens {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let connection = connection.connect()?;
        match self.verb {
            Verb::Add(add) => add.run(&connection, out).await?,
            Verb::List => {
                let tokens = connection.client.all(ListTokens::default()).await?;
                out.list(&tokens, "tokens", ["ID", "NAME", "SUBJECT", "STATUS"], |it| {
                    [it.id.to_string(), it.name.to_string(), it.subject.to_string(), status(it)]
                })?;
            }
            Verb::Revoke { token } => {
                let token = connection.client.call(RevokeToken { token_id: token }).await?;
                out.print(&token, |screen| screen.line(format!("{} is revoked", token.id)))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Add {
    async fn run(self, connection: &Connection, out: Output) -> anyhow::Result<()> {
        let client = &connection.client;
        let subject = match (self.human, self.system) {
            (Some(id), _) => Actor { kind: ActorType::Human, id },
            (_, Some(id)) => Actor { kind: ActorType::System, id },
            (None, None) => {
                let agent = lookup::agent(client, &self.agent.unwrap_or_default()).await?;
                Actor { kind: ActorType::Agent, id: agent.id.to_id() }
            }
        };
        if subject.kind != ActorType::Agent {
            connection.confirm(&format!("make a token for {subject}"), |screen| {
                screen.line(match subject.kind {
                    ActorType::Human => "Its holder can direct all work and approve any request.",
                    _ => "Its holder can direct all work.",
                });
            })?;
        }
        let name = self.name.unwrap_or_else(|| Title::clipped(subject.id.as_str()));
        let expires_at = self.expires_in.map(|lifetime| Time::from(SystemTime::now()) + lifetime);
        let (record, secret) = tokens::issue(client, name, subject, expires_at).await?;
        if !out.is_json {
            output::note(format!("Added {}. It is shown only this once:", record.id));
        }
        let data = serde_json::json!({ "record": record, "token": secret.expose() });
        out.print(&data, |screen| screen.line(secret.expose()))
    }
}

fn status(token: &Token) -> String {
    match (token.revoked_at, token.expires_at) {
        (Some(_), _) => "revoked".into(),
        (None, Some(end)) if end <= SystemTime::now().into() => "expired".into(),
        (None, Some(end)) => format!("until {}", words::instant(end)),
        (None, None) => "active".into(),
    }
}
