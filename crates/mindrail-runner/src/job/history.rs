//! The runner's memory: checkpoints on the server, told apart by how they begin.

use std::collections::VecDeque;

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use super::outcome::{Failure, Success};

const LANDING: &str = "Ready to land.\n\n";
/// How many checkpoints a briefing repeats.
const RECENT: usize = 6;

/// What a task's checkpoints say.
#[derive(Default)]
pub(super) struct History {
    /// The attempts that have failed since it was last resumed, retried or deferred.
    pub(super) failures: u32,
    /// The latest checkpoints, oldest first.
    pub(super) recent: VecDeque<Checkpoint>,
}

impl History {
    pub(super) async fn read(client: &Client, lease: &Lease) -> Result<Self, ClientError> {
        // Tokens and `attempt` both rise by one with each lease, and only `attempt` starts again.
        let last_token_before = lease.fencing_token.get().saturating_sub(lease.attempt);
        let (task_id, limit) = (lease.task_id.clone(), PageLimit::MAX);
        let mut pages = client.pages(ListTaskCheckpoints { task_id, limit, cursor: None });
        let mut history = Self::default();
        while let Some(page) = pages.next().await? {
            for checkpoint in page {
                let is_next_failure = checkpoint.fencing_token.get() > last_token_before
                    && checkpoint.kind == CheckpointKind::Handoff
                    && checkpoint.summary.as_str().starts_with(&heading(history.failures + 1));
                history.failures += u32::from(is_next_failure);
                history.recent.push_back(checkpoint);
                if history.recent.len() > RECENT {
                    history.recent.pop_front();
                }
            }
        }
        Ok(history)
    }

    /// The result that a runner was about to land when it last touched the task.
    pub(super) fn landing(&self) -> Option<Success> {
        let latest = self.recent.back().filter(|it| it.kind == CheckpointKind::Progress)?;
        let summary = Text::clipped(latest.summary.as_str().strip_prefix(LANDING)?);
        Some(Success { summary, evidence: latest.evidence.to_vec() })
    }
}

fn heading(number: u32) -> String {
    format!("Attempt {number} failed: ")
}

/// The report of a failed attempt, which has a `number` if it counts.
pub(super) fn failed_attempt(number: Option<u32>, failure: &Failure) -> RecordCheckpoint {
    let heading = number.map_or("Not counted, since other tasks fail too: ".into(), heading);
    let summary = format!("{heading}{:.900}\n\n{}", failure.cause, failure.output.end);
    checkpoint(ProgressKind::Handoff, summary.trim_end(), &failure.output.logs)
}

/// The note from which another runner can complete the task, should this one die after landing it.
pub(super) fn about_to_land(success: &Success) -> RecordCheckpoint {
    checkpoint(ProgressKind::Progress, &format!("{LANDING}{}", success.summary), &success.evidence)
}

fn checkpoint(kind: ProgressKind, summary: &str, evidence: &[Evidence]) -> RecordCheckpoint {
    let evidence = EvidenceList::new(evidence.to_vec()).unwrap_or_default();
    RecordCheckpoint { kind, summary: Text::clipped(summary), evidence, progress_percent: None }
}
