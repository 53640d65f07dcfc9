//! One workspace's part of a transaction: its commands, then the waiters that they can answer.
//!
//! A waiter runs again inside the transaction that frees its task. So no change can slip in
//! between its last look and its parking, and it has its answer after one sync and not two.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use mindrail_application::internal_error;
use mindrail_domain::{Answer, Batch, Cache, Connection, Lifetimes, StoreError};
use mindrail_protocol::{Operation, ProtocolError, Task, Time, WorkspaceId};

use crate::{
    Clock,
    job::{Job, JobId},
    quota::Quota,
    refusals,
    waiters::Waiters,
};

/// What a workspace keeps between batches.
pub(crate) struct Lane {
    pub(crate) workspace: WorkspaceId,
    cache: Cache,
    waiters: Waiters,
    /// The waiters have heard of every event up to this sequence.
    heard: u64,
    /// Since when another server has kept it out of its workspace.
    pub(crate) locked_out_since: Option<std::time::Instant>,
}

/// What a lane borrows from its writer.
pub(crate) struct Tools<'a> {
    pub(crate) clock: &'a dyn Clock,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) waiter_quota: &'a Quota,
    pub(crate) random: &'a mut dyn FnMut() -> u64,
}

/// A lane's work in one transaction. No job in here is answered before that has ended.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) queued: VecDeque<Box<Job>>,
    pub(crate) answered: Vec<(Box<Job>, Answer)>,
    pub(crate) commands: usize,
    pub(crate) lapsed_leases: u64,
    pub(crate) has_new_events: bool,
    /// When, by this server's clock, the lane needs its next sweep.
    pub(crate) sweep_at: Option<Time>,
}

impl Lane {
    pub(crate) fn new(workspace: WorkspaceId) -> Self {
        Self {
            workspace,
            cache: Cache::default(),
            waiters: Waiters::default(),
            heard: 0,
            locked_out_since: None,
        }
    }

    pub(crate) fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub(crate) fn drop_cache(&mut self) {
        self.cache = Cache::default();
    }

    pub(crate) fn drop_waiter(&mut self, id: JobId) {
        self.waiters.remove(id);
    }

    pub(crate) fn refuse_waiters(&mut self, error: &ProtocolError) {
        self.waiters.remove_all().for_each(|job| job.refuse(error.clone()));
    }

    /// Runs `work` inside the connection's transaction, and applies what it changed.
    pub(crate) fn run(
        &mut self,
        connection: &mut dyn Connection,
        tools: &mut Tools<'_>,
        work: &mut Work,
    ) -> Result<(), StoreError> {
        let founds = |job: &Job| job.order.call().operation() == Operation::CreateWorkspace;
        let head = connection.enter(&self.workspace, work.queued.iter().any(|job| founds(job)))?;
        self.locked_out_since = None;
        let time = Timepiece::new(tools.clock, connection.now());
        let (cache, lifetimes) = (&mut self.cache, tools.lifetimes);
        let batch = match head {
            Some(head) => Batch::open(connection, cache, head, lifetimes, tools.random)?,
            None => loop {
                let Some(job) = work.queued.pop_front() else { return Ok(()) };
                match job.order.founding(time.of_store()) {
                    Ok(workspace) => {
                        work.queued.push_front(job);
                        break Batch::found(connection, cache, workspace, lifetimes, tools.random);
                    }
                    Err(error) => work.answered.push((job, error.into())),
                }
            },
        };

        let (waiters, heard) = (&mut self.waiters, &mut self.heard);
        let mut round = Round { batch, waiters, heard, time, quota: tools.waiter_quota, work };
        round.run()?;
        let (changes, due) = round.batch.finish(fastrand::u64(..))?;
        let due = due.map(|due| time.on_this_server(due));
        work.sweep_at = due.into_iter().chain(self.waiters.next_deadline()).min();
        changes.map_or(Ok(()), |changes| connection.apply(changes))
    }
}

/// The time for rules, which is the database's if it has one, and this server's for waits.
#[derive(Clone, Copy)]
struct Timepiece<'a> {
    clock: &'a dyn Clock,
    /// The database's time, and when it was read.
    store: Option<(Time, std::time::Instant)>,
}

