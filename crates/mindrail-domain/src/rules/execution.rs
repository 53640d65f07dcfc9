//! What the holder of a task reports, and the ways in which it lets go.

use mindrail_protocol::*;

use super::{Turn, dependencies, leases, leases::Held, revision::Revised, tasks};
use crate::{fault::*, state::*};

struct Report<'a> {
    kind: CheckpointKind,
    summary: Summary,
    evidence: &'a EvidenceList,
    percent: Option<Percent>,
}

impl<'a> Report<'a> {
    fn new(kind: CheckpointKind, summary: &Summary, evidence: &'a EvidenceList) -> Self {
        Self { kind, summary: summary.clone(), evidence, percent: None }
    }

    /// Stages the checkpoint. The caller saves the task.
    fn write(self, turn: &mut Turn<'_, '_>, held: &mut Held) -> Checkpoint {
        let number = next(&mut turn.counters().checkpoints);
        let Fence { task_id, session_id, lease_id, fencing_token } = held.lease.lease.fence();
        let checkpoint = Checkpoint {
            id: CheckpointId::numbered([number]),
            workspace_id: turn.set.workspace_id(),
            task_id,
            session_id,
            lease_id,
            fencing_token,
            kind: self.kind,
            summary: self.summary,
            evidence: self.evidence.clone(),
            progress_percent: self.percent,
            created_at: turn.now(),
        };
        turn.set.insert(number, checkpoint.clone());
        turn.emit(Some(held.task.number()), Event::new("checkpoint.recorded", &checkpoint.id));
        held.task.checkpoint = Some(number);
        checkpoint
    }

    /// Writes the checkpoint, releases the lease, and has `settle` save the task.
    fn let_go(
        self,
        turn: &mut Turn<'_, '_>,
        mut held: Held,
        settle: impl FnOnce(&mut Turn<'_, '_>, StoredTask) -> Result<Task, crate::StoreError>,
    ) -> Result<ReleasedTask> {
        let checkpoint = self.write(turn, &mut held);
        let lease = leases::end(turn, &mut held.task, &held.lease, LeaseStatus::Released, None)?;
        Ok(ReleasedTask { task: settle(turn, held.task)?, lease, checkpoint })
    }
}

pub(super) fn record_checkpoint(
    turn: &mut Turn<'_, '_>,
    Fenced { fence, input }: &Fenced<RecordCheckpoint>,
) -> Result<Checkpoint> {
    let mut held = leases::check_fence(turn, fence)?;
    let kind = match input.kind {
        ProgressKind::Progress => CheckpointKind::Progress,
        ProgressKind::Handoff => CheckpointKind::Handoff,
    };
    let report = Report::new(kind, &input.summary, &input.evidence);
    let checkpoint = Report { percent: input.progress_percent, ..report }.write(turn, &mut held);
    turn.set.update(held.task.number(), held.task)?;
    Ok(checkpoint)
}

pub(super) fn complete(
    turn: &mut Turn<'_, '_>,
    Fenced { fence, input }: &Fenced<CompleteTask>,
) -> Result<ReleasedTask> {
    let held = leases::check_fence(turn, fence)?;
    held.task.task.check_revision(input.expected_task_revision)?;
    Report::new(CheckpointKind::Result, &input.summary, &input.evidence).let_go(
        turn,
        held,
        |turn, task| tasks::succeed(turn, task, "task.completed"),
    )
}

pub(super) fn fail(turn: &mut Turn<'_, '_>, call: &Fenced<FailTask>) -> Result<ReleasedTask> {
    let FailTask { reason, summary, evidence, expected_task_revision } = &call.input;
    let report = Report::new(CheckpointKind::Result, &or_reason(summary, reason), evidence);
    let ending = (TaskStatus::Failed, "task.failed");
    stop(turn, &call.fence, *expected_task_revision, report, reason, ending)
}

pub(super) fn block(turn: &mut Turn<'_, '_>, call: &Fenced<BlockTask>) -> Result<ReleasedTask> {
    let BlockTask { reason, summary, evidence, expected_task_revision } = &call.input;
    let report = Report::new(CheckpointKind::Blocked, &or_reason(summary, reason), evidence);
    let ending = (TaskStatus::Blocked, "task.blocked");
    stop(turn, &call.fence, *expected_task_revision, report, reason, ending)
}

fn or_reason(summary: &Option<Summary>, reason: &Reason) -> Summary {
    summary.clone().unwrap_or_else(|| reason.summary.clone().widen())
}

fn stop(
    turn: &mut Turn<'_, '_>,
    fence: &Fence,
    revision: Option<Revision>,
    report: Report<'_>,
    reason: &Reason,
    (status, event): (TaskStatus, &'static str),
) -> Result<ReleasedTask> {
    let mut held = leases::check_fence(turn, fence)?;
    let task = &mut held.task.task;
    task.check_revision(revision)?;
    (task.status, task.status_reason) = (status, Some(reason.clone()));
    report.let_go(turn, held, |turn, task| tasks::save(turn, task, event))
}

pub(super) fn defer(
    turn: &mut Turn<'_, '_>,
    Fenced { fence, input }: &Fenced<DeferTask>,
) -> Result<ReleasedTask> {
    let added = dependencies::named(turn, &input.dependency_task_ids)?;
    let mut held = leases::check_fence(turn, fence)?;
    dependencies::change(turn, &mut held.task, (&added, "dependencyTaskIds"), &[])?;
    (held.task.task.status, held.task.attempts) = (held.task.queued_status(), 0);
    Report::new(CheckpointKind::Handoff, &input.summary, &input.evidence).let_go(
        turn,
        held,
        |turn, task| tasks::save(turn, task, "task.deferred"),
    )
}
