//! A server to measure, and what every part sets up on one.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use mindrail_application::Secret;
use mindrail_protocol::{MAX_NEW_TASKS, Operation, Operation::*};
use mindrail_testkit::ServerProcess;
use serde_json::{Value, json};

use super::wire::{Door, Wire, members};

pub(super) struct Bed {
    pub(super) server: ServerProcess,
    pub(super) admin: Wire,
}

/// An agent's session, on a connection of its own.
pub(super) struct Worker {
    pub(super) wire: Wire,
    pub(super) session: Value,
}

/// The 200 bytes that each task of a benchmark is given to do.
pub(super) fn objective() -> String {
    "Port the next module, keep its behaviour, and run the tests. ".repeat(4)[..200].to_owned()
}

/// A task's own fields, with `more` beside or over them.
pub(super) fn task(more: Value) -> Value {
    let plain =
        json!({ "title": "Port it", "objective": objective(), "acceptanceCriteria": ["It works"] });
    joined(plain, more)
}

pub(super) fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// The fence of a claim's result.
pub(super) fn fence(claimed: &Value) -> Value {
    let lease = &claimed["lease"];
    json!({
        "taskId": lease["taskId"],
        "sessionId": lease["sessionId"],
        "leaseId": lease["id"],
        "fencingToken": lease["fencingToken"],
    })
}

/// Calls an operation, timing it from the first byte sent to the last received.
pub(super) async fn timed(
    wire: &mut Wire,
    operation: Operation,
    input: &Value,
) -> Result<(Value, Duration)> {
    let members = members(input);
    let start = Instant::now();
    wire.send(operation, &members).await?;
    let body = wire.read_response().await?;
    let elapsed = start.elapsed();
    Ok((wire.result_in(body)?, elapsed))
}

impl Bed {
    /// Starts a server with its defaults and `flags`, but without the rate limit.
    pub(super) async fn start(binary: &Path, flags: &[&str]) -> Result<Self> {
        let builder = ServerProcess::builder(binary).args(["--rate-limit", "0"]).args(flags);
        let server = builder.start()?;
        let admin = Wire::open(server.address(), Door::Http, server.admin_token()).await?;
        Ok(Self { server, admin })
    }

    pub(super) async fn admin_through(&self, door: Door) -> Result<Wire> {
        Wire::open(self.server.address(), door, self.server.admin_token()).await
    }

    /// Replaces the admin's connection, which the server closes when it is idle for long.
    pub(super) async fn reconnect(&mut self) -> Result<()> {
        self.admin = self.admin_through(Door::Http).await?;
        Ok(())
    }

    /// Registers an agent, and returns its token.
    pub(super) async fn agent(&mut self, capabilities: &[String]) -> Result<Secret> {
        let input = json!({ "displayName": "Worker", "capabilities": capabilities });
        let agent = self.admin.call(RegisterAgent, &input).await?;
        let (token, subject) = (Secret::generate()?, json!({ "type": "agent", "id": agent["id"] }));
        let input = json!({ "name": "Worker", "subject": subject, "sha256": token.sha256() });
        self.admin.call(RegisterToken, &input).await?;
        Ok(token)
    }

    pub(super) async fn worker(&self, door: Door, token: &Secret) -> Result<Worker> {
        let mut wire = Wire::open(self.server.address(), door, token.expose()).await?;
        let session = wire.call(StartSession, &json!({})).await?["id"].take();
        Ok(Worker { wire, session })
    }

    /// The id of a new goal, which a task that no agent can take keeps open.
    pub(super) async fn open_goal(&mut self) -> Result<Value> {
        let input = json!({ "title": "Port", "objective": "Port it", "successCriteria": ["Done"] });
        let goal = self.admin.call(CreateGoal, &input).await?["id"].take();
        let sentinel = task(json!({ "goalId": goal, "requiredCapabilities": ["nobody"] }));
        self.admin.call(CreateTask, &sentinel).await?;
        Ok(goal)
    }

    /// Adds tasks with the keys `t0`, `t1`… and the fields that `fields` gives each.
    /// Returns how long the server took.
    pub(super) async fn fill(
        &mut self,
        goal: &Value,
        count: usize,
        fields: impl Fn(usize) -> Value,
    ) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for first in (0..count).step_by(MAX_NEW_TASKS) {
            let keyed = |n| task(joined(json!({ "key": format!("t{n}") }), fields(n)));
            let tasks: Vec<Value> = (first..count.min(first + MAX_NEW_TASKS)).map(keyed).collect();
            let input = json!({ "goalId": goal, "tasks": tasks });
            total += timed(&mut self.admin, CreateTasks, &input).await?.1;
        }
        Ok(total)
    }
}
