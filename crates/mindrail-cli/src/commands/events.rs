//! `mindrail events`.

use std::process::{ExitCode, Stdio};

use anyhow::Context;
use mindrail_protocol::*;
use tokio::io::AsyncWriteExt;

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output, words},
    requests::through_outages,
};

/// The arguments of `mindrail events`.
#[derive(Debug, clap::Args)]
pub struct Events {
    /// Wait for new events, from now on unless --after is given
    #[arg(long, short)]
    follow: bool,
    /// Only events of this type, such as permission.requested or 'task.*'; repeat for more
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<NameGlob>,
    /// Only events about this task
    #[arg(long)]
    task: Option<String>,
    /// Only events after this sequence number
    #[arg(long, value_name = "SEQUENCE")]
    after: Option<Count>,
    /// Run this shell command for each event, with the event as JSON on its standard input
    #[arg(long, value_name = "CMD")]
    exec: Option<String>,
}

impl Run for Events {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        let now = Count::clamped(client.call(GetWorkspaceSummary::default()).await?.last_sequence);
        let mut query = ListAuditEvents { limit: PageLimit::MAX, ..ListAuditEvents::default() };
        if let Some(task) = &self.task {
            query.task_id = Some(lookup::task(client, task).await?.id);
        }
        query.after_sequence = self.after.unwrap_or(if self.follow { now } else { Count::MIN });
        if self.follow {
            query.wait_seconds = WaitSeconds::MAX;
            output::note(format!("Following the events after number {}.", query.after_sequence));
        }

        let mut code = ExitCode::SUCCESS;
        loop {
            let page = if self.follow {
                through_outages(client, async |client| client.call(query.clone()).await).await?
            } else {
                client.call(query.clone()).await?
            };
            for event in page.items.iter().filter(|event| self.wants(event)) {
                match &self.exec {
                    Some(command) if !notify(command, event).await? => code = ExitCode::FAILURE,
                    Some(_) => {}
                    None => out.print(event, |screen| screen.line(describe(event)))?,
                }
            }
            if let Some(last) = page.items.last() {
                query.after_sequence = Count::clamped(last.sequence);
            }
            // Stopping at `now` ends the listing even if events come faster than they are read.
            if !self.follow && (page.next_cursor.is_none() || query.after_sequence >= now) {
                return Ok(code);
            }
        }
    }
}

impl Events {
    fn wants(&self, event: &AuditEvent) -> bool {
        let matches = |glob: &NameGlob| {
            wildmatch::WildMatch::new(glob.as_str()).matches(event.event_type.as_str())
        };
        self.types.is_empty() || self.types.iter().any(matches)
    }
}

fn describe(event: &AuditEvent) -> String {
    let AuditEvent { sequence, event_type, actor, subject, task_id, .. } = event;
    // The long ids of leases and checkpoints say less than their task does.
    let about = match task_id {
        Some(task) if subject.kind != RequestId::KIND => task.as_str(),
        _ => subject.id.as_str(),
    };
    let time = words::instant(event.created_at);
    format!("{sequence:<4} {time} {event_type:<20} {:<8} {about}", actor.id)
}

/// Hands an event to `command`, and says whether that succeeded.
async fn notify(command: &str, event: &AuditEvent) -> anyhow::Result<bool> {
    let mut shell = tokio::process::Command::new("sh");
    let child = shell.args(["-c", command]).stdin(Stdio::piped()).spawn();
    let mut child = child.context("cannot start sh for --exec")?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command need not read its input.
        let _ = stdin.write_all(output::json_line(event)?.as_bytes()).await;
    }
    let status = child.wait().await?;
    if !status.success() {
        output::note(format!("--exec failed for event {} ({status})", event.sequence));
    }
    Ok(status.success())
}
