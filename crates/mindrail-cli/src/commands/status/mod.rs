//! `mindrail status`.

mod draw;
mod overview;
mod stuck;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use mindrail_client::Client;
use mindrail_protocol::{Count, ListAuditEvents, PageLimit, WaitSeconds};
use overview::Overview;

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    output::{self, Output},
    requests::through_outages,
};

/// However busy the workspace is, the screen is not drawn more often than this.
const SHORTEST_FRAME: Duration = Duration::from_millis(500);
/// However quiet it is, the ages on the screen are not older than this.
const LONGEST_FRAME_SECONDS: u64 = 5;

/// The arguments of `mindrail status`.
#[derive(Debug, clap::Args)]
pub struct Status {
    /// Keep the screen up to date until interrupted
    #[arg(long, short)]
    watch: bool,
}

impl Run for Status {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        let overview = Overview::load(client).await?;
        if self.watch {
            return watch(client, overview, out).await;
        }
        out.print(&overview, |screen| overview.draw(screen))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Redraws a terminal in place; anywhere else, prints the status again after each change.
async fn watch(client: &Client, mut overview: Overview, out: Output) -> anyhow::Result<ExitCode> {
    let is_live = io::stdout().is_terminal() && !out.is_json;
    let mut shown = None;
    loop {
        let sequence = overview.summary.last_sequence;
        let frame = out.render(&overview, |screen| overview.draw(screen))?;
        if is_live {
            output::write(in_place(&frame))?;
        } else if shown != Some(sequence) {
            output::write(frame)?;
        }
        shown = Some(sequence);

        tokio::time::sleep(SHORTEST_FRAME).await;
        let next_event = ListAuditEvents {
            after_sequence: Count::clamped(sequence),
            wait_seconds: WaitSeconds::clamped(LONGEST_FRAME_SECONDS),
            limit: PageLimit::MIN,
            ..ListAuditEvents::default()
        };
        let reload = async |client: &Client| {
            client.call(next_event.clone()).await?;
            Overview::load(client).await
        };
        overview = through_outages(client, reload).await?;
    }
}

/// As much of `frame` as fits, written over the one before it without a flicker.
fn in_place(frame: &str) -> String {
    const HOME: &str = "\x1b[H";
    const CLEAR_LINE: &str = "\x1b[2K";
    const CLEAR_BELOW: &str = "\x1b[J";
    let height = terminal_size::terminal_size().map_or(24, |(_, height)| usize::from(height.0));
    let mut lines: Vec<&str> = frame.lines().collect();
    if lines.len() >= height {
        lines.truncate(height.saturating_sub(2));
        lines.push("… `mindrail status` shows the rest");
    }
    let lines: String = lines.iter().map(|line| format!("{CLEAR_LINE}{line}\n")).collect();
    format!("{HOME}{lines}{CLEAR_BELOW}")
}
