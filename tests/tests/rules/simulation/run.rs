//! One run: steps of commands and faults, then calm.
//!
//! The runtime's threads are real. A run is repeatable all the same, because each step's commands
//! are queued while the writer is held, and all that they set off ends before the next step.

use fastrand::Rng;
use mindrail_protocol::{GoalStatus, TaskStatus, Time};

use super::{
    commands::{CAPABILITIES, Maker, by_admin, token_for},
    invariants::{Checker, Ended},
    ledger::{Command, Ledger},
};
use crate::support::*;

const SESSION_TIMEOUT: Duration = Duration::from_secs(900);

/// What goes wrong in one step.
#[derive(Default)]
struct Mishaps {
    /// The clock jumps by this many seconds while the commands are in the queue.
    jump: i64,
    failure: Option<Failure>,
    loses_replies: bool,
    restarts: bool,
}

struct Waiting {
    sending: usize,
    pending: Pending,
    until: Time,
}

pub(super) struct Run {
    waiting: Vec<Waiting>,
    w: World,
    seed: u64,
    random: Rng,
    ledger: Ledger,
    checker: Checker,
    /// Commands that are on their way, or that their client will send again.
    delayed: Vec<Command>,
    /// The latest time that the clock has shown, which is the workspace's.
    now: Time,
}

impl Drop for Run {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (seed, sent) = (self.seed, self.ledger.sent.len());
            eprintln!("this failed after {sent} commands; replay it with SIMULATION_SEED={seed}");
        }
    }
}

impl Run {
    pub(super) fn new(store: ScratchStore, seed: u64) -> Self {
        let w = World::on(store);
        w.restart_with(|it| (it.seed, it.session_timeout) = (Some(seed), SESSION_TIMEOUT));
        Self {
            waiting: Vec::new(),
            now: w.clock().now(),
            w,
            seed,
            random: Rng::with_seed(seed),
            ledger: Ledger::default(),
            checker: Checker::default(),
            delayed: Vec::new(),
        }
    }

    /// Sends at least `commands` under faults, finishes the plan, and returns every reply.
    pub(super) fn play(mut self, commands: usize) -> Vec<(Operation, Answer)> {
        self.calm(by_admin(RegisterToken, token_for("human", "reviewer", "mr_reviewer")));
        self.calm(by_admin(RegisterToken, token_for("system", "planner", "mr_planner")));
        for number in 0..4 {
            self.enlist(&CAPABILITIES[number..]);
        }
        while self.ledger.sent.len() < commands {
            let batch: Vec<_> =
                (0..self.random.usize(1..=6)).filter_map(|_| self.next_command()).collect();
            // Another workspace may have a transaction of its own, in no fixed order with ours.
            let is_split = batch.iter().any(|it| it.operation == CreateWorkspace);
            let mishaps = if is_split { Mishaps::default() } else { self.mishaps() };
            self.step(batch, &mishaps);
            if self.random.u32(..100) == 0 {
                self.checker.check_everything(&self.w);
            }
        }
        self.finish_the_plan();
        self.checker.check_everything(&self.w);
        std::mem::take(&mut self.ledger.replies)
    }

