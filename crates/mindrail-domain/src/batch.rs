//! Runs commands, one after another, towards one commit.

use std::time::Duration;

use mindrail_protocol::*;

use crate::{
    Cache, ChangeSet, Fault, Order, Signals, StoreError, Subject, View, Wait,
    fault::no_workspace,
    rules::{self, Context, Turn, lapses, liveness, receipts::Receipts, tokens},
    state::*,
};

/// How long things last. Each deadline is stored when it is set, so a change is not retroactive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lifetimes {
    /// How long a session may be silent.
    pub session_timeout: Duration,
    /// How long a command can be retried.
    pub receipt_retention: Duration,
}

/// A command's answer, which may be given once the batch has been committed.
#[derive(Debug)]
pub struct Answer {
    /// The result or the refusal.
    pub outcome: Result<Payload, ProtocolError>,
    /// Whether it comes from a receipt.
    pub replayed: bool,
    /// Present if a later run could give a better answer.
    pub wait: Option<Wait>,
}

impl From<ProtocolError> for Answer {
    fn from(error: ProtocolError) -> Self {
        Self { outcome: Err(error), replayed: false, wait: None }
    }
}

/// The commands of one workspace in one transaction. Each sees the changes of those before it.
pub struct Batch<'a> {
    set: WorkingSet<'a>,
    lifetimes: Lifetimes,
    random: &'a mut dyn FnMut() -> u64,
    receipts: Receipts,
    lapsed_leases: u64,
}

impl<'a> Batch<'a> {
    /// Starts on the workspace that has `head`.
    pub fn open(
        view: &'a mut dyn View,
        cache: &'a mut Cache,
        head: String,
        lifetimes: Lifetimes,
        random: &'a mut dyn FnMut() -> u64,
    ) -> Result<Self, StoreError> {
        Ok(Self::new(WorkingSet::open(view, cache, head)?, lifetimes, random))
    }

    /// Starts on a workspace that is not stored yet. The first order to run must be the
    /// `CreateWorkspace` that `workspace` came from.
    pub fn found(
        view: &'a mut dyn View,
        cache: &'a mut Cache,
        workspace: Workspace,
        lifetimes: Lifetimes,
        random: &'a mut dyn FnMut() -> u64,
    ) -> Self {
        Self::new(WorkingSet::found(view, cache, workspace), lifetimes, random)
    }

    fn new(set: WorkingSet<'a>, lifetimes: Lifetimes, random: &'a mut dyn FnMut() -> u64) -> Self {
        Self { set, lifetimes, random, receipts: Receipts::default(), lapsed_leases: 0 }
    }

