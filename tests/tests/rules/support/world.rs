//! A workspace with a goal, and short ways to fill it.

use std::{ops::Deref, sync::Arc};

use mindrail_application::Secret;

use super::*;

/// How long a lease of [`World::worker`] lasts.
pub(crate) const LEASE: Duration = Duration::from_secs(120);

pub(crate) const SEED: u64 = 7;

/// Turns a token into a caller.
pub(crate) type Door = Arc<dyn Fn(&str) -> Caller + Send + Sync>;

#[derive(Clone)]
pub(crate) struct World {
    rig: Rig,
    door: Door,
    pub(crate) admin: Caller,
    pub(crate) goal: Value,
}

/// An agent with a token and a session.
#[derive(Clone)]
pub(crate) struct Worker {
    pub(crate) caller: Caller,
    pub(crate) agent: Value,
    pub(crate) session: Value,
    pub(crate) token: Value,
}

/// A worker's hold on a task. What it sends carries the fence.
pub(crate) struct Held {
    fenced: Caller,
    pub(crate) task: Value,
    pub(crate) lease: Value,
}

macro_rules! stands_for {
    ($($outer:ty => $field:ident: $inner:ty),+) => {$(
        impl Deref for $outer {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.$field
            }
        }
    )+};
}

stands_for!(World => rig: Rig, Worker => caller: Caller, Held => fenced: Caller);

impl World {
    pub(crate) fn on(store: ScratchStore) -> Self {
        let rig = Rig::start(store, Settings { seed: Some(SEED), ..Settings::default() });
        let inside = rig.clone();
        Self::through(rig, Arc::new(move |token| inside.caller(token)))
    }

    pub(crate) fn through(rig: Rig, door: Door) -> Self {
        let admin = door(Rig::ADMIN_TOKEN);
        Self { goal: admin.ok(CreateGoal, j!())["id"].take(), rig, door, admin }
    }

    /// The same workspace, with a new goal.
    pub(crate) fn with_new_goal(&self) -> Self {
        Self { goal: self.admin.ok(CreateGoal, j!())["id"].take(), ..self.clone() }
    }

    /// A new workspace of the same runtime.
    pub(crate) fn with_new_workspace(&self, id: &str) -> Self {
        let admin = self.admin.with(j!("workspaceId": id));
        admin.ok(CreateWorkspace, j!());
        Self { admin, ..self.clone() }.with_new_goal()
    }

    /// Registers a token, and returns its holder and its record.
    pub(crate) fn issue(&self, kind: &str, id: &Value, fields: Value) -> (Caller, Value) {
        let secret = Secret::generate().unwrap();
        let token = j!("subject": { "type": kind, "id": id }, "sha256": secret.sha256());
        let record = self.admin.ok(RegisterToken, merged(&token, fields));
        ((self.door)(secret.expose()), record)
    }

    pub(crate) fn human(&self) -> Caller {
        self.issue("human", &json!("reviewer"), j!()).0
    }

    pub(crate) fn system(&self) -> Caller {
        self.issue("system", &json!("planner"), j!()).0
    }

    pub(crate) fn worker(&self) -> Worker {
        self.worker_with(&[""; 0])
    }

    pub(crate) fn worker_with(&self, capabilities: &[impl AsRef<str>]) -> Worker {
        let capabilities: Vec<&str> = capabilities.iter().map(AsRef::as_ref).collect();
        let agent = self.admin.ok(RegisterAgent, j!("capabilities": capabilities))["id"].take();
        let (caller, mut token) = self.issue("agent", &agent, j!());
        Worker { caller, agent, session: Value::Null, token: token["id"].take() }.again()
    }

    /// The id of a new task.
    #[track_caller]
    pub(crate) fn task(&self) -> Value {
        self.task_with(j!())
    }

    #[track_caller]
    pub(crate) fn task_with(&self, fields: Value) -> Value {
        self.create(fields).ok()["id"].take()
    }

    pub(crate) fn create(&self, fields: Value) -> Answer {
        self.admin.call(CreateTask, merged(&j!("goalId": self.goal), fields))
    }

    pub(crate) fn import(&self, tasks: impl IntoIterator<Item = Value>) -> Answer {
        self.admin.call(CreateTasks, j!("goalId": self.goal, "tasks": Value::from_iter(tasks)))
    }

    /// A controller's command about one task.
    pub(crate) fn control(&self, command: Operation, task: &Value, fields: Value) -> Answer {
        self.admin.call(command, merged(&j!("taskId": task), fields))
    }

    /// The record with this id, whichever kind it is.
    #[track_caller]
    pub(crate) fn get(&self, id: &Value) -> Value {
        let (query, field) = getter(text(id)).unwrap();
        self.admin.ok(query, j!(field: id))
    }

    #[track_caller]
    pub(crate) fn status(&self, id: &Value) -> Value {
        self.get(id)["status"].take()
    }

    pub(crate) fn view(&self, task: &Value) -> Value {
        self.admin.ok(GetTaskExecutionView, j!("taskId": task))
    }

    pub(crate) fn summary(&self) -> Value {
        self.admin.ok(GetWorkspaceSummary, j!())
    }