    fn maker(&mut self) -> Maker<'_> {
        Maker { random: &mut self.random, known: &self.checker, w: &self.w }
    }

    fn next_command(&mut self) -> Option<Command> {
        let (sent, delayed) = (&self.ledger.sent, &mut self.delayed);
        match self.random.u32(..100) {
            0..12 if !delayed.is_empty() => {
                Some(delayed.swap_remove(self.random.usize(..delayed.len())))
            }
            12..17 => self.random.choice(sent).cloned(),
            17..22 => self.random.choice(&sent[sent.len().saturating_sub(5)..]).cloned(),
            22 => {
                let used = self.random.choice(sent).and_then(Command::id).map(str::to_owned);
                Some(by_admin(CreateGoal, j!("commandId": used, "title": "Under a used id")))
            }
            23..28 => {
                let command = self.maker().any();
                self.delayed.push(command);
                None
            }
            _ => Some(self.maker().any()),
        }
    }

    fn mishaps(&mut self) -> Mishaps {
        let random = &mut self.random;
        let jump = match random.u32(..200) {
            0 => 1000,
            1..4 => -random.i64(1..100),
            4..8 => 60,
            // Deadlines are whole seconds, so many of these land right on one.
            8..70 => random.i64(1..6),
            _ => 0,
        };
        let failures = [Failure::LostCommit, Failure::UnacknowledgedCommit];
        let failure = failures.get(random.usize(..40)).copied();
        Mishaps {
            jump,
            failure,
            loses_replies: random.u32(..12) == 0,
            restarts: random.u32(..50) == 0,
        }
    }

    fn step(&mut self, batch: Vec<Command>, mishaps: &Mishaps) {
        let mut ended = self.send(batch, mishaps);
        let w = &self.w;
        if mishaps.restarts {
            w.restart();
            // Its start-up sweep must not run into a later step.
            w.admin.call(DisableAgent, j!("workspaceId": "other", "agentId": "nobody"));
        }
        if mishaps.jump != 0 || mishaps.failure.is_some() {
            // The receipt makes a commit, so that the workspace's time outlasts a restart.
            let id = format!("tick-{}", self.random.u64(..));
            w.admin
                .call(DisableAgent, j!("agentId": "nobody", "commandId": id))
                .refused("NOT_FOUND");
        }
        w.settle();
        let answered = self.waiting.extract_if(.., |it| it.pending.is_answered());
        ended.extend(answered.map(|it| (it.sending, Some(it.pending.answer()))));

        self.checker.check(w, &self.ledger, &ended, self.now);
        self.check_waiters();
        // Copies of a waiting command need not end in the order sent. Of one id, an empty claim
        // can only have run before the first kept answer, and a replay only after it.
        let found_something = |it: &Answer| it.outcome().get("remaining").is_none();
        ended.sort_by_key(|(_, it)| it.as_ref().map(|it| (found_something(it), it.is_replay())));
        for (sending, answer) in ended {
            if answer.as_ref().is_none_or(|it| it.code() == "UNAVAILABLE") {
                self.delayed.push(self.ledger.sent[sending].clone());
            }
            answer.into_iter().for_each(|answer| self.ledger.hear(sending, answer));
        }
    }

    /// Runs `batch` in one transaction, and returns what became of the calls that do not wait.
    fn send(&mut self, batch: Vec<Command>, mishaps: &Mishaps) -> Vec<Ended> {
        let (w, hold) = (&self.w, self.w.gather());
        let (mut ended, mut started) = (Vec::new(), Vec::new());
        for command in batch {
            let sending = self.ledger.sent.len();
            let input = merged(&command.input, j!("correlationId": sending.to_string()));
            let pending = w.caller(&command.token).start(command.operation, input);
            let wait =
                command.input["waitSeconds"].as_u64().map_or(Duration::ZERO, Duration::from_secs);
            self.ledger.sent.push(command);
            if mishaps.loses_replies && self.random.bool() {
                ended.push((sending, None));
            } else if wait.is_zero() {
                started.push((sending, pending));
            } else {
                self.waiting.push(Waiting { sending, pending, until: w.clock().now() + wait });
            }
        }
        if mishaps.loses_replies && !self.waiting.is_empty() {
            ended
                .push((self.waiting.remove(self.random.usize(..self.waiting.len())).sending, None));
        }
        let span = Duration::from_secs(mishaps.jump.unsigned_abs());
        if mishaps.jump < 0 {
            w.clock().rewind(span)
        } else {
            w.pass(span)
        }
        self.now = self.now.max(w.clock().now());

        // It makes sure that there is a transaction to fail, even if the gate refused the rest.
        let last = w.admin.start(DisableAgent, j!("agentId": "nobody"));
        mishaps.failure.into_iter().for_each(|failure| w.store().fail(failure));
        drop(hold);
        last.answer();
        ended.extend(
            started.into_iter().map(|(sending, pending)| (sending, Some(pending.answer()))),
        );
        ended
    }

    fn check_waiters(&self) {
        let Checker { picture, trail, .. } = &self.checker;
        for Waiting { sending, until, .. } in &self.waiting {
            let command @ Command { input, .. } = &self.ledger.sent[*sending];
            let could_end = match input["requestId"].as_str() {
                Some(request) => {
                    let mut active = picture.active_leases();
                    trail.requests[request].is_decided
                        || !active.any(|it| input["leaseId"] == it.id.as_str())
                }
                None => {
                    let goal = input["goalId"].as_str().map(|id| &picture.goals[id]);
                    let mut claimable = picture.claimable(text(&input["sessionId"]));
                    goal.is_some_and(|goal| goal.status != GoalStatus::Active)
                        || claimable.any(|task| goal.is_none_or(|goal| goal.id == task.goal_id))
                }
            };
            assert!(
                !could_end && self.w.clock().now() < *until,
                "a wait ends as soon as it can: {command:?}"
            );
        }
    }

    /// A step of one command, with no fault, that must succeed.
    fn calm(&mut self, command: Command) -> Value {
        let correlation = self.ledger.sent.len().to_string();
        self.step(vec![command], &Mishaps::default());
        let mut replies = self.ledger.replies.iter().rev().map(|(_, answer)| answer);
        replies.find(|it| it.0["correlationId"] == correlation).unwrap().clone().ok()
    }

    /// Adds an agent with a token, and returns its session.
    fn enlist(&mut self, capabilities: &[&str]) -> Value {
        let agent =
            self.calm(by_admin(RegisterAgent, j!("capabilities": capabilities)))["id"].take();
        self.calm(by_admin(
            RegisterToken,
            token_for("agent", text(&agent), &format!("mr_{}", text(&agent))),
        ));
        self.calm(by_admin(StartSession, j!("agentId": agent, "leaseSeconds": 60)))
    }

    /// With no more faults, a controller and one worker must be able to finish every open goal.
    fn finish_the_plan(&mut self) {
        // Everyone else falls silent, and nobody clears their locks for them.
        for _ in 0..2 {
            let behind = self.now.since(self.w.clock().now());
            let jump = (behind + SESSION_TIMEOUT).as_secs().cast_signed();
            self.step(Vec::new(), &Mishaps { jump, ..Mishaps::default() });
        }
        let picture = self.checker.picture.clone();
        let is_open = |goal: &str| picture.goals[goal].status == GoalStatus::Active;
        let plan: Vec<_> =
            picture.tasks.values().filter(|it| is_open(it.goal_id.as_str())).collect();
        for task in &plan {
            let mend = match task.status {
                TaskStatus::Blocked => ResumeTask,
                TaskStatus::Failed => RetryTask,
                TaskStatus::Cancelled => ResolveTask,
                _ => continue,
            };
            self.calm(by_admin(mend, j!("taskId": task.id)));
        }
        let session = self.enlist(&CAPABILITIES);
        let mut work = |operation, input| {
            let command = self.maker().by(text(&session["agentId"]), operation, input);
            self.calm(command)
        };
        while let Some(lease) = work(ClaimNextTask, j!("sessionId": session["id"])).get("lease") {
            work(CompleteTask, fence_of(lease));
        }
        for task in plan {
            let goal = &self.checker.picture.goals[task.goal_id.as_str()];
            assert_eq!(goal.status, GoalStatus::Succeeded, "the plan finishes: {goal:?}");
        }
    }
}