    /// Reads in a few calls what `orders` would otherwise read one by one.
    pub fn prefetch<'o>(
        &mut self,
        orders: impl Iterator<Item = &'o Order> + Clone,
    ) -> Result<(), StoreError> {
        let ids = orders.clone().filter_map(|order| order.request.command_id.as_ref());
        self.receipts.look_up(&mut self.set, ids)?;
        let calls = orders.clone().map(Order::call);
        let fences = calls.clone().filter_map(Call::fence);
        self.warm::<Token>(orders.filter_map(|order| order.principal.token_id.as_ref()))?;
        self.warm::<StoredSession>(calls.filter_map(Call::session_id))?;
        self.warm::<StoredTask>(fences.clone().map(|fence| &fence.task_id))?;
        self.warm::<StoredLease>(fences.map(|fence| &fence.lease_id))
    }

    fn warm<'o, T: Identified>(
        &mut self,
        ids: impl Iterator<Item = &'o T::Id>,
    ) -> Result<(), StoreError> {
        self.set.warm::<T>(&ids.map(number_of).collect::<Vec<_>>())
    }

    /// Records every lapse that is due at `clock`.
    pub fn record_lapses(&mut self, clock: Time) -> Result<(), StoreError> {
        self.set.revert();
        self.set.advance(clock);
        let context = Context::of_runtime(self.lifetimes);
        self.lapsed_leases += lapses::record(&mut Turn::new(&mut self.set, self.random, context))?;
        self.set.settle();
        Ok(())
    }

    /// Runs one command. If it fails or panics, the batch can go on without it.
    pub fn run(&mut self, order: &Order, clock: Time) -> Result<Answer, StoreError> {
        self.record_lapses(clock)?;
        let context = Context::of_order(order, self.lifetimes);
        let mut turn = Turn::new(&mut self.set, self.random, context);
        let answer = answer(&mut turn, &mut self.receipts, order)?;
        self.set.settle();
        Ok(answer)
    }

    /// The sequence of the latest audit event.
    pub fn sequence(&mut self) -> u64 {
        self.set.revert();
        self.set.head.counters.events
    }

    /// What the events after `sequence`, or the first many of them, mean for waiters.
    pub fn signals_after(&mut self, sequence: u64) -> Result<Signals, StoreError> {
        self.set.revert();
        crate::wait::signals_after(&mut self.set, sequence)
    }

    /// Whether nobody has claimed a task yet.
    pub fn is_claimable(&mut self, task: &TaskId) -> Result<bool, StoreError> {
        self.set.revert();
        Ok(self.set.by_id::<StoredTask>(task)?.is_some_and(|task| task.is_claimable()))
    }

    /// How many leases have lapsed in this batch.
    pub fn lapsed_leases(&self) -> u64 {
        self.lapsed_leases
    }

    /// Prunes some old receipts and ends the batch. Returns what the store must apply, if
    /// anything, and when the workspace next needs a batch even if no command comes.
    ///
    /// `stamp` must be random, even where ids are seeded: caches tell commits apart by it.
    pub fn finish(mut self, stamp: u64) -> Result<(Option<ChangeSet>, Option<Time>), StoreError> {
        self.set.revert();
        self.receipts.finish(&mut self.set)?;
        let lapse = lapses::next_deadline(&mut self.set)?.map(|deadline| deadline.at);
        let due = lapse.into_iter().chain(self.set.head.counters.prune_at).min();
        Ok((self.set.finish(stamp)?, due))
    }
}

fn answer(
    turn: &mut Turn<'_, '_>,
    receipts: &mut Receipts,
    order: &Order,
) -> Result<Answer, StoreError> {
    let now = turn.now();
    if let Err(error) = refusal_or(tokens::check(turn.set, &order.principal, now))? {
        return Ok(error.into());
    }
    let conflict = match refusal_or(receipts.replay(turn.set, order))? {
        Ok(Some(outcome)) => return Ok(Answer { outcome, replayed: true, wait: None }),
        other => other.err(),
    };

    // Signs of life count even when the command is refused.
    liveness::see_session(turn, order.call())?;
    if let Some(conflict) = conflict {
        return Ok(conflict.into());
    }
    turn.set.settle();
    let outcome = refusal_or(rules::apply(turn, order.call()))?;
    match outcome {
        Ok(_) => turn.store_events(),
        Err(_) => turn.set.revert(),
    }
    liveness::extend_fenced(turn, order.call())?;

    let mut wait = turn.wait.take();
    match &mut wait {
        Some(wait) => wait.subjects.extend(order.principal.token_id.iter().map(Subject::of)),
        None => receipts.keep(order, &outcome, now + turn.lifetimes.receipt_retention),
    }
    Ok(Answer { outcome, replayed: false, wait })
}

fn refusal_or<T>(result: Result<T, Fault>) -> Result<Result<T, ProtocolError>, StoreError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Refused(error)) => Ok(Err(error)),
        Err(Fault::Store(error)) => Err(error),
    }
}

impl Order {
    /// For a workspace that does not exist: the one that this order creates, or else its refusal.
    pub fn founding(&self, now: Time) -> Result<Workspace, ProtocolError> {
        match self.call() {
            Call::Command(Command::CreateWorkspace(input)) => Ok(Workspace {
                id: self.workspace_id().clone(),
                name: input.name.clone(),
                status: WorkspaceStatus::Active,
                created_at: now,
                updated_at: now,
                revision: Revision::MIN,
            }),
            _ => Err(no_workspace(self.workspace_id())),
        }
    }
}
