//! The store that several servers share: a PostgreSQL database, which is their only coordinator.

mod connection;
mod endpoint;
mod failure;
mod link;
mod listen;
mod pulse;
mod schema;
mod session;
mod sql;
mod tls;
mod url;
mod writes;

use std::{fmt, sync::Arc, time::Duration};

use mindrail_domain::{Capacity, Connection, Listener, Mode, Store, StoreError};
use tokio::sync::watch;

use self::{
    connection::PostgresConnection,
    endpoint::{Endpoint, drive, within},
    failure::Failure,
    link::{EventLoop, PATIENCE},
    listen::Ear,
    pulse::Pulse,
};
use crate::OpenError;

/// How long migrating may take, the wait for another server's turn included.
const MIGRATION_PATIENCE: Duration = Duration::from_secs(600);

/// The schema `mindrail` of a PostgreSQL database. Any number of processes may use it at once.
///
/// Its connections block, so they must not be called on an async task's thread. They log in when
/// first used, and again after a failure.
pub struct PostgresStore {
    endpoint: Arc<Endpoint>,
    pulse: Pulse,
    /// Tells this store's announcements from those of others.
    mark: String,
    tells_time: bool,
    /// Dropping it stops the listeners.
    alive: watch::Sender<()>,
}

impl PostgresStore {
    /// Opens the database at a `postgres://` URL, and creates or migrates its tables as needed.
    ///
    /// It blocks, and may be called on any thread. No error quotes the password.
    pub fn open(url: &str) -> Result<Self, OpenError> {
        let endpoint = Endpoint::new(url).map_err(OpenError::Url)?;
        let database = format!("the database {}", endpoint.label());
        Self::start(endpoint).map_err(|failure| match failure {
            Failure::Newer => OpenError::Newer(database),
            cause => OpenError::Database { database, cause: cause.to_string() },
        })
    }

    fn start(endpoint: Endpoint) -> Result<Self, Failure> {
        // The caller's thread may be running an event loop already.
        std::thread::scope(|scope| {
            let work = || EventLoop::new()?.run(prepare(&endpoint));
            let preparing = std::thread::Builder::new().spawn_scoped(scope, work)?;
            preparing.join().unwrap_or(Err(Failure::Lost))
        })?;
        Ok(Self {
            endpoint: Arc::new(endpoint),
            pulse: Pulse::start()?,
            mark: uuid::Uuid::new_v4().simple().to_string(),
            tells_time: true,
            alive: watch::Sender::default(),
        })
    }

    /// The same store, leaving the time to its runtime's clock. This is for tests: servers whose
    /// clocks differ would stretch and cut each other's leases.
    #[must_use]
    pub fn without_database_time(self) -> Self {
        Self { tells_time: false, ..self }
    }
}

async fn prepare(endpoint: &Endpoint) -> Result<(), Failure> {
    let (client, mut wire) = endpoint.connect().await?;
    let check = async {
        schema::check_server(&client).await?;
        Ok(client.batch_execute(sql::SETTINGS).await?)
    };
    within(PATIENCE, drive(&mut wire, check)).await?;
    within(MIGRATION_PATIENCE, drive(&mut wire, schema::migrate(&client))).await
}

impl Store for PostgresStore {
    fn capacity(&self) -> Capacity {
        // A transaction that held two workspaces' locks would let one stall the other.
        Capacity { writers: 4, readers: 4, workspaces_per_commit: 1 }
    }

    fn connect(&self, mode: Mode) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(PostgresConnection::new(self, mode)))
    }

    fn listen(&self, listener: Listener) {
        let ear = Ear { endpoint: self.endpoint.clone(), own_mark: self.mark.clone(), listener };
        if let Err(cause) = ear.start(self.alive.subscribe()) {
            tracing::error!(%cause, "waiters here will not wake for other servers' commits");
        }
    }
}

/// The database's hosts and name, without the credentials.
impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.endpoint.label())
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PostgresStore({self})")
    }
}
