//! Replicas, and blocking calls to them that are never retried.

use std::{sync::LazyLock, time::Duration};

use mindrail_client::Client;
use mindrail_protocol::{ErrorCode, Operation, Request, Response};
use mindrail_testkit::{ServerBuilder, ServerProcess};
use mindrail_testkit::{Wire, postgres::Database, wait_until};
use mindrail_tests::server;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

const ADMIN_TOKEN: &str = "the-admin-token-of-every-replica-in-these-tests";

static TOKIO: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) fn on(url: &str) -> ServerBuilder {
    server!().args(["--database-url", url, "--rate-limit", "0"])
}

pub(crate) fn replica_builder(url: &str) -> ServerBuilder {
    on(url).env("MINDRAIL_ADMIN_TOKEN", ADMIN_TOKEN)
}

pub(crate) fn replica(url: &str) -> ServerProcess {
    replica_builder(url).start().unwrap()
}

/// What a server says when it will not start.
pub(crate) fn refusal(server: ServerBuilder) -> String {
    server.start().expect_err("the server must not start").to_string()
}

pub(crate) struct Caller(pub(crate) Client);

impl Caller {
    pub(crate) fn with(server: &ServerProcess, token: &str) -> Self {
        let client = server.client(token).with_patience(Duration::ZERO);
        Self(client.with_timeout(Duration::from_secs(600)))
    }

    pub(crate) fn admin(server: &ServerProcess) -> Self {
        Self::with(server, server.admin_token())
    }

    pub(crate) fn send(&self, operation: &str, body: Value) -> Response {
        let operation = Operation::named(operation).unwrap();
        let request = Request::decode(operation, body.to_string().as_bytes()).unwrap();
        TOKIO.block_on(self.0.send(request)).unwrap()
    }

    pub(crate) fn attempt(&self, operation: &str, body: Value) -> Result<Value, ErrorCode> {
        let outcome = self.send(operation, body).outcome;
        outcome.map(|result| result.parse().unwrap()).map_err(|error| error.code)
    }

    #[track_caller]
    pub(crate) fn call(&self, operation: &str, body: Value) -> Value {
        self.send(operation, body).outcome.unwrap().parse().unwrap()
    }

    /// Registers an agent, and returns its token and that token's id.
    pub(crate) fn hire(&self) -> (String, Value) {
        let agent = self.call("RegisterAgent", json!({"displayName": "A"}));
        let token = mindrail_application::Secret::generate().unwrap();
        let subject = json!({"type": "agent", "id": agent["id"]});
        let body = json!({"name": "A", "subject": subject, "sha256": token.sha256()});
        (token.expose().into(), self.call("RegisterToken", body)["id"].take())
    }

    /// Creates a goal with one task.
    pub(crate) fn add_task(&self) -> Value {
        let goal = self.call("CreateGoal", goal());
        self.call("CreateTask", merge(task(), json!({"goalId": goal["id"]})))
    }

    pub(crate) fn goal_count(&self) -> usize {
        self.call("ListGoals", json!({}))["items"].as_array().unwrap().len()
    }
}

pub(crate) fn goal() -> Value {
    json!({"title": "G", "objective": "O", "successCriteria": ["C"]})
}

pub(crate) fn task() -> Value {
    json!({"title": "T", "objective": "O", "acceptanceCriteria": ["C"]})
}

pub(crate) fn merge(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}

/// The status and body of an operating route.
pub(crate) fn get(server: &ServerProcess, path: &str) -> (u16, String) {
    let bearer = format!("Bearer {}", server.admin_token());
    let wire = Wire::new(server.url()).unwrap();
    let reply = TOKIO.block_on(wire.send("GET", path, &[("authorization", &bearer)], "")).unwrap();
    (reply.status, reply.body)
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_until(what, || holds().then_some(())).unwrap();
}

pub(crate) fn wait_for_a_waiter(server: &ServerProcess) {
    eventually("a call waits", || get(server, "/metrics").1.contains("\nmindrail_waiters 1.0\n"));
}

#[track_caller]
pub(crate) fn wait_for_sql(database: &Database, condition: &str) {
    eventually(condition, || database.sql(condition) == "t");
}

#[track_caller]
pub(crate) fn wait_for_a_lock_wait(database: &Database) {
    let condition = "SELECT count(*) > 0 FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event_type = 'Lock'";
    wait_for_sql(database, condition);
}
