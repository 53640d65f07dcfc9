//! Which store the server runs on.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use mindrail_cli::DataDir;
use mindrail_domain::Store;
use mindrail_store::SqliteStore;

use crate::process;

/// The flags that choose the store.
#[derive(Args)]
pub(crate) struct StoreOptions {}

impl StoreOptions {
    pub(crate) async fn open(&self, data_dir: &DataDir) -> anyhow::Result<Arc<dyn Store>> {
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
