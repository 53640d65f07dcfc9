//! One task, from its claim until the runner lets go of it.

mod attempt;
mod briefing;
mod conclusion;
mod history;
mod landing;
mod outcome;

use std::{sync::Arc, time::Duration};

use mindrail_application::CancellationToken;
use mindrail_client::Client;
use mindrail_protocol::*;

use self::{
    history::History,
    outcome::{Failure, Fault, Halt, Success},
};
use crate::{
    Event, Step, await_decision,
    crew::Seat,
    git::{Commit, Lock},
    pace::{Slot, Standing, Ticket},
    runner::Runner,
};

/// Sees a claimed task through, and ends the session that claimed it.
pub(crate) async fn run(runner: Arc<Runner>, seat: Seat, briefing: Briefing, ticket: Ticket) {
    let holder = Holder {
        runner: &runner,
        seat: &seat,
        client: seat.member.client.with_patience(Duration::MAX),
        fence: briefing.lease.fence(),
        interrupt: runner.stop.child_token(),
        briefing,
    };
    holder.hold(ticket).await;
    seat.leave().await;
    runner.stop.run_until_cancelled(runner.survey()).await;
}

/// The holder of one lease. All of a task's attempts here run under it, so that neither a back-off
/// nor a wait for a human lets another slot take the task.
struct Holder<'a> {
    runner: &'a Runner,
    seat: &'a Seat,
    /// It never gives up by itself: `interrupt` ends its calls.
    client: Client,
    briefing: Briefing,
    fence: Fence,
    /// Fires when the lease is lost or the runner stops.
    interrupt: CancellationToken,
}

/// What a holder has learnt about its task.
struct Job {
    goal: Goal,
    /// The commits of its dependencies.
    needed: Vec<(TaskId, Commit)>,
    /// What humans answered while no child was running.
    decisions: Vec<DecidedRequest>,
    standing: Standing,
    _worktree_lock: Option<Lock>,
}

impl Holder<'_> {
    async fn hold(&self, ticket: Ticket) {
        let mut job = None;
        let mut lost = None;
        let outcome = {
            let keep_alive =
                self.client.keep_alive(&self.fence, self.runner.settings.lease_seconds);
            let work = async {
                // Only for the observer's totals.
                let _ = self.until_interrupted(self.runner.survey()).await?;
                self.work(job.insert(self.study().await?), ticket).await
            };
            tokio::pin!(work);
            tokio::select! {
                outcome = &mut work => outcome,
                cause = keep_alive => {
                    lost = Some(cause);
                    self.interrupt.cancel();
                    work.await
                }
            }
        };
        self.conclude(job.as_ref(), outcome, lost).await;
    }

    async fn study(&self) -> Result<Job, Halt> {
        let goal = match self.briefing.goal.clone() {
            Some(goal) => goal,
            None => self.call(GetGoal { goal_id: self.task().goal_id.clone() }).await?,
        };
        let (mut needed, mut lock) = (Vec::new(), None);
        if let Some(repository) = &self.runner.repository {
            needed = self.commits_of_dependencies().await?;
            lock = Some(self.until_interrupted(repository.lock_task(&goal, self.task())).await??);
        }
        let (decisions, standing) = Default::default();
        Ok(Job { goal, needed, decisions, standing, _worktree_lock: lock })
    }

    async fn commits_of_dependencies(&self) -> Result<Vec<(TaskId, Commit)>, Halt> {
        let mut commits = Vec::new();
        for id in self.task().dependency_task_ids.iter() {
            let evidence = match self.briefing.dependencies.iter().find(|it| it.id == *id) {
                Some(dependency) => Some(dependency.evidence.clone()),
                // The briefing had no room for it.
                None => {
                    let view = self.call(GetTaskExecutionView { task_id: id.clone() }).await?;
                    let result =
                        view.latest_checkpoint.filter(|it| it.kind == CheckpointKind::Result);
                    result.map(|it| it.evidence)
                }
            };
            commits.extend(evidence.and_then(|it| Commit::among(&it)).map(|it| (id.clone(), it)));
        }
        Ok(commits)
    }

    async fn work(&self, job: &mut Job, mut ticket: Ticket) -> Result<Success, Halt> {
        let pace = &self.runner.pace;
        loop {
            let history = History::read(&self.client, &self.briefing.lease);
            let history = self.until_interrupted(history).await??;
            if let Some(success) = self.landed_earlier(job, &history).await? {
                return Ok(success);
            }
            self.tell(Step::Queued);
            let slot = self.until_interrupted(pace.admit(ticket)).await?;
            match self.attempt(job, &history).await {
                Ok(success) => {
                    pace.succeeded(slot);
                    return Ok(success);
                }
                Err(Halt::Undecided(requests)) => {
                    drop(slot);
                    self.await_humans(job, requests).await?;
                }
                Err(Halt::Failed(failure)) => self.back_off(job, slot, &history, failure).await?,
                Err(halt) => return Err(halt),
            }
            ticket = pace.ticket(false);
        }
    }

    async fn await_humans(
        &self,
        job: &mut Job,
        requests: Vec<PermissionRequest>,
    ) -> Result<(), Halt> {
        for request in requests {
            self.tell(Step::AwaitingHuman(&request));
            let decision = await_decision(&self.client, &self.fence, &request.id);
            let decision = self.until_interrupted(decision).await??;
            job.decisions.push(DecidedRequest { request, decision });
        }
        Ok(())
    }

    /// Records a failed attempt and waits before the next. The last one is returned instead.
    async fn back_off(
        &self,
        job: &mut Job,
        slot: Slot,
        history: &History,
        failure: Failure,
    ) -> Result<(), Halt> {
        let pace = &self.runner.pace;
        let number = history.failures + 1;
        // A conflict says nothing about an outage, and waiting would only breed more of them.
        let (judgement, delay) = match failure.fault {
            Fault::Conflict => (slot.pass(), Duration::ZERO),
            _ => (pace.failed(slot, &mut job.standing), pace.backoff(number)),
        };
        if let Some(pause) = judgement.pause {
            self.runner.observer.observe(Event::Paused(pause));
        }
        let is_counted = !(judgement.is_excusable && failure.fault == Fault::Command);
        let report = history::failed_attempt(is_counted.then_some(number), &failure);
        if is_counted && number >= self.runner.settings.attempts.get() {
            return Err(Halt::Exhausted(failure, report.summary));
        }
        self.call(self.fence.with(report)).await?;
        let expected = delay.max(judgement.pause.unwrap_or_default());
        self.tell(Step::Retrying { cause: &failure.cause, log: failure.log(), delay: expected });
        self.until_interrupted(tokio::time::sleep(delay)).await
    }

    fn task(&self) -> &Task {
        &self.briefing.task
    }

    fn tell(&self, step: Step<'_>) {
        self.runner.observer.observe(Event::Task(self.task(), step));
    }

    async fn call<I: Input>(&self, input: I) -> Result<I::Output, Halt> {
        Ok(self.until_interrupted(self.client.call(input)).await??)
    }

    async fn until_interrupted<T>(&self, wait: impl Future<Output = T>) -> Result<T, Halt> {
        self.interrupt.run_until_cancelled(wait).await.ok_or(Halt::Interrupted)
    }
}