    pub(crate) fn sequence(&self) -> u64 {
        self.summary()["lastSequence"].as_u64().unwrap()
    }

    pub(crate) fn events_after(&self, sequence: u64) -> Vec<Value> {
        self.admin.all(ListAuditEvents, j!("afterSequence": sequence))
    }

    /// Decides the request of a `RequestPermission` result.
    pub(crate) fn decide(&self, asked: &Value, outcome: &str, fields: Value) -> Answer {
        self.admin.call(RecordPermissionDecision, merged(&verdict(asked, outcome), fields))
    }

    pub(crate) fn pass(&self, time: Duration) {
        self.clock().advance(time);
    }

    /// The clock's time plus `later`, as records show it.
    pub(crate) fn time_in(&self, later: Duration) -> Value {
        json!(self.clock().now() + later)
    }

    pub(crate) fn now(&self) -> Value {
        self.time_in(Duration::ZERO)
    }

    /// Starts a call, and returns once it waits.
    #[track_caller]
    pub(crate) fn parked(&self, start: impl FnOnce() -> Pending) -> Pending {
        let before = self.runtime().waiters();
        let pending = start();
        self.await_waiters(before + 1);
        pending
    }

    /// A `ClaimNextTask` that has found nothing, and waits 30 seconds.
    #[track_caller]
    pub(crate) fn waiter(&self, worker: &Worker, fields: Value) -> Pending {
        let claim = merged(&j!("sessionId": worker.session, "waitSeconds": 30), fields);
        self.parked(|| worker.start(ClaimNextTask, claim))
    }

    /// Asserts that a call is still waiting, now that all else has been dealt with.
    #[track_caller]
    pub(crate) fn still_waits(&self, pending: &mut Pending) {
        self.settle();
        assert!(!pending.is_answered() && self.runtime().waiters() > 0, "the wait has ended");
    }
}

/// The query that gets a record with this id, and the name of its one field.
pub(crate) fn getter(id: &str) -> Option<(Operation, &'static str)> {
    Some(match id.split('-').next()? {
        "agent" => (GetAgent, "agentId"),
        "goal" => (GetGoal, "goalId"),
        "lease" => (GetLease, "leaseId"),
        "request" => (GetPermissionRequest, "requestId"),
        "session" => (GetSession, "sessionId"),
        "task" => (GetTask, "taskId"),
        _ => return None,
    })
}

/// The input that decides the request of a `RequestPermission` result.
pub(crate) fn verdict(asked: &Value, outcome: &str) -> Value {
    j!("requestId": asked["request"]["id"], "outcome": outcome,
        "expectedPreviousDecisionId": asked["decision"]["id"])
}

impl Worker {
    /// The same agent in a new session.
    pub(crate) fn again(&self) -> Self {
        self.again_for(LEASE)
    }

    pub(crate) fn again_for(&self, lease: Duration) -> Self {
        let mut session = self.ok(StartSession, j!("leaseSeconds": lease.as_secs()));
        Self { session: session["id"].take(), ..self.clone() }
    }

    /// A call through its session.
    pub(crate) fn send(&self, operation: Operation, fields: Value) -> Answer {
        self.call(operation, merged(&j!("sessionId": self.session), fields))
    }

    pub(crate) fn try_claim(&self, task: &Value) -> Answer {
        self.send(ClaimTask, j!("taskId": task))
    }

    #[track_caller]
    pub(crate) fn claim(&self, task: &Value) -> Held {
        self.holding(&self.try_claim(task).ok())
    }

    /// The hold that a claim's result gives.
    pub(crate) fn holding(&self, claimed: &Value) -> Held {
        let lease = &claimed["lease"];
        let fenced = self.with(fence_of(lease));
        Held { fenced, task: lease["taskId"].clone(), lease: lease["id"].clone() }
    }

    #[track_caller]
    pub(crate) fn next(&self) -> Value {
        self.send(ClaimNextTask, j!()).ok()
    }

    /// Claims and completes a task.
    #[track_caller]
    pub(crate) fn finish(&self, task: &Value) -> Value {
        self.claim(task).ok(CompleteTask, j!())
    }

    pub(crate) fn claimable(&self) -> Vec<Value> {
        each(&self.all(ListClaimableTasks, j!("sessionId": self.session)), "id")
    }
}

impl Held {
    /// Asks for a permission, and returns the request with its decision.
    #[track_caller]
    pub(crate) fn ask(&self) -> Value {
        self.ok(RequestPermission, j!())
    }

    pub(crate) fn start_await(&self, asked: &Value, seconds: u64) -> Pending {
        self.start(AwaitPermission, j!("requestId": asked["request"]["id"], "waitSeconds": seconds))
    }

    /// Sends any fenced command, with `other` and `request` where it needs a task or a request.
    pub(crate) fn any(&self, command: Operation, other: &Value, request: &Value) -> Answer {
        let fields = match command {
            DeferTask => j!("dependencyTaskIds": [other]),
            AwaitPermission => j!("requestId": request),
            _ => j!(),
        };
        self.call(command, fields)
    }
}
