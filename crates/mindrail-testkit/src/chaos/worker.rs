//! One client, which writes down all that it sends and hears.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use mindrail_client::Client;
use mindrail_protocol::*;

use super::{Entry, Outcome};

/// A command that has had no final answer for this long is left unknown.
const PATIENCE: Duration = Duration::from_secs(90);

/// What the workers of a run share.
#[derive(Debug, Default)]
pub(super) struct Progress {
    pub(super) completed: AtomicUsize,
    pub(super) is_over: AtomicBool,
}

#[derive(Clone)]
pub(super) struct Worker {
    /// One for each server. None of them retries by itself.
    pub(super) servers: Vec<Client>,
    pub(super) next_server: usize,
    pub(super) goal_id: GoalId,
    pub(super) progress: Arc<Progress>,
    pub(super) history: Vec<Entry>,
}

impl Worker {
    /// Works until the run is over, or without `creates` until the goal has no open task.
    pub(super) async fn run(mut self, session_id: SessionId, creates: bool) -> Vec<Entry> {
        let claim = ClaimNextTask {
            session_id,
            goal_id: Some(self.goal_id.clone()),
            wait_seconds: WaitSeconds::clamped(if creates { 0 } else { 2 }),
        };
        while !self.progress.is_over.load(Relaxed) {
            if creates {
                self.create().await;
            }
            match self.send(true, |_| claim.clone()).await {
                Some(NextTask::Claimed(briefing)) => self.work(briefing.lease.fence()).await,
                Some(NextTask::Nothing { remaining }) if !creates && remaining.open() == 0 => break,
                _ => {}
            }
        }
        self.history
    }

    /// Without a key, so that only its receipt keeps a retry from making a second task.
    async fn create(&mut self) {
        let goal_id = self.goal_id.clone();
        let create = |id: &str| CreateTask {
            goal_id,
            title: Text::clipped(id),
            objective: Text::clipped("Outlive the server."),
            acceptance_criteria: List::one(Text::clipped("It is done once.")),
            required_capabilities: Set::default(),
            dependency_task_ids: Set::default(),
            priority: Priority::default(),
            key: None,
            reopen_goal: true,
        };
        self.send(fastrand::bool(), create).await;
    }

    async fn work(&mut self, fence: Fence) {
        let checkpoint = |id: &str| RecordCheckpoint {
            kind: ProgressKind::Progress,
            summary: Text::clipped(id),
            evidence: List::default(),
            progress_percent: None,
        };
        self.send(fastrand::bool(), |id| fence.with(checkpoint(id))).await;
        let complete = |id: &str| CompleteTask {
            summary: Text::clipped(id),
            evidence: List::default(),
            expected_task_revision: None,
        };
        if self.send(true, |id| fence.with(complete(id))).await.is_some() {
            self.progress.completed.fetch_add(1, Relaxed);
        }
    }

    /// Sends the command that `make` builds from a new id.
    async fn send<I: Input>(
        &mut self,
        insists: bool,
        make: impl FnOnce(&str) -> I,
    ) -> Option<I::Output> {
        let id = uuid::Uuid::now_v7().to_string();
        self.send_as(&id, insists, make(&id)).await
    }

    /// After a failure it tries the next server if it `insists`, and else leaves the outcome unknown.
    pub(super) async fn send_as<I: Input>(
        &mut self,
        id: &str,
        insists: bool,
        input: I,
    ) -> Option<I::Output> {
        let request = Request { command_id: id.parse().ok(), ..Request::new(input) };
        let mut entry = Entry {
            request,
            outcome: Outcome::Unknown,
            attempts: 0,
            replayed: false,
            resent: None,
        };
        let started = Instant::now();
        while entry.attempts == 0 || insists && started.elapsed() < PATIENCE {
            entry.attempts += 1;
            self.next_server = (self.next_server + 1) % self.servers.len();
            if let Ok(answer) = self.servers[self.next_server].send(entry.request.clone()).await
                && !answer.outcome.as_ref().is_err_and(|error| error.retryable)
            {
                entry.replayed = answer.replayed == Some(true);
                entry.outcome = answer.outcome.map_or_else(Outcome::Refused, Outcome::Acknowledged);
                break;
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(10..60))).await;
        }
        let result = entry.result::<I>();
        self.history.push(entry);
        result
    }
}
