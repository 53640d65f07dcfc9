//! A data directory that servers on one PostgreSQL database share.
//!
//! It then holds no state, only what commands on this machine need: the admin token and an address.

use std::{
    convert::Infallible,
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use mindrail_cli::{DataDir, DataDirError};
use mindrail_client::ServerUrl;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Keeps a server on SQLite out, until the file is dropped, and lets other replicas in.
pub(crate) fn join(data_dir: &DataDir) -> anyhow::Result<File> {
    let path = data_dir.lock_path();
    let failed = || format!("cannot lock {}", path.display());
    let file = File::options().create(true).read(true).append(true).open(&path);
    let file = file.with_context(failed)?;
    match file.try_lock_shared() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(DataDirError::InUse(data_dir.path().into()).into()),
        Err(TryLockError::Error(cause)) => Err(cause).with_context(failed),
    }
}

/// Runs `work` while no other server does, so that those who start together make one admin token.
pub(crate) fn in_turn<T>(
    data_dir: &DataDir,
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let path = data_dir.path().join("start.lock");
    let turn = File::options().create(true).append(true).open(&path);
    let _turn = (turn.and_then(|file| file.lock().map(|()| file)))
        .with_context(|| format!("cannot lock {}", path.display()))?;
    work()
}

fn note_path(data_dir: &DataDir) -> PathBuf {
    data_dir.path().join("postgres.name")
}

/// The database that the directory's latest server ran on, if that was PostgreSQL.
pub(crate) fn noted_database(data_dir: &DataDir) -> Option<String> {
    fs::read_to_string(note_path(data_dir)).ok()
}

/// Notes the database, unless that would let commands on this machine reach the wrong one.
pub(crate) fn note_database(data_dir: &DataDir, database: &str) -> anyhow::Result<()> {
    in_turn(data_dir, || {
        let (noted, path) = (noted_database(data_dir), note_path(data_dir));
        if noted.as_deref() == Some(database) {
            return Ok(());
        }
        ensure!(
            data_dir.live_address().is_none(),
            "a server on another database ({}) is using {}; pass another --data-dir",
            noted.unwrap_or_default(),
            data_dir.path().display()
        );
        fs::write(&path, database).with_context(|| format!("cannot write {}", path.display()))
    })
}

/// Notes that the directory's own SQLite file is the store again.
pub(crate) fn forget_database(data_dir: &DataDir) -> anyhow::Result<()> {
    let path = note_path(data_dir);
    match fs::remove_file(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Offers this server's address whenever the directory has no live one, until dropped.
pub(crate) async fn stand_in(data_dir: &DataDir, url: &ServerUrl) -> Infallible {
    let mut _published = None;
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        if data_dir.live_address().is_none() {
            _published = data_dir.publish_address(url).ok();
        }
    }
}
