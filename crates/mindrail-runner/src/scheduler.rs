//! Claiming tasks while there are free slots.

use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    sync::{Arc, OnceLock},
    time::Duration,
};

use mindrail_application::CancellationToken;
use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::TaskTracker;

use crate::{
    Error, Event, Observer, Report, Scope, Settings, check,
    crew::{Crew, Seat},
    git::{Repository, goal_branch},
    job,
    pace::Pace,
    process::Withheld,
    runner::Runner,
};

/// How often to ask about what the server cannot wake the runner for.
const POLL: Duration = Duration::from_secs(1);
const CLAIM_WAIT_SECONDS: u64 = 20;

/// Works on tasks until there is nothing left to wait for, and says how they stand. If `stop`
/// fires first, it ends its children, gives their tasks back, and returns `None`.
pub async fn work(
    client: Client,
    settings: Settings,
    observer: Box<dyn Observer>,
    stop: &CancellationToken,
) -> Result<Option<Report>, Error> {
    let mut withheld = Withheld::credentials(&settings.token);
    let repository = match settings.in_place {
        true => None,
        false => Repository::around(&settings.directory, withheld.and_git_location()).await?,
    };
    if repository.is_some() {
        withheld = withheld.and_git_location();
    }
    let choice = stop.run_until_cancelled(choose_goal(&client, &settings, &*observer)).await;
    let Some(goal) = choice.transpose()? else { return Ok(None) };
    if goal.is_none() && !matches!(settings.scope, Scope::AllGoals) {
        return Ok(Some(Report::default()));
    }
    // Before the goal's branch is made, so that a script can still be committed at HEAD.
    check::vet(&settings, repository.as_ref(), goal.as_ref()).await?;
    if let Some(goal) = &goal {
        match &repository {
            Some(repository) => start_branch(repository, goal, &*observer).await?,
            None => observer.observe(Event::Goal(goal, None)),
        }
    }
    let runner = Arc::new(Runner {
        crew: Crew::gather(&client, &settings).await?,
        pace: Pace::new(settings.parallel.get(), settings.backoff),
        goal_id: goal.map(|goal| goal.id),
        stop: stop.child_token(),
        fault: OnceLock::new(),
        client,
        settings,
        repository,
        withheld,
        observer,
    });
    Scheduler::new(runner).run().await
}

