//! When an attempt may start: the slots, and the pause when everything fails.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

/// How many different tasks must fail in a row before the fault is taken to lie elsewhere.
const STREAK: u32 = 3;
/// For this many pauses (nearly four hours by default) a failing command costs a task
/// no attempt. There is a limit, so that a run whose last tasks are all hopeless still ends.
const EXCUSED_PAUSES: u32 = 12;
const MOST_DOUBLINGS: u32 = 6;

pub(crate) struct Pace {
    slots: usize,
    backoff: Duration,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    running: usize,
    waiting: usize,
    /// Those of the waiting whose task has not been tried yet.
    untried: usize,
    successes: u64,
    /// How many tasks have failed for the first time since the last success.
    streak: u32,
    /// How many pauses there have been since the last success.
    pauses: u32,
    paused_until: Option<Instant>,
}

impl State {
    fn is_outage(&self) -> bool {
        self.streak >= STREAK
    }
}

/// What the pace knows of one task: how many others had succeeded when it first failed.
#[derive(Default)]
pub(crate) struct Standing(Option<u64>);

/// What follows from a failure.
#[derive(Default)]
pub(crate) struct Judgement {
    /// Whether the failure may well be an outage's, and not the task's.
    pub(crate) is_excusable: bool,
    /// The pause that it begins.
    pub(crate) pause: Option<Duration>,
}

impl Pace {
    pub(crate) fn new(slots: usize, backoff: Duration) -> Self {
        Self { slots, backoff, state: watch::Sender::default() }
    }

    /// The wait after a task's own `failures`.
    pub(crate) fn backoff(&self, failures: u32) -> Duration {
        self.backoff.saturating_mul(1 << failures.saturating_sub(1).min(MOST_DOUBLINGS))
    }

    /// Waits until another task is worth claiming. In an outage one is kept in hand, because a
    /// task that has not failed yet is the best test of whether the outage is real.
    pub(crate) async fn room(&self) {
        let has_room = |state: &State| match state.is_outage() {
            true => state.running + state.untried == 0,
            false => state.running + state.waiting < self.slots,
        };
        let _ = self.state.subscribe().wait_for(has_room).await;
    }

    /// Joins the queue for a slot.
    pub(crate) fn ticket(&self, is_untried: bool) -> Ticket {
        self.state.send_modify(|state| {
            state.waiting += 1;
            state.untried += usize::from(is_untried);
        });
        Ticket { state: self.state.clone(), is_untried }
    }

    /// Waits for a slot. In an outage, attempts go one at a time with a pause before each.
    pub(crate) async fn admit(&self, ticket: Ticket) -> Slot {
        let mut changes = self.state.subscribe();
        loop {
            let (mut resume, mut is_probe) = (None, false);
            let is_admitted = self.state.send_if_modified(|state| {
                resume = state.paused_until.filter(|until| *until > Instant::now());
                is_probe = state.is_outage();
                let is_turn = match is_probe {
                    true => state.running == 0 && (ticket.is_untried || state.untried == 0),
                    false => state.running < self.slots,
                };
                state.running += usize::from(is_turn && resume.is_none());
                is_turn && resume.is_none()
            });
            if is_admitted {
                return Slot { state: self.state.clone(), is_probe };
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep_until(resume.unwrap_or_else(Instant::now)), if resume.is_some() => {}
            }
        }
    }

    pub(crate) fn succeeded(&self, _slot: Slot) {
        self.state.send_modify(|state| {
            state.successes += 1;
            (state.streak, state.pauses, state.paused_until) = (0, 0, None);
        });
    }

    pub(crate) fn failed(&self, slot: Slot, standing: &mut Standing) -> Judgement {
        let mut judgement = Judgement::default();
        self.state.send_modify(|state| {
            let was_outage = state.is_outage();
            state.streak += u32::from(standing.0.is_none());
            // A task that failed before others succeeded has shown that the fault is its own.
            let is_own_fault = *standing.0.get_or_insert(state.successes) < state.successes;
            // Attempts that were under way when the outage began do not lengthen the pause.
            if state.is_outage() && (slot.is_probe || !was_outage) {
                state.pauses += 1;
                let pause = self.backoff(state.pauses).saturating_mul(STREAK);
                state.paused_until = Instant::now().checked_add(pause);
                judgement.pause = Some(pause);
            }
            judgement.is_excusable =
                state.is_outage() && !is_own_fault && state.pauses <= EXCUSED_PAUSES;
        });
        judgement
    }
}

/// A place in the queue for a slot.
pub(crate) struct Ticket {
    state: watch::Sender<State>,
    is_untried: bool,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            state.waiting -= 1;
            state.untried -= usize::from(self.is_untried);
        });
    }
}

/// Leave to run one attempt.
pub(crate) struct Slot {
    state: watch::Sender<State>,
    is_probe: bool,
}

impl Slot {
    /// Frees the slot after a failure that has no bearing on the pace.
    pub(crate) fn pass(self) -> Judgement {
        Judgement::default()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.state.send_modify(|state| state.running -= 1);
    }
}
