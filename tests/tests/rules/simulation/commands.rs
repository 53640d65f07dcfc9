//! Random commands from the whole catalogue: mostly sensible, often stale or wrong.

use fastrand::Rng;
use mindrail_application::Secret;
use mindrail_protocol::{
    Actor, Agent, AgentStatus, Goal, GoalStatus, Lease, LeaseStatus, OperationKind, Session,
    SessionStatus, Task, TaskStatus,
};

use super::{invariants::Checker, ledger::Command, picture::Picture};
use crate::support::*;

pub(super) const CAPABILITIES: [&str; 3] = ["rust", "go", "gpu"];
const PERMISSIONS: [&str; 3] = ["deploy", "merge", "delete"];
const OUTCOMES: [&str; 4] = ["ALLOW", "DENY", "HUMAN_REQUIRED", "HUMAN_REQUIRED"];

/// How often a command is chosen. One that is not named here is chosen too.
fn weight(command: Operation) -> usize {
    match command {
        ClaimNextTask | CreateTask => 24,
        CompleteTask | RequestPermission | AwaitPermission | ClaimTask => 16,
        StartSession | RecordPermissionDecision | RegisterToken => 10,
        CreateTasks | RecordCheckpoint | ReviseTask => 6,
        DisableAgent | CancelGoal | CreateWorkspace | RevokeToken => 1,
        CloseGoal | RegisterAgent | EndSession | SetPolicy | CreateGoal => 2,
        _ => 4,
    }
}

pub(super) fn by_admin(operation: Operation, input: Value) -> Command {
    Command { token: Rig::ADMIN_TOKEN.into(), actor: Actor::ADMIN, operation, input }
}

/// A token's secret is its name, so that the trail leads to it.
pub(super) fn token_for(kind: &str, id: &str, secret: &str) -> Value {
    j!("name": secret, "subject": { "type": kind, "id": id }, "sha256": Secret::from(secret).sha256())
}

pub(super) struct Maker<'a> {
    pub(super) random: &'a mut Rng,
    pub(super) known: &'a Checker,
    pub(super) w: &'a World,
}

/// The id of one of some records, nearly always one that suits.
macro_rules! pick {
    ($maker:ident.$records:ident, $suits:expr) => {{
        let all = $maker.picture().$records.values();
        let any = $maker.one_in(8);
        let suitable: Vec<_> = all.clone().filter(|it| any || $suits(*it)).collect();
        let choice = $maker.random.choice(suitable).or_else(|| $maker.random.choice(all));
        choice.map_or("none", |record| record.id.as_str())
    }};
}

impl<'a> Maker<'a> {
    pub(super) fn any(&mut self) -> Command {
        let commands = Operation::ALL.iter().filter(|it| it.kind() == OperationKind::Command);
        let urn: Vec<_> = commands.flat_map(|it| std::iter::repeat_n(*it, weight(*it))).collect();
        let operation = self.one_of(urn);
        let mut command = match operation {
            _ if FENCED.contains(&operation) => self.fenced(operation),
            StartSession | HeartbeatSession | EndSession | ClaimTask | ClaimNextTask => {
                self.of_session(operation)
            }
            _ => {
                let input = self.controlling(operation);
                let actor = self.one_of(["reviewer", "planner", "agent-1", "", "", "", "", ""]);
                self.by(actor, operation, input)
            }
        };
        // A refusal from a workspace that does not exist has no receipt to be checked against.
        if !self.one_in(10) && operation != CreateWorkspace {
            command.input["commandId"] = json!(format!("c{}", self.random.u64(..)));
        }
        command
    }

    /// A command with the latest token of an actor, or else the admin's.
    pub(super) fn by(&self, actor: &str, operation: Operation, input: Value) -> Command {
        let own =
            self.known.trail.tokens.iter().filter(|(_, it)| it.input["subject"]["id"] == actor);
        match own.max_by_key(|(id, _)| (id.len(), *id)) {
            Some((_, Command { input: token, .. })) => Command {
                token: text(&token["name"]).to_owned(),
                actor: serde_json::from_value(token["subject"].clone()).unwrap(),
                operation,
                input,
            },
            None => by_admin(operation, input),
        }
    }

    fn picture(&self) -> &'a Picture {
        &self.known.picture
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn one_of<T>(&mut self, items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
        self.random.choice(items).unwrap()
    }

