//! Where messages queue by workspace, and writers pick them up in turn.

use std::collections::VecDeque;

use foldhash::HashMap;
use mindrail_protocol::{ProtocolError, WorkspaceId};
use parking_lot::{Condvar, Mutex};

use crate::{
    job::{BATCH_WEIGHT, Message},
    lane::Lane,
    refusals,
};

/// How many workspaces keep their caches between batches.
const MAX_CACHES: usize = 32;

pub(crate) struct Desk {
    state: Mutex<State>,
    has_work: Condvar,
    max_queued: usize,
}

#[derive(Default)]
struct State {
    slots: HashMap<WorkspaceId, Slot>,
    /// The workspaces that have messages and no writer, longest waiting first.
    ready: VecDeque<WorkspaceId>,
    /// The workspaces that have a cache, least recently served first.
    cached: VecDeque<WorkspaceId>,
    is_closed: bool,
}

struct Slot {
    inbox: VecDeque<Message>,
    /// Absent while a writer has it, which keeps a workspace's commands in one order.
    lane: Option<Box<Lane>>,
}

/// A workspace's turn with a writer.
pub(crate) struct Shift {
    pub(crate) lane: Box<Lane>,
    pub(crate) messages: Vec<Message>,
}

impl Desk {
    pub(crate) fn new(max_queued: usize) -> Self {
        Self { state: Mutex::default(), has_work: Condvar::new(), max_queued }
    }

    pub(crate) fn post(&self, to: &WorkspaceId, message: Message) -> Result<(), ProtocolError> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(refusals::shutting_down());
        }
        let is_full = |slot: &Slot| slot.inbox.len() >= self.max_queued;
        if matches!(message, Message::Run(_)) && state.slots.get(to).is_some_and(is_full) {
            return Err(refusals::queue_full());
        }
        if state.push(to, message) {
            self.has_work.notify_one();
        }
        Ok(())
    }

    /// Has the waiters of a workspace, or of all, look at what another server has done.
    pub(crate) fn stir(&self, workspace: Option<&WorkspaceId>) {
        let mut state = self.state.lock();
        // A lane that is with a writer may be gaining its first waiter just now.
        let may_wait = |slot: &Slot| slot.lane.as_ref().is_none_or(|lane| lane.has_waiters());
        let is_stirred = |id: &&WorkspaceId| {
            state.slots.get(*id).is_some_and(|slot| slot.inbox.is_empty() && may_wait(slot))
        };
        let stirred: Vec<WorkspaceId> = match workspace {
            Some(id) => [id].into_iter().filter(is_stirred).cloned().collect(),
            None => state.slots.keys().filter(is_stirred).cloned().collect(),
        };
        for id in stirred {
            if !state.is_closed && state.push(&id, Message::Sweep(None)) {
                self.has_work.notify_one();
            }
        }
    }

    /// Whatever is queued for up to `most` workspaces, as soon as there is anything. Nothing means
    /// that the desk is closed and this writer can go.
    pub(crate) fn take(&self, most: usize) -> Vec<Shift> {
        let mut state = self.state.lock();
        while state.ready.is_empty() && !state.is_closed {
            self.has_work.wait(&mut state);
        }
        let (mut shifts, mut total) = (Vec::new(), 0);
        while shifts.len() < most
            && total < 2 * BATCH_WEIGHT
            && let Some(id) = state.ready.pop_front()
        {
            let Some(slot) = state.slots.get_mut(&id) else { continue };
            let Some(lane) = slot.lane.take() else { continue };
            let (mut messages, mut weight) = (Vec::with_capacity(slot.inbox.len().min(64)), 0);
            while weight < BATCH_WEIGHT
                && let Some(message) = slot.inbox.pop_front()
            {
                weight += message.weight();
                messages.push(message);
            }
            total += weight;
            shifts.push(Shift { lane, messages });
        }
        if !state.ready.is_empty() {
            self.has_work.notify_one();
        }
        shifts
    }

    /// Returns messages that a shift could not run, ahead of those that have come since.
    pub(crate) fn put_first(
        &self,
        to: &WorkspaceId,
        messages: impl DoubleEndedIterator<Item = Message>,
    ) {
        if let Some(slot) = self.state.lock().slots.get_mut(to) {
            messages.rev().for_each(|message| slot.inbox.push_front(message));
        }
    }

    /// Takes a lane back after its shift.
    pub(crate) fn put_back(&self, mut lane: Box<Lane>) {
        let mut state = self.state.lock();
        if state.is_closed {
            lane.refuse_waiters(&refusals::shutting_down());
        }
        let id = lane.workspace.clone();
        let Some(slot) = state.slots.get_mut(&id) else { return };
        slot.lane = Some(lane);
        if !slot.inbox.is_empty() {
            state.ready.push_back(id.clone());
        }
        state.cached.retain(|other| *other != id);
        state.cached.push_back(id);
        if state.cached.len() > MAX_CACHES
            && let Some(coldest) = state.cached.pop_front()
        {
            state.forget(&coldest);
        }
    }

    /// Refuses new messages and answers the waiters. What is queued still runs.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        for lane in state.slots.values_mut().filter_map(|slot| slot.lane.as_mut()) {
            lane.refuse_waiters(&refusals::shutting_down());
        }
        self.has_work.notify_all();
    }
}

impl State {
    /// Queues a message, and says whether that made its workspace ready.
    fn push(&mut self, to: &WorkspaceId, message: Message) -> bool {
        let new = || Slot { inbox: VecDeque::new(), lane: Some(Box::new(Lane::new(to.clone()))) };
        let slot = self.slots.entry(to.clone()).or_insert_with(new);
        let is_newly_ready = slot.inbox.is_empty() && slot.lane.is_some();
        slot.inbox.push_back(message);
        if is_newly_ready {
            self.ready.push_back(to.clone());
        }
        is_newly_ready
    }

    /// Drops a workspace's cache, and its whole slot if nothing else is in it.
    fn forget(&mut self, id: &WorkspaceId) {
        let Some(Slot { inbox, lane: Some(lane) }) = self.slots.get_mut(id) else { return };
        lane.drop_cache();
        if inbox.is_empty() && !lane.has_waiters() {
            self.slots.remove(id);
        }
    }
}
