//! Which store the server runs on.

use std::{fs::File, path::PathBuf, sync::Arc};

use clap::Args;
use mindrail_cli::DataDir;
use mindrail_domain::Store;
use mindrail_store::{PostgresStore, SqliteStore};

use crate::{process, replica};

pub(crate) const DATABASE_URL: &str = "MINDRAIL_DATABASE_URL";

/// The flags that choose the store.
#[derive(Args)]
pub(crate) struct StoreOptions {
    /// Keep the state in this PostgreSQL database, which several servers may share; with a
    /// password, prefer the variable [default: SQLite in the data directory]
    // Plain text here, since the parser would quote a value that it refused.
    #[arg(long, env = DATABASE_URL, hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl StoreOptions {
    /// Whether other servers may use the same store.
    pub(crate) fn is_shared(&self) -> bool {
        self.database_url.is_some()
    }

    /// Takes the data directory until the file is dropped: for itself, or as one of its replicas.
    pub(crate) fn lock(&self, data_dir: &DataDir) -> anyhow::Result<File> {
        if self.is_shared() { replica::join(data_dir) } else { Ok(data_dir.lock()?) }
    }

    pub(crate) async fn open(&self, data_dir: &DataDir) -> anyhow::Result<Arc<dyn Store>> {
        if let Some(url) = &self.database_url {
            let store = PostgresStore::open(url)?;
            replica::note_database(data_dir, &store.to_string())?;
            tracing::info!(database = %store, "using PostgreSQL");
            return Ok(Arc::new(store));
        }
        replica::forget_database(data_dir)?;
        let files = sqlite_files(data_dir);
        files.iter().try_for_each(|file| process::make_private(file))?;
        let [database, ..] = files;
        Ok(Arc::new(SqliteStore::open(database)?))
    }
}

/// The database, then the files that SQLite keeps beside it.
pub(crate) fn sqlite_files(data_dir: &DataDir) -> [PathBuf; 3] {
    ["mindrail.db", "mindrail.db-wal", "mindrail.db-shm"].map(|name| data_dir.path().join(name))
}
