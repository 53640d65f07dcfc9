//! The bound on body bytes in flight.

use std::collections::HashMap;

use mindrail_protocol::WorkspaceId;
use parking_lot::Mutex;

use crate::{Cause, Rejection};

/// A body this small costs less than its connection's buffers. Not counting it keeps claims and
/// checkpoints going during a flood of large ones, and keeps them off the lock.
const UNCOUNTED: usize = 4096;

pub(crate) struct Budget {
    capacity: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_workspace: HashMap<WorkspaceId, usize>,
}

impl Budget {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, held: Mutex::default() }
    }

    /// An empty share, for one request.
    pub(crate) fn share(&self, workspace: WorkspaceId) -> Share<'_> {
        Share { budget: self, workspace, bytes: 0 }
    }
}

/// One request's part of the budget, given back when dropped.
pub(crate) struct Share<'a> {
    budget: &'a Budget,
    workspace: WorkspaceId,
    bytes: usize,
}

impl Share<'_> {
    /// Grows to `bytes` in all. A workspace may hold only as much as stays free, so the first to
    /// flood gets half, the second a quarter, and there is always room for another.
    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Rejection> {
        if bytes <= UNCOUNTED.max(self.bytes) {
            return Ok(());
        }
        let more = bytes - self.bytes;
        let mut held = self.budget.held.lock();
        let own = held.by_workspace.get(&self.workspace).unwrap_or(&0) + more;
        let is_alone = held.total == self.bytes;
        if !is_alone && own > self.budget.capacity.saturating_sub(held.total + more) {
            return Err(Cause::Overload.because(
                "The server is busy with other large requests. Send the same request again \
                 shortly.",
            ));
        }
        held.total += more;
        held.by_workspace.insert(self.workspace.clone(), own);
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if self.bytes == 0 {
            return;
        }
        let mut held = self.budget.held.lock();
        held.total -= self.bytes;
        if let Some((workspace, own)) = held.by_workspace.remove_entry(&self.workspace)
            && own > self.bytes
        {
            held.by_workspace.insert(workspace, own - self.bytes);
        }
    }
}
