//! The real runtime on a real store, with a manual clock, for tests that are not async.

#![allow(clippy::expect_used, reason = "a helper's failure is its test's failure")]

use std::{sync::Arc, time::Duration};

use mindrail_application::CancellationToken;
use mindrail_domain::Store;
use mindrail_protocol::{Operation, OperationKind, Response};
use mindrail_runtime::{Runtime, Settings};
use mindrail_store::SqliteStore;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

use crate::{Caller, Hold, ManualClock, ProbedStore, caller::Exchange, postgres, wait_until};

/// Generous, so that a loaded machine passes and a hang still fails.
const PATIENCE: Duration = Duration::from_secs(120);

/// A database that is removed when this is dropped.
pub struct ScratchStore {
    /// The store.
    pub store: Arc<dyn Store>,
    /// Where its files are, if it has any. SQLite's is [`ScratchStore::FILE`].
    pub directory: Option<TempDir>,
    _database: Option<postgres::Database>,
}

impl ScratchStore {
    /// The name of a SQLite database in its directory.
    pub const FILE: &str = "mindrail.db";

    /// An empty SQLite database.
    pub fn sqlite() -> Self {
        let directory = TempDir::new().expect("there is a directory for temporary files");
        let store = SqliteStore::open(directory.path().join(Self::FILE)).expect("SQLite opens");
        Self { store: Arc::new(store), directory: Some(directory), _database: None }
    }

    /// An empty PostgreSQL database, or `None` if the test must be skipped.
    pub fn postgres() -> Option<Self> {
        let database = postgres::database()?;
        Some(Self { store: database.store(), directory: None, _database: Some(database) })
    }
}

/// A running [`Runtime`]. Clones share it, and it shuts down with the last of them.
#[derive(Clone)]
pub struct Rig(Arc<Parts>);

struct Parts {
    runtime: Mutex<Runtime>,
    settings: Mutex<Settings>,
    clock: Arc<ManualClock>,
    store: Arc<ProbedStore>,
    tokio: tokio::runtime::Runtime,
    _scratch: ScratchStore,
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.tokio.block_on(self.runtime.get_mut().shutdown());
    }
}

impl Rig {
    /// The admin credential of every rig.
    pub const ADMIN_TOKEN: &str = "the-admin-token-of-a-rig-for-tests";

    /// Starts on `scratch`.
    pub fn start(scratch: ScratchStore, settings: Settings) -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let tokio = builder.worker_threads(1).enable_all().build().expect("Tokio starts");
        let settings = Settings { admin_token: Some(Self::ADMIN_TOKEN.into()), ..settings };
        let clock = Arc::new(ManualClock::default());
        let store = Arc::new(ProbedStore::new(scratch.store.clone()));
        let starting = Runtime::start(store.clone(), clock.clone(), settings.clone());
        let runtime = Mutex::new(tokio.block_on(starting).expect("the runtime starts"));
        let settings = Mutex::new(settings);
        Self(Arc::new(Parts { runtime, settings, clock, store, tokio, _scratch: scratch }))
    }

    /// Shuts the runtime down and starts another, which knows only what the store holds.
    pub fn restart(&self) {
        self.restart_with(|_| {});
    }

    /// Restarts with other settings.
    pub fn restart_with(&self, change: impl FnOnce(&mut Settings)) {
        let Parts { runtime, settings, clock, store, .. } = &*self.0;
        self.run(self.runtime().shutdown());
        change(&mut settings.lock());
        let starting = Runtime::start(store.clone(), clock.clone(), settings.lock().clone());
        *runtime.lock() = self.run(starting).expect("the runtime starts again");
    }

    /// The runtime that is running now.
    pub fn runtime(&self) -> Runtime {
        self.0.runtime.lock().clone()
    }

    /// The runtime's clock.
    pub fn clock(&self) -> &ManualClock {
        &self.0.clock
    }

    /// The runtime's store.
    pub fn store(&self) -> &ProbedStore {
        &self.0.store
    }

    /// Where background tasks run.
    pub fn tokio(&self) -> &tokio::runtime::Handle {
        self.0.tokio.handle()
    }

    /// Runs a future to its end.
    #[track_caller]
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let bounded = async { tokio::time::timeout(PATIENCE, work).await };
        self.0.tokio.block_on(bounded).expect("it ends in time")
    }

    /// Calls as the holder of `token`, along the path that the adapters take.
    pub fn caller(&self, token: &str) -> Caller {
        let (rig, token) = (self.clone(), token.to_owned());
        Caller::new(self, move |operation, body| rig.exchange(&token, operation, &body))
    }

    /// Calls as the admin.
    pub fn admin(&self) -> Caller {
        self.caller(Self::ADMIN_TOKEN)
    }

    fn exchange(&self, token: &str, operation: Operation, body: &Value) -> Exchange {
        let (application, body) = (self.runtime().application(), body.to_string());
        // Done now, so that commands reach the queue in the order in which they were started.
        let principal = self.run(application.authenticate(token));
        let waits_to_read =
            operation.kind() == OperationKind::Query && body.contains("waitSeconds");
        let call = async move {
            let response = match principal {
                Ok(it) => {
                    application
                        .call(&it, operation, body.as_bytes(), CancellationToken::new())
                        .await
                }
                Err(error) => Response::from(error),
            };
            serde_json::from_str(&response.to_json()).expect("an envelope is JSON")
        };
        if waits_to_read { self.in_background(call) } else { Box::pin(call) }
    }

    /// Makes an exchange go on while nobody asks for its answer.
    pub fn in_background(&self, call: impl Future<Output = Value> + Send + 'static) -> Exchange {
        let task = AbortOnDropHandle::new(self.tokio().spawn(call));
        Box::pin(async { task.await.expect("the call does not panic") })
    }

    /// Returns once the default workspace has dealt with all that was sent before, and with what
    /// is due by the clock. Each command that can be answered by then has been.
    pub fn settle(&self) {
        // Replies go out one by one after their commit, so only a later commit proves them sent.
        for _ in 0..2 {
            self.nudge().answer();
        }
    }

    /// Stops the default workspace's writer. The commands that are started before the hold is
    /// dropped will share one transaction.
    pub fn gather(&self) -> Hold {
        let hold = self.store().hold_commits();
        let _runs_anyway = self.nudge();
        wait_until("a writer is held", || hold.has_caught().then_some(())).expect("it is");
        hold
    }

    /// A command that changes nothing.
    fn nudge(&self) -> crate::Pending {
        self.admin().start(Operation::DisableAgent, json!({ "agentId": "nobody" }))
    }

    /// Returns once exactly `count` calls are waiting.
    #[track_caller]
    pub fn await_waiters(&self, count: usize) {
        let what = format!("{count} calls wait");
        wait_until(&what, || (self.runtime().waiters() == count).then_some(())).expect("they do");
    }
}
