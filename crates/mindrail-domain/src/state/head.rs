//! The counters of a workspace, which every commit rewrites.

use mindrail_protocol::{TaskCounts, Time, Workspace};
use serde::{Deserialize, Serialize};

use super::{ALL_GOALS, WorkingSet};
use crate::StoreError;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Head {
    pub(crate) workspace: Workspace,
    /// Random and new with each commit, so that an equal head means an unchanged workspace.
    pub(crate) stamp: u64,
    /// The latest time that a commit used. The workspace's clock never falls below it.
    pub(crate) clock: Time,
    pub(crate) counters: Counters,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Counters {
    pub(crate) agents: u64,
    pub(crate) checkpoints: u64,
    pub(crate) events: u64,
    pub(crate) goals: u64,
    pub(crate) leases: u64,
    pub(crate) receipts: u64,
    pub(crate) requests: u64,
    pub(crate) sessions: u64,
    pub(crate) tasks: u64,
    pub(crate) tokens: u64,
    /// Receipts up to this number are gone.
    pub(crate) pruned_receipts: u64,
    /// When to look for old receipts again; never, while there are none.
    pub(crate) prune_at: Option<Time>,
    pub(crate) tally: Tally,
}

/// Running totals of a goal or a workspace, so that no summary has to count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) tasks: TaskCounts,
    pub(crate) leases: u64,
    pub(crate) requests: u64,
}

/// Takes the next number from a counter.
pub(crate) fn next(counter: &mut u64) -> u64 {
    *counter += 1;
    *counter
}

impl WorkingSet<'_> {
    /// The totals of a goal, or of [`ALL_GOALS`].
    pub(crate) fn tally_of(&mut self, scope: u64) -> Result<Tally, StoreError> {
        match scope {
            ALL_GOALS => Ok(self.head.counters.tally),
            goal => Ok(*self.linked::<Tally>(goal)?),
        }
    }
}
