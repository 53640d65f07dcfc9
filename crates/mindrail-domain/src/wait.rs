//! What a command that has no answer yet waits for, and what the audit trail says has happened.

use std::time::Duration;

use mindrail_protocol::*;

use crate::{StoreError, state::*};

/// A record whose change may end a wait.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject(Id);

impl Subject {
    pub(crate) fn of(id: &impl RecordId) -> Self {
        Self(id.to_id())
    }
}

/// The tasks that a waiting claim would take.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Demand {
    pub(crate) goal: Option<GoalId>,
    pub(crate) capabilities: Capabilities,
}

impl Demand {
    /// Whether `task` is one of them.
    pub fn fits(&self, task: &Task) -> bool {
        self.goal.as_ref().is_none_or(|goal| *goal == task.goal_id)
            && task.required_capabilities.iter().all(|need| self.capabilities.contains(need))
    }
}

/// When to run a command again in the hope of a better answer.
#[derive(Debug, Clone)]
pub struct Wait {
    /// After a change of any of these.
    pub subjects: Vec<Subject>,
    /// When such a task can be claimed.
    pub demand: Option<Demand>,
    /// The wait lasts no longer than this, so that the caller's lease outlives it.
    pub longest: Duration,
}

impl Wait {
    pub(crate) fn through(session: &Session, subjects: impl IntoIterator<Item = Subject>) -> Self {
        Self {
            subjects: subjects.into_iter().chain([Subject::of(&session.id)]).collect(),
            demand: None,
            longest: Duration::from_secs(session.lease_seconds.get()) / 2,
        }
    }
}

/// What a stretch of the audit trail means for waiters.
///
/// The trail has no gaps, so it serves alike for this batch's changes and another server's.
#[derive(Debug, Default)]
pub struct Signals {
    /// The records that changed.
    pub subjects: Vec<Subject>,
    /// The tasks among them that can be claimed.
    pub claimable: Vec<Task>,
    /// The sequence of the last event that was read.
    pub sequence: u64,
}

/// A long stretch is read in steps, to bound the memory that it takes.
const EVENTS_AT_ONCE: u64 = 20_000;

pub(crate) fn signals_after(set: &mut WorkingSet<'_>, after: u64) -> Result<Signals, StoreError> {
    let sequence = set.head.counters.events.min(after + EVENTS_AT_ONCE);
    let (mut subjects, mut tasks, mut leases) = (Vec::new(), Vec::new(), Vec::new());
    for (_, run) in set.event_runs(after, sequence)? {
        tasks.extend(run.task);
        for Event { kind, subject: (_, id), .. } in &run.events {
            subjects.push(Subject(id.clone()));
            if kind.as_str() == "lease.granted" {
                leases.push(number_of(&LeaseId::from(id.clone())));
            }
        }
    }
    // A session that was granted a lease through another call has an answer for its waiting one.
    let leases = set.all_linked::<StoredLease>(&leases)?;
    subjects.extend(leases.iter().map(|stored| Subject::of(&stored.lease.session_id)));
    tasks.sort_unstable();
    tasks.dedup();
    let tasks = set.all_linked::<StoredTask>(&tasks)?;
    let claimable = tasks.iter().filter(|it| it.is_claimable()).map(|it| it.task.clone()).collect();
    Ok(Signals { subjects, claimable, sequence })
}
