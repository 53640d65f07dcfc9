//! `mindrail policy`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use mindrail_protocol::*;

use super::arguments::read_document;
use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output, Screen, words},
};

/// The arguments of `mindrail policy`.
#[derive(Debug, clap::Args)]
pub struct Policies {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Replace the workspace's policy with a file's
    Apply {
        /// A TOML or JSON file, or - for standard input
        file: PathBuf,
    },
    /// Print the policy in force, as a file that can be applied
    Show,
    /// Say how a request would be answered, without making one
    Test {
        /// The permission, such as repository.push
        permission: Name,
        /// What it would act on
        #[arg(long, value_name = "TYPE:ID", value_parser = lookup::resource)]
        resource: Option<Resource>,
        /// Test this file in place of the policy in force; needs no server
        #[arg(long)]
        file: Option<PathBuf>,
    },
}

impl Run for Policies {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        match self.verb {
            Verb::Apply { file } => {
                let wanted = read(&file)?;
                let connection = connection.connect()?;
                connection.confirm("replace the policy", |screen| draw(&wanted, screen))?;
                let Policy { default_outcome, rules, .. } = wanted;
                let policy = connection.client.call(SetPolicy { default_outcome, rules }).await?;
                let rules = words::count(policy.rules.len(), "rule");
                let done = format!("The policy has {rules}; its default is {default_outcome}");
                out.print(&policy, |screen| screen.line(done))?;
            }
            Verb::Show => {
                let policy = connection.connect()?.client.call(GetPolicy {}).await?;
                out.print(&policy, |screen| draw(&policy, screen))?;
            }
            Verb::Test { permission, resource, file } => {
                let policy = match file {
                    Some(file) => read(&file)?,
                    None => connection.connect()?.client.call(GetPolicy {}).await?,
                };
                test(&policy, &permission, resource.as_ref(), out)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read(file: &Path) -> anyhow::Result<Policy> {
    let SetPolicy { default_outcome, rules } = mindrail_plan::parse_policy(&read_document(file)?)?;
    Ok(mindrail_policy::seal(default_outcome, rules))
}

fn test(
    policy: &Policy,
    permission: &Name,
    resource: Option<&Resource>,
    out: Output,
) -> anyhow::Result<()> {
    let ruling = mindrail_policy::evaluate(policy, permission, resource);
    let (outcome, code) = (ruling.outcome, &ruling.reason_code);
    let mut data = serde_json::json!({ "outcome": outcome, "reasonCode": code });
    let mut source = "the default".to_owned();
    if let Some(position) = ruling.rule {
        data["rule"] = serde_json::to_value(policy.rules.get(position))?;
        source = format!("rule {}", position + 1);
    }
    out.print(&data, |screen| screen.line(format!("{outcome}, by {source} ({code})")))
}

/// The policy as TOML.
fn draw(policy: &Policy, screen: &mut Screen) {
    screen.line(format!("default_outcome = \"{}\"", policy.default_outcome));
    for rule in policy.rules.iter() {
        screen.heading("[[rule]]");
        let fields = [
            ("permission", Some(rule.permission.as_str())),
            ("resource_type", rule.resource_type.as_ref().map(Name::as_str)),
            ("resource_id", rule.resource_id.as_ref().map(Text::as_str)),
            ("outcome", Some(rule.outcome.as_str())),
            ("reason_code", rule.reason_code.as_ref().map(Name::as_str)),
        ];
        for (name, value) in fields {
            if let Some(value) = value {
                screen.line(format!("{name} = {}", output::toml_string(value)));
            }
        }
    }
}