impl<'a> Timepiece<'a> {
    fn new(clock: &'a dyn Clock, store: Option<Time>) -> Self {
        Self { clock, store: store.map(|time| (time, std::time::Instant::now())) }
    }

    fn of_store(self) -> Time {
        self.store.map_or_else(|| self.clock.now(), |(time, read)| time + read.elapsed())
    }

    fn on_this_server(self, due: Time) -> Time {
        match self.store {
            Some(_) => self.clock.now() + due.since(self.of_store()),
            None => due,
        }
    }
}

struct Round<'a, 'batch> {
    batch: Batch<'batch>,
    waiters: &'a mut Waiters,
    heard: &'a mut u64,
    time: Timepiece<'a>,
    quota: &'a Quota,
    work: &'a mut Work,
}

impl Round<'_, '_> {
    fn run(&mut self) -> Result<(), StoreError> {
        let sequence = self.batch.sequence();
        self.batch.prefetch(self.work.queued.iter().map(|job| &job.order))?;
        self.batch.record_lapses(self.time.of_store())?;
        // Before each command, so that a newcomer cannot take a task ahead of those who waited.
        self.wake_waiters()?;
        while let Some(job) = self.work.queued.pop_front() {
            self.run_job(job)?;
            self.wake_waiters()?;
        }
        for id in self.waiters.out_of_time(self.time.clock.now()) {
            self.wake(id)?;
        }
        self.wake_waiters()?;
        self.work.has_new_events = self.batch.sequence() > sequence;
        self.work.lapsed_leases = self.batch.lapsed_leases();
        Ok(())
    }

    /// Runs a command, and either notes its answer or parks it.
    fn run_job(&mut self, mut job: Box<Job>) -> Result<(), StoreError> {
        if job.is_moot() {
            self.work.answered.push((job, refusals::cancelled().into()));
            return Ok(());
        }
        self.work.commands += 1;
        let now = self.time.of_store();
        let mut answer = match catch_unwind(AssertUnwindSafe(|| self.batch.run(&job.order, now))) {
            Ok(Ok(answer)) => answer,
            Ok(Err(error @ StoreError::Corrupt(_))) => refusals::of_store(&error).into(),
            Ok(Err(error)) => {
                self.work.queued.push_front(job);
                return Err(error);
            }
            Err(_) => internal_error("a rule panicked").into(),
        };

        if let (Some(since), Some(wait)) = (job.waiting_since, answer.wait.take()) {
            let asked = Duration::from_secs(job.order.call().wait_seconds().get());
            let now = self.time.clock.now();
            // The clock may have been set back since the call came.
            let until = since.min(now) + asked.min(wait.longest);
            if until > now {
                job.permit = job.permit.or_else(|| self.quota.try_take(job.order.workspace_id()));
                if job.permit.is_some() {
                    self.waiters.park(job, wait, until);
                    return Ok(());
                }
                answer = refusals::too_many_waiters().into();
            }
        }
        self.work.answered.push((job, answer));
        Ok(())
    }

    fn wake(&mut self, id: JobId) -> Result<(), StoreError> {
        self.waiters.remove(id).map_or(Ok(()), |job| self.run_job(job))
    }

    /// Runs the waiters that the events since they last heard may have an answer for.
    fn wake_waiters(&mut self) -> Result<(), StoreError> {
        while !self.waiters.is_empty() && *self.heard < self.batch.sequence() {
            let signals = self.batch.signals_after(*self.heard)?;
            *self.heard = signals.sequence;
            for id in self.waiters.watching(signals.subjects) {
                self.wake(id)?;
            }
            signals.claimable.iter().try_for_each(|task| self.offer(task))?;
        }
        *self.heard = self.batch.sequence();
        Ok(())
    }

    /// Wakes the waiters that could take `task`, one at a time, until one has.
    fn offer(&mut self, task: &Task) -> Result<(), StoreError> {
        let mut first = 0;
        while let Some(id) = self.waiters.next_wanting(task, first)
            && self.batch.is_claimable(&task.id)?
        {
            self.wake(id)?;
            first = id + 1;
        }
        Ok(())
    }
}
