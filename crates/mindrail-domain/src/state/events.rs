//! The audit trail as it is stored.

use std::sync::Arc;

use mindrail_protocol::*;
use serde::{Deserialize, Serialize};

use super::*;
use crate::{StoreError, Table};

/// The most events in one row. Finding an event means trying this many numbers.
pub(crate) const RUN_LENGTH: u64 = 4;

/// Consecutive events of one command about one task, stored under the first one's sequence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EventRun {
    #[serde(with = "Millis")]
    pub(crate) at: Time,
    pub(crate) actor: Actor,
    pub(crate) correlation: Id,
    pub(crate) causation: Option<Id>,
    pub(crate) task: Option<u64>,
    pub(crate) events: Vec<Event>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub(crate) kind: Name,
    pub(crate) subject: (Name, Id),
    pub(crate) status: Option<(Name, Name)>,
}

impl Stored for EventRun {
    const TABLE: Table = Table::Events;
    const ENCODING: Encoding = Encoding::Packed;

    fn entries(&self, number: u64, entries: &mut Entries) {
        entries.extend(self.task.map(|task| ListKey::events_of(task).entry(number)));
    }
}

impl Event {
    pub(crate) fn new<I: RecordId>(kind: &'static str, subject: &I) -> Self {
        Self::about(kind, I::KIND, subject.to_id())
    }

    pub(crate) fn about(kind: &'static str, subject: Name, id: Id) -> Self {
        Self { kind: Name::from_static(kind), subject: (subject, id), status: None }
    }

    /// The same event with a transition, if the status changed.
    pub(crate) fn moving(self, from: &'static str, to: &'static str) -> Self {
        let status = (from != to).then(|| (Name::from_static(from), Name::from_static(to)));
        Self { status, ..self }
    }
}

impl EventRun {
    /// The events of a run that is stored under `first`.
    pub(crate) fn expand(&self, first: u64, workspace: &WorkspaceId) -> Vec<AuditEvent> {
        let expand = |(sequence, event): (u64, &Event)| AuditEvent {
            id: EventId::numbered([sequence]),
            workspace_id: workspace.clone(),
            sequence,
            event_type: event.kind.clone(),
            actor: self.actor.clone(),
            subject: Resource {
                kind: event.subject.0.clone(),
                id: Text::clipped(event.subject.1.as_str()),
            },
            task_id: self.task.map(|task| TaskId::numbered([task])),
            correlation_id: self.correlation.clone(),
            causation_id: self.causation.clone(),
            transition: event.status.clone().map(|(from, to)| Transition { from, to }),
            created_at: self.at,
        };
        (first..).zip(&self.events).map(expand).collect()
    }
}

impl WorkingSet<'_> {
    /// The runs that start after `after` and no later than `last`, with their first sequences.
    pub(crate) fn event_runs(
        &mut self,
        after: u64,
        last: u64,
    ) -> Result<Vec<(u64, Arc<EventRun>)>, StoreError> {
        let mut runs = Vec::new();
        let mut first = after + 1;
        // A batch's own runs are at hand, and each says where the next begins.
        while first <= last
            && let Some(run) = self.cached::<EventRun>(first)
        {
            let length = run.events.len().max(1) as u64;
            runs.push((first, run));
            first += length;
        }
        let rest: Vec<u64> = (first..=last).collect();
        self.prefetch::<EventRun>(&rest)?;
        runs.extend(rest.into_iter().filter_map(|first| Some((first, self.cached(first)?))));
        Ok(runs)
    }
}
