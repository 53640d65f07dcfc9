//! The commands with which a runner's child reports on its task.

use std::{process::ExitCode, time::Duration};

use anyhow::Context as _;
use mindrail_client::Client;
use mindrail_protocol::*;
use mindrail_runner::{Context, await_decision, note_heard};

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output},
};

fn held_task(options: &ConnectionOptions) -> anyhow::Result<(Client, Fence)> {
    let context = Context::from_environment()?.context(
        "MINDRAIL_CONTEXT is not set; this works only inside a command that `mindrail work` started",
    )?;
    Ok((options.connect()?.client, context.fence))
}

/// The arguments of `mindrail checkpoint`.
#[derive(Debug, clap::Args)]
pub struct SaveProgress {
    /// What is done and what is next
    #[arg(allow_hyphen_values = true)]
    text: Summary,
    /// How much of the task is done, from 0 to 100
    #[arg(long, value_name = "N")]
    percent: Option<Percent>,
}

impl Run for SaveProgress {
    async fn run(self, options: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let (client, fence) = held_task(options)?;
        let record = RecordCheckpoint {
            kind: ProgressKind::Progress,
            summary: self.text,
            evidence: EvidenceList::default(),
            progress_percent: self.percent,
        };
        let checkpoint = client.call(fence.with(record)).await?;
        out.print(&checkpoint, |screen| screen.line(format!("Saved for {}.", fence.task_id)))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The arguments of `mindrail block`.
#[derive(Debug, clap::Args)]
pub struct Block {
    /// What you need from a person
    #[arg(allow_hyphen_values = true)]
    text: Summary,
}

impl Run for Block {
    async fn run(self, options: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let (client, fence) = held_task(options)?;
        let code = Name::from_static("agent.blocked");
        let block = BlockTask {
            reason: Reason { code, summary: Text::clipped(self.text.as_str()) },
            summary: Some(self.text),
            evidence: EvidenceList::default(),
            expected_task_revision: None,
        };
        let blocked = client.call(fence.with(block)).await?;
        out.print(&blocked, |screen| {
            screen.line(format!("Blocked {} until a person resumes it. Exit now.", fence.task_id));
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The arguments of `mindrail permission`.
#[derive(Debug, clap::Args)]
pub struct Permission {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Ask for a permission and wait; the exit code is 0 only if it is allowed
    Request {
        /// A dotted name, such as repository.push
        name: Name,
        /// What you would act on
        #[arg(long, value_name = "TYPE:ID", value_parser = lookup::resource)]
        resource: Option<Resource>,
        /// Why you need it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Text<2000>,
    },
}

impl Run for Permission {
    async fn run(self, options: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let (client, fence) = held_task(options)?;
        let Verb::Request { name, resource, why } = self.verb;
        let ask = RequestPermission { permission: name, justification: why, resource };
        let DecidedRequest { request, decision } = client.call(fence.with(ask)).await?;
        note_heard(&decision);
        if decision.outcome == Outcome::HumanRequired {
            output::note(format!("Waiting for a human to decide {}.", request.id));
        }
        // If the server stays away for the whole lease, the runner ends this process.
        let patient = client.with_patience(Duration::MAX);
        let decision = await_decision(&patient, &fence, &request.id).await?;
        note_heard(&decision);
        let answer = DecidedRequest { request, decision };
        let PermissionDecision { outcome, reason, reason_code, .. } = &answer.decision;
        out.print(&answer, |screen| {
            let why = reason.as_ref().map_or(reason_code.as_str(), Text::as_str);
            screen.line(format!("{outcome}: {why}"));
        })?;
        Ok(if *outcome == Outcome::Allow { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