    fn capabilities(&mut self, in_four: u32) -> Vec<&'static str> {
        CAPABILITIES.into_iter().filter(|_| self.random.u32(..4) < in_four).collect()
    }

    fn revision(&mut self) -> Option<u64> {
        self.one_in(8).then(|| self.random.u64(1..4))
    }

    fn agent(&mut self) -> &'a str {
        pick!(self.agents, |it: &Agent| it.status == AgentStatus::Active)
    }

    fn goal(&mut self) -> &'a str {
        let may_grow = |it: &Goal| it.status == GoalStatus::Active || it.status_reason.is_none();
        pick!(self.goals, may_grow)
    }

    fn session(&mut self) -> &'a str {
        let tokens = &self.known.trail.tokens;
        let can_act = |it: &Session| {
            it.status == SessionStatus::Active
                && tokens.values().any(|token| token.input["subject"]["id"] == it.agent_id.as_str())
        };
        pick!(self.sessions, can_act)
    }

    fn task(&mut self, suits: impl Fn(TaskStatus) -> bool) -> &'a str {
        pick!(self.tasks, |it: &Task| suits(it.status))
    }

    /// Up to `most` tasks, nearly always of one goal.
    fn tasks_of(&mut self, goal: &str, most: usize) -> Vec<&'a str> {
        let is_near = |it: &Task| it.goal_id.as_str() == goal;
        let mut tasks: Vec<_> = (0..most).map(|_| pick!(self.tasks, is_near)).collect();
        tasks.dedup();
        tasks
    }

    fn goal_of(&self, task: &str) -> &'a str {
        self.picture().tasks.get(task).map_or("none", |task| task.goal_id.as_str())
    }

    fn wait(&mut self) -> u64 {
        self.one_of([0, 0, 5, 50])
    }

    fn of_session(&mut self, operation: Operation) -> Command {
        let session = self.session();
        let mut agent = self.picture().agent_of(session).id.as_str();
        let input = match operation {
            StartSession => {
                agent = self.agent();
                j!("agentId": agent, "leaseSeconds": self.one_of([10, 60, 600]))
            }
            ClaimTask => j!("sessionId": session, "taskId": self.task(TaskStatus::is_open),
                "expectedTaskRevision": self.revision()),
            ClaimNextTask => j!("sessionId": session, "waitSeconds": self.wait(),
                "goalId": self.one_in(3).then(|| self.goal())),
            _ => j!("sessionId": session, "expectedSessionRevision": self.revision()),
        };
        self.by(agent, operation, input)
    }

    fn fenced(&mut self, operation: Operation) -> Command {
        let Checker { picture, trail, .. } = self.known;
        let has_asked = |lease: &str| trail.requests.values().any(|it| it.lease == lease);
        let is_late = self.one_in(5);
        let suits = |it: &Lease| match is_late {
            true => picture.tasks[it.task_id.as_str()].status == TaskStatus::Running,
            false => {
                it.status == LeaseStatus::Active
                    && (operation != AwaitPermission || has_asked(it.id.as_str()))
            }
        };
        if !picture.leases.values().any(suits) {
            return match operation {
                AwaitPermission => self.fenced(RequestPermission),
                _ => self.of_session(ClaimNextTask),
            };
        }
        let lease = &picture.leases[pick!(self.leases, suits)];
        let mut fence = json!(lease.fence());
        let mut agent = picture.agent_of(lease.session_id.as_str()).id.as_str();
        let mut wait = self.wait();
        match self.random.u32(..30) {
            0 | 1 => fence["fencingToken"] = json!(self.random.u64(1..4)),
            2 => fence["taskId"] = json!(self.task(|it| it == TaskStatus::Running)),
            3 => (fence["sessionId"], wait) = (json!(self.session()), 0),
            4 => (agent, wait) = (self.agent(), 0),
            _ => {}
        }
        let input = match operation {
            RenewLease | ReleaseLease => j!("expectedLeaseRevision": self.revision()),
            CompleteTask | FailTask | BlockTask => j!("expectedTaskRevision": self.revision()),
            DeferTask => {
                j!("dependencyTaskIds": self.tasks_of(self.goal_of(lease.task_id.as_str()), 1))
            }
            RequestPermission => j!("permission": self.one_of(PERMISSIONS)),
            AwaitPermission => {
                let any = self.one_in(8);
                j!("requestId": self.request(|it| any || it.lease == lease.id.as_str()), "waitSeconds": wait)
            }
            _ => j!(),
        };
        self.by(agent, operation, merged(&fence, input))
    }

    fn request(&mut self, suits: impl Fn(&super::trail::Request) -> bool) -> &'a str {
        let requests = self.known.trail.requests.iter().filter(|(_, it)| suits(it));
        self.random
            .choice(requests.map(|(id, _)| id.as_str()).collect::<Vec<_>>())
            .unwrap_or("none")
    }

    fn new_task(&mut self, goal: &str) -> Value {
        let most = self.one_of([0, 0, 1, 2]);
        j!("priority": self.random.u64(0..5), "requiredCapabilities": self.capabilities(1),
            "dependencyTaskIds": self.tasks_of(goal, most))
    }

    fn controlling(&mut self, operation: Operation) -> Value {
        let key = self.random.u64(..60);
        match operation {
            CreateGoal => j!("key": self.one_in(2).then(|| (key % 4).to_string())),
            CreateTask => {
                let goal = self.goal();
                merged(
                    &self.new_task(goal),
                    j!("goalId": goal, "reopenGoal": !self.one_in(3),
                    "key": self.one_in(3).then(|| key.to_string())),
                )
            }
            CreateTasks => {
                let goal = self.goal();
                let tasks = (key..key + 3).map(|own| {
                    let needs = self.one_in(3).then(|| [self.random.u64(key..key + 4).to_string()]);
                    keyed(own, merged(&self.new_task(goal), j!("dependencyKeys": needs)))
                });
                j!("goalId": goal, "reopenGoal": true, "tasks": Value::from_iter(tasks))
            }
            ReviseTask => {
                let task = self.task(|it| it.is_open() || it == TaskStatus::Failed);
                let own =
                    self.picture().tasks.get(task).and_then(|it| it.dependency_task_ids.first());
                merged(
                    &j!("taskId": task, "expectedTaskRevision": self.revision()),
                    match key % 3 {
                        0 => j!("addDependencyTaskIds": self.tasks_of(self.goal_of(task), 2)),
                        1 => j!("removeDependencyTaskIds": Vec::from_iter(own)),
                        _ => j!("priority": key % 5, "requiredCapabilities": self.capabilities(1)),
                    },
                )
            }
            ResumeTask => j!("taskId": self.task(|it| it == TaskStatus::Blocked)),
            RetryTask => j!("taskId": self.task(|it| it == TaskStatus::Failed)),
            ResolveTask => j!("taskId": self.task(|it| it != TaskStatus::Succeeded)),
            RevokeLease => j!("taskId": self.task(|it| it == TaskStatus::Running)),
            CancelTask => j!("taskId": self.task(TaskStatus::is_open)),
            CancelGoal => j!("goalId": self.goal(), "expectedGoalRevision": self.revision()),
            CloseGoal => {
                j!("goalId": self.goal(), "outcome": self.one_of(["succeeded", "succeeded", "failed"]))
            }
            RegisterAgent => j!("capabilities": self.capabilities(3)),
            ReviseAgent => j!("agentId": self.agent(), "capabilities": self.capabilities(3)),
            DisableAgent => j!("agentId": self.agent()),
            RecordPermissionDecision => {
                let is_late = self.one_in(4);
                let leases = &self.picture().leases;
                let request = self.request(|it| {
                    is_late || !it.is_decided && leases[&it.lease].status == LeaseStatus::Active
                });
                let decisions =
                    self.w.admin.call(ListPermissionDecisions, j!("requestId": request));
                j!("requestId": request, "outcome": self.one_of(["ALLOW", "ALLOW", "DENY"]),
                    "expectedPreviousDecisionId": decisions.outcome()["items"][0]["id"].as_str().unwrap_or("none"))
            }
            SetPolicy => j!("defaultOutcome": self.one_of(OUTCOMES),
                "rules": [{ "permission": self.one_of(PERMISSIONS), "outcome": self.one_of(OUTCOMES) }]),
            RegisterToken => {
                let secret = format!("mr_{}", self.random.u64(..500));
                let expiry = self.one_in(6).then(|| self.w.time_in(100 * SECOND));
                merged(&token_for("agent", self.agent(), &secret), j!("expiresAt": expiry))
            }
            RevokeToken => j!("tokenId": self.one_of(self.known.trail.tokens.keys())),
            CreateWorkspace => j!("workspaceId": "other"),
            other => panic!("teach the simulation {other}"),
        }
    }
}
