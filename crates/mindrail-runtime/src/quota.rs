//! A bound for each workspace, so that one's flood leaves the others their share.

use std::sync::Arc;

use foldhash::HashMap;
use mindrail_protocol::WorkspaceId;
use parking_lot::Mutex;

type Taken = Arc<Mutex<HashMap<WorkspaceId, usize>>>;

pub(crate) struct Quota {
    each: usize,
    taken: Taken,
}

/// One unit of a workspace's quota, given back when dropped.
pub(crate) struct Permit {
    workspace: WorkspaceId,
    taken: Taken,
}

impl Quota {
    pub(crate) fn new(each: usize) -> Self {
        Self { each, taken: Taken::default() }
    }

    pub(crate) fn try_take(&self, workspace: &WorkspaceId) -> Option<Permit> {
        let mut taken = self.taken.lock();
        let count = taken.get(workspace).copied().unwrap_or(0);
        (count < self.each).then(|| {
            taken.insert(workspace.clone(), count + 1);
            Permit { workspace: workspace.clone(), taken: self.taken.clone() }
        })
    }

    pub(crate) fn total(&self) -> usize {
        self.taken.lock().values().sum()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        match taken.get_mut(&self.workspace) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(taken.remove(&self.workspace)),
        }
    }
}
