//! A store of each released format still opens, whole.
//!
//! Each `format-N` folder has a dump of both stores as that release wrote them, and what the
//! release answered to queries and to retries of its commands. The dumps never change.

#![allow(clippy::unwrap_used)]

use std::{sync::Arc, time::Duration};

use mindrail_application::{Application, CancellationToken};
use mindrail_domain::Store;
use mindrail_protocol::{Operation, Time};
use mindrail_runtime::{Clock, Runtime, Settings};
use mindrail_store::SqliteStore;
use mindrail_testkit::{ManualClock, merged, postgres};
use serde_json::{Value, json};

const ADMIN: &str = "the-admin-token-of-a-released-store";
const AGENT: &str = "mr_the-agent-token-of-a-released-store";

#[test]
fn format_1_on_sqlite() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mindrail.db");
    let dump = include_str!("format-1/sqlite.sql");
    rusqlite::Connection::open(&path).unwrap().execute_batch(dump).unwrap();
    check(Arc::new(SqliteStore::open(path).unwrap()), include_str!("format-1/sqlite.jsonl"));
}

#[test]
fn format_1_on_postgres() {
    let Some(database) = postgres::database() else { return };
    database.sql(include_str!("format-1/postgres.sql"));
    check(database.store(), include_str!("format-1/postgres.jsonl"));
}

async fn call(application: &Application, token: &str, operation: &str, body: &Value) -> Value {
    let principal = application.authenticate(token).await.unwrap();
    let (operation, body) = (Operation::named(operation).unwrap(), body.to_string());
    let response =
        application.call(&principal, operation, body.as_bytes(), CancellationToken::new());
    serde_json::from_str(&response.await.to_json()).unwrap()
}

#[tokio::main(flavor = "current_thread")]
async fn check(store: Arc<dyn Store>, exchanges: &str) {
    // Before the store was written, so that nothing in it has lapsed.
    let clock = Arc::new(ManualClock::default());
    clock.rewind(clock.now().since(Time::default()));
    let settings = Settings { admin_token: Some(ADMIN.into()), ..Settings::default() };
    let runtime = Runtime::start(store, clock.clone(), settings).await.unwrap();
    let application = &runtime.application();
    for line in exchanges.lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let [token, operation] = ["token", "operation"].map(|key| then[key].as_str().unwrap());
        let now = call(application, token, operation, &then["request"]).await;
        assert_eq!(now, then["response"], "{operation}");
    }

    // What no query shows is whole too: the held task's dependent, its key, and the deadlines.
    let leases = call(application, ADMIN, "ListActiveLeases", &json!({})).await;
    let lease = &leases["result"]["items"][0];
    let session = json!({ "sessionId": lease["sessionId"] });
    let fence = json!({ "taskId": "task-3", "leaseId": lease["id"], "fencingToken": 2 });
    let done = merged(&merged(&session, fence), json!({ "summary": "Done" }));
    call(application, AGENT, "CompleteTask", &done).await;
    let next = call(application, AGENT, "ClaimNextTask", &session).await;
    assert_eq!(next["result"]["task"]["key"], "waits", "{next}");

    let text = json!({ "title": "T", "objective": "O", "acceptanceCriteria": ["C"] });
    let again = merged(&text, json!({ "goalId": "goal-1", "key": "needs" }));
    assert_eq!(call(application, ADMIN, "CreateTask", &again).await["result"]["id"], "task-5");

    let written: Time = lease["createdAt"].as_str().unwrap().parse().unwrap();
    clock.advance(written.since(clock.now()) + Duration::from_secs(2 * 24 * 60 * 60));
    let session = call(application, ADMIN, "GetSession", &session).await;
    assert_eq!(session["result"]["status"], "expired");
    runtime.shutdown().await;
}
