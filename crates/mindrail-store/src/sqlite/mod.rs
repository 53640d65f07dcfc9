//! The store of a single server: one SQLite file with a write-ahead log.

mod connection;
mod insert;

use std::{
    ffi::c_int,
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use mindrail_domain::{Capacity, Connection, Mode, Store, StoreError};
use rusqlite::{OpenFlags, config::DbConfig, wal::CheckpointMode};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

use crate::OpenError;

const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("migrations/1.sql"))];

/// The log is copied into the database and started afresh when it has this many pages.
const CHECKPOINT_PAGES: c_int = 4000;
/// How long a checkpoint waits for readers, which are brief unless one is a backup.
const CHECKPOINT_PATIENCE: Duration = Duration::from_millis(250);

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// A SQLite database that syncs every commit. Only one process may write to it.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
}

impl SqliteStore {
    /// Opens the database at `path`, which is created, private to the user, or migrated as needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        let path = path.as_ref();
        Self::prepare(path).map_err(|cause| match cause.downcast_ref() {
            Some(rusqlite_migration::Error::MigrationDefinition(
                MigrationDefinitionError::DatabaseTooFarAhead,
            )) => OpenError::Newer(path.display().to_string()),
            _ => OpenError::File { path: path.into(), cause },
        })
    }

    fn prepare(path: &Path) -> Result<Self, AnyError> {
        // Closing any descriptor of the file drops this process's locks on it, so only a file
        // that is new is ever opened outside SQLite.
        if !path.try_exists()? {
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        }
        let store = Self { path: std::path::absolute(path)? };
        let mut db = store.open_connection(Mode::Write)?;
        // A commit rewrites a dozen pages for a few bytes each, so small pages make it cheaper.
        db.pragma_update(None, "page_size", 2048)?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        Ok(store)
    }

    fn open_connection(&self, mode: Mode) -> rusqlite::Result<rusqlite::Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut db = rusqlite::Connection::open_with_flags(&self.path, flags)?;
        db.set_prepared_statement_cache_capacity(128);
        // Otherwise SQLite may plan a statement again for each set of values bound to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // Without `fullfsync`, a sync on macOS stops at the drive's cache.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")?;
        match mode {
            Mode::Read => db.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1024;")?,
            Mode::Write => {
                db.execute_batch(
                    "PRAGMA cache_size = -4096; PRAGMA temp_store = MEMORY;
                     PRAGMA journal_size_limit = 16777216;",
                )?;
                db.busy_timeout(CHECKPOINT_PATIENCE)?;
                bound_the_log(&mut db)?;
            }
        }
        Ok(db)
    }

    /// Writes a consistent copy of the database at `source`, which may be in use, to a new file.
    pub fn backup(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<(), OpenError> {
        let (source, target) = (source.as_ref(), target.as_ref());
        let blame = |path: &Path| {
            let path = path.to_owned();
            move |cause| OpenError::File { path, cause }
        };
        let db = open_to_copy(source).map_err(blame(source))?;
        copy(&db, target).map_err(blame(target))
    }
}

/// SQLite's own checkpoints never wait, so overlapping readers would let the log grow for ever.
fn bound_the_log(db: &mut rusqlite::Connection) -> rusqlite::Result<()> {
    let mut due_at = CHECKPOINT_PAGES;
    db.wal_hook(Some(move |log: &mut rusqlite::hooks::Wal, pages: c_int| {
        if pages < CHECKPOINT_PAGES {
            due_at = CHECKPOINT_PAGES;
        } else if pages >= due_at {
            due_at = pages.saturating_add(CHECKPOINT_PAGES);
            // The commit is on disk already, so this failing must not make it look failed.
            if let Err(cause) = log.checkpoint_v2(CheckpointMode::RESTART) {
                tracing::warn!(%cause, "a checkpoint was put off");
            }
        }
        Ok(())
    }))
}

fn open_to_copy(source: &Path) -> Result<rusqlite::Connection, AnyError> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE;
    let db = rusqlite::Connection::open_with_flags(source.canonicalize()?, flags)?;
    db.query_row("SELECT count(*) FROM workspaces", [], |_| Ok(()))?;
    Ok(db)
}

/// The copy gets its name only once it is whole and on disk.
fn copy(db: &rusqlite::Connection, target: &Path) -> Result<(), AnyError> {
    let target = std::path::absolute(target)?;
    if target.try_exists()? {
        return Err("it exists already; name a new file".into());
    }
    let directory = target.parent().unwrap_or(&target);
    let partial = tempfile::NamedTempFile::new_in(directory)?;
    db.execute("VACUUM INTO ?", [partial.path().to_str().ok_or("its path is not UTF-8")?])?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(&target)?;
    Ok(File::open(directory)?.sync_all()?)
}

impl Store for SqliteStore {
    fn capacity(&self) -> Capacity {
        Capacity { writers: 1, readers: 4, workspaces_per_commit: 64 }
    }

    fn connect(&self, mode: Mode) -> Result<Box<dyn Connection>, StoreError> {
        let db = self.open_connection(mode).map_err(connection::failure)?;
        Ok(Box::new(connection::SqliteConnection::new(db, mode)))
    }
}
