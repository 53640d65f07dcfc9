//! What a rule is given: the state, the time, who acts, and a place for its events.

use mindrail_protocol::*;

use crate::{Lifetimes, Order, StoreError, Wait, state::*};

static RUNTIME: Principal = Principal {
    actor: Actor::RUNTIME,
    role: Role::System,
    workspace_id: WorkspaceId::DEFAULT,
    token_id: None,
};

/// On whose behalf a turn is taken.
pub(crate) struct Context<'a> {
    principal: &'a Principal,
    correlation: Option<Id>,
    causation: Option<Id>,
    lifetimes: Lifetimes,
}

impl<'a> Context<'a> {
    pub(crate) fn of_order(order: &'a Order, lifetimes: Lifetimes) -> Self {
        let Request { command_id, correlation_id, causation_id, .. } = &order.request;
        let correlation = correlation_id.as_ref().or(command_id.as_ref()).cloned();
        Self {
            principal: &order.principal,
            correlation,
            causation: causation_id.clone(),
            lifetimes,
        }
    }

    pub(crate) fn of_runtime(lifetimes: Lifetimes) -> Self {
        Self { principal: &RUNTIME, correlation: None, causation: None, lifetimes }
    }
}

pub(crate) struct Turn<'a, 'set> {
    pub(crate) set: &'a mut WorkingSet<'set>,
    pub(crate) principal: &'a Principal,
    pub(crate) lifetimes: Lifetimes,
    /// Set by a rule whose answer is only for the time being, and so gets no receipt.
    pub(crate) wait: Option<Wait>,
    random: &'a mut dyn FnMut() -> u64,
    correlation: Option<Id>,
    causation: Option<Id>,
    runs: Vec<EventRun>,
}

impl<'a, 'set> Turn<'a, 'set> {
    pub(crate) fn new(
        set: &'a mut WorkingSet<'set>,
        random: &'a mut dyn FnMut() -> u64,
        context: Context<'a>,
    ) -> Self {
        let Context { principal, correlation, causation, lifetimes } = context;
        let (wait, runs) = (None, Vec::new());
        Self { set, principal, lifetimes, wait, random, correlation, causation, runs }
    }

    pub(crate) fn now(&self) -> Time {
        self.set.head.clock
    }

    pub(crate) fn counters(&mut self) -> &mut Counters {
        &mut self.set.head.counters
    }

    /// The random part of an id. It guards against slips and restored backups, and is no secret.
    pub(crate) fn salt(&mut self) -> u64 {
        (self.random)() % 1_000_000_000_000
    }

    /// Adds an event by this turn's actor, about a task if one is given.
    pub(crate) fn emit(&mut self, task: Option<u64>, event: Event) {
        self.emit_as(&self.principal.actor, task, event);
    }

    pub(crate) fn emit_as(&mut self, actor: &Actor, task: Option<u64>, event: Event) {
        if let Some(run) = self.runs.last_mut()
            && (run.task, &run.actor) == (task, actor)
            && (run.events.len() as u64) < RUN_LENGTH
        {
            return run.events.push(event);
        }
        let minted = || EventId::numbered([self.set.head.counters.events + 1]).to_id();
        let correlation = self.correlation.get_or_insert_with(minted).clone();
        let (at, actor, causation) = (self.now(), actor.clone(), self.causation.clone());
        self.runs.push(EventRun { at, actor, correlation, causation, task, events: vec![event] });
    }

    /// Gives the events so far their sequences.
    pub(crate) fn store_events(&mut self) {
        for run in std::mem::take(&mut self.runs) {
            let first = self.counters().events + 1;
            self.counters().events += run.events.len() as u64;
            self.set.insert(first, run);
        }
    }

    /// Changes the totals of a goal and of the workspace alike.
    pub(crate) fn tally(
        &mut self,
        goal: u64,
        change: impl Fn(&mut Tally),
    ) -> Result<(), StoreError> {
        change(&mut self.counters().tally);
        self.set.edit(goal, change)
    }
}
