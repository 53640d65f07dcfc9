//! The commit loop: take what is queued, run it in one transaction, sync, and only then reply.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use mindrail_domain::{Connection, Lifetimes, StoreError};
use mindrail_protocol::{Operation, ProtocolError};
use tokio::sync::oneshot;

use crate::{
    desk::Shift,
    job::Message,
    lane::{Lane, Tools, Work},
    refusals,
    runtime::Shared,
};

/// How soon a workspace whose transaction failed is swept again.
const SWEEP_RETRY: Duration = Duration::from_secs(1);
/// How long commands wait for another server to let go of their workspace.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Writer {
    pub(crate) shared: Arc<Shared>,
    pub(crate) connection: Box<dyn Connection>,
}

/// One workspace in the transaction.
struct Part {
    lane: Box<Lane>,
    work: Work,
    sweeps: Vec<oneshot::Sender<bool>>,
}

impl Part {
    fn new(Shift { mut lane, messages }: Shift) -> Self {
        let (mut work, mut sweeps) = (Work::default(), Vec::new());
        for message in messages {
            match message {
                Message::Run(job) => work.queued.push_back(job),
                Message::Leave(id) => lane.drop_waiter(id),
                Message::Sweep(reply) => sweeps.extend(reply),
            }
        }
        Self { lane, work, sweeps }
    }
}

impl Writer {
    /// Works until the desk is closed and empty.
    pub(crate) fn run(mut self) {
        let most = self.shared.store.capacity().workspaces_per_commit;
        loop {
            let mut parts: Vec<Part> =
                self.shared.desk.take(most).into_iter().map(Part::new).collect();
            if parts.is_empty() {
                return;
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| self.transact(&mut parts)));
            match outcome.unwrap_or_else(|_| Err(StoreError::Corrupt("the writer panicked".into())))
            {
                Ok(()) => self.succeed(parts),
                Err(StoreError::Busy) => {
                    self.connection.rollback();
                    parts.into_iter().for_each(|part| self.put_off(part));
                }
                Err(error) => {
                    self.connection.rollback();
                    self.fail(parts, &error);
                }
            }
        }
    }

    fn transact(&mut self, parts: &mut [Part]) -> Result<(), StoreError> {
        let Shared { clock, settings, waiter_quota, salts, .. } = &*self.shared;
        let mut tools = Tools {
            clock: &**clock,
            lifetimes: Lifetimes {
                session_timeout: settings.session_timeout,
                receipt_retention: settings.receipt_retention,
            },
            waiter_quota,
            random: &mut || salts.lock().u64(..),
        };
        self.connection.begin()?;
        for Part { lane, work, .. } in parts {
            lane.run(&mut *self.connection, &mut tools, work)?;
        }
        self.connection.commit()
    }

    fn succeed(&self, parts: Vec<Part>) {
        let shared = &self.shared;
        if let Some(observer) = &shared.settings.observer {
            let works = parts.iter().map(|part| &part.work);
            let lapsed_leases = works.clone().map(|work| work.lapsed_leases).sum();
            observer.committed(works.map(|work| work.commands).sum(), lapsed_leases);
        }
        for Part { lane, work, sweeps } in parts {
            let revokes = |it| matches!(it, Operation::RevokeToken | Operation::DisableAgent);
            if work.answered.iter().any(|(job, _)| revokes(job.order.call().operation())) {
                shared.tokens.forget_all();
            }
            shared.timers.set(&lane.workspace, work.sweep_at);
            if work.has_new_events {
                shared.followers.announce(Some(&lane.workspace));
            }
            work.answered.into_iter().for_each(|(job, answer)| job.answer(answer));
            sweeps.into_iter().for_each(|reply| _ = reply.send(true));
            shared.desk.put_back(lane);
        }
    }

    /// Sends a locked workspace to the back of the line, so that it keeps no writer from the others.
    fn put_off(&self, mut part: Part) {
        let since = *part.lane.locked_out_since.get_or_insert_with(Instant::now);
        if since.elapsed() > LOCK_PATIENCE || self.shared.closing.is_cancelled() {
            return self.fail(vec![part], &StoreError::Busy);
        }
        let Part { lane, work, sweeps } = part;
        let sweeps = sweeps.into_iter().map(Some).chain([None]).map(Message::Sweep);
        let messages = work.queued.into_iter().map(Message::Run).chain(sweeps);
        self.shared.desk.put_first(&lane.workspace, messages);
        self.shared.desk.put_back(lane);
    }

    /// Nothing that ran can be trusted, not even a refusal: it may rest on a change that is lost.
    fn fail(&self, parts: Vec<Part>, error: &StoreError) {
        let shared = &self.shared;
        let logged = refusals::of_store(error);
        // One workspace's damage is only a passing failure for those that shared its transaction.
        let refusal: ProtocolError =
            if parts.len() == 1 { logged } else { refusals::store_failing() };
        // The commit may have happened after all.
        shared.tokens.forget_all();
        for Part { mut lane, work, sweeps } in parts {
            shared.timers.set(&lane.workspace, Some(shared.clock.now() + SWEEP_RETRY));
            shared.followers.announce(Some(&lane.workspace));
            let answered = work.answered.into_iter().map(|(job, _)| job);
            answered.chain(work.queued).for_each(|job| job.refuse(refusal.clone()));
            lane.refuse_waiters(&refusal);
            lane.drop_cache();
            lane.locked_out_since = None;
            sweeps.into_iter().for_each(|reply| _ = reply.send(false));
            shared.desk.put_back(lane);
        }
    }
}