/// The goal to keep to. There is none for all goals, or if none is active and it must not wait.
async fn choose_goal(
    client: &Client,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Option<Goal>, Error> {
    match settings.scope.clone() {
        Scope::AllGoals => return Ok(None),
        Scope::Goal(goal_id) => return Ok(Some(client.call(GetGoal { goal_id }).await?)),
        Scope::OnlyActiveGoal => {}
    }
    let patient = client.with_patience(Duration::MAX);
    let active = ListGoals { status: Some(GoalStatus::Active), ..ListGoals::default() };
    let mut goals = client.call(active.clone()).await?;
    if goals.items.is_empty() {
        observer.observe(Event::NoGoal);
    }
    while goals.items.is_empty() && !settings.until_idle {
        sleep(POLL).await;
        goals = patient.call(active.clone()).await?;
    }
    if goals.items.len() > 1 || goals.next_cursor.is_some() {
        let name = |goal: Goal| goal.key.map_or(goal.id.to_string(), |key| key.to_string());
        return Err(Error::SeveralGoals(goals.items.into_iter().map(name).collect()));
    }
    Ok(goals.items.pop())
}

async fn start_branch(
    repository: &Repository,
    goal: &Goal,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let existed = repository.branch_of(goal).await.is_some();
    let branch = goal_branch(goal);
    if goal.status == GoalStatus::Active {
        repository.tip(goal).await?;
        if let Some(path) = repository.checkout_of(goal).await? {
            return Err(Error::BranchCheckedOut { branch, path });
        }
    }
    observer.observe(match existed {
        true => Event::GoalContinued(goal, &branch),
        false => Event::Goal(goal, Some(&branch)),
    });
    Ok(())
}

struct Scheduler {
    runner: Arc<Runner>,
    jobs: TaskTracker,
    /// The session that is waiting for a task.
    seat: Option<Seat>,
    /// The goals that it has worked for.
    goals: BTreeSet<GoalId>,
    has_told_of_success: bool,
}

impl Scheduler {
    fn new(runner: Arc<Runner>) -> Self {
        let goals = runner.goal_id.iter().cloned().collect();
        Self { runner, jobs: TaskTracker::new(), seat: None, goals, has_told_of_success: false }
    }

    async fn run(mut self) -> Result<Option<Report>, Error> {
        let stop = self.runner.stop.clone();
        let outcome = stop.run_until_cancelled(self.claim_until_done()).await;
        stop.cancel();
        self.jobs.close();
        self.jobs.wait().await;
        if let Some(seat) = &self.seat {
            seat.leave().await;
        }
        self.runner.crew.dismiss().await;
        match Arc::into_inner(self.runner).and_then(|runner| runner.fault.into_inner()) {
            Some(fault) => Err(fault),
            None => Ok(outcome.transpose()?),
        }
    }

    async fn claim_until_done(&mut self) -> Result<Report, ClientError> {
        let mut is_away = false;
        loop {
            self.runner.pace.room().await;
            match self.turn().await {
                Ok(ControlFlow::Continue(())) => is_away = false,
                Ok(ControlFlow::Break(())) => {
                    return Report::gather(&self.runner, &self.goals).await;
                }
                Err(error) if error.code() == Some(ErrorCode::SessionNotActive) => self.seat = None,
                Err(error) if error.is_transient() => {
                    if !std::mem::replace(&mut is_away, true) {
                        self.runner.observer.observe(Event::ServerAway(&error));
                    }
                    sleep(POLL).await;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Tries for one task, and breaks if none will come.
    async fn turn(&mut self) -> Result<ControlFlow<()>, ClientError> {
        let began = Instant::now();
        let was_alone = self.jobs.is_empty();
        let before = self.runner.survey().await?;
        let is_quiet = was_alone && before.effective_leases == 0;
        let until_idle = self.runner.settings.until_idle;
        let wait = if until_idle { u64::from(!is_quiet) } else { CLAIM_WAIT_SECONDS };
        if self.claim(WaitSeconds::clamped(wait)).await? {
            return Ok(ControlFlow::Continue(()));
        }
        // Another runner may have taken a task and finished it while this one was asking.
        if until_idle && is_quiet {
            let after = self.runner.survey().await?;
            if after.effective_leases == 0 && after.tasks == before.tasks {
                return Ok(ControlFlow::Break(()));
            }
        }
        if !until_idle && self.jobs.is_empty() && self.has_goal_ended_for_good().await? {
            return Ok(ControlFlow::Break(()));
        }
        // The server does not wait under a goal that has ended.
        tokio::select! {
            () = sleep_until(began + POLL) => {}
            () = self.all_jobs_end(), if !was_alone => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn all_jobs_end(&self) {
        // A closed tracker still takes new tasks; closing only lets this wait end.
        self.jobs.close();
        self.jobs.wait().await;
    }

    async fn claim(&mut self, wait_seconds: WaitSeconds) -> Result<bool, ClientError> {
        let runner = &self.runner;
        let seat = match &mut self.seat {
            Some(seat) => seat,
            empty => empty.insert(Seat::take(&runner.crew, runner.settings.lease_seconds).await?),
        };
        let (session_id, goal_id) = (seat.session_id.clone(), runner.goal_id.clone());
        let next = seat.member.client.call(ClaimNextTask { session_id, goal_id, wait_seconds });
        let NextTask::Claimed(briefing) = next.await? else { return Ok(false) };
        self.goals.insert(briefing.task.goal_id.clone());
        self.has_told_of_success = false;
        if let Some(seat) = self.seat.take() {
            self.jobs.spawn(job::run(
                Arc::clone(runner),
                seat,
                *briefing,
                runner.pace.ticket(true),
            ));
        }
        Ok(true)
    }

    /// A goal that has succeeded may get new tasks. One that failed or was cancelled never does.
    async fn has_goal_ended_for_good(&mut self) -> Result<bool, ClientError> {
        let Some(goal_id) = self.runner.goal_id.clone() else { return Ok(false) };
        let goal = self.runner.client.call(GetGoal { goal_id }).await?;
        if goal.status == GoalStatus::Succeeded && !self.has_told_of_success {
            self.has_told_of_success = true;
            let branch = self.runner.branch_of(&goal).await;
            self.runner.observer.observe(Event::GoalSucceeded(&goal, branch.as_deref()));
        }
        Ok(matches!(goal.status, GoalStatus::Failed | GoalStatus::Cancelled))
    }
}
