//! What the server asks of the operating system.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path};

use anyhow::Context;
use rustix::{
    fs::Mode,
    process::{Resource, Rlimit, Signal, getrlimit, setrlimit, umask},
};
use tokio::signal::unix::{SignalKind, signal};

use crate::listener::Capacity;

/// Keeps every file that this process creates from other users, SQLite's own included.
pub(crate) fn create_files_privately() {
    umask(Mode::RWXG | Mode::RWXO);
}

/// Closes a file to other users, if it exists: one that was copied in is often open to them.
pub(crate) fn make_private(path: &Path) -> anyhow::Result<()> {
    let Ok(mode) = fs::metadata(path).map(|it| it.permissions().mode()) else { return Ok(()) };
    if mode & 0o077 == 0 {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700)).with_context(|| {
        format!("other users can use {}, and that cannot be changed", path.display())
    })
}

/// Raises the limit on open files as far as `wanted` connections need, and says how many fit.
///
/// Connections never get the last descriptors, so that the store can always open its files.
pub(crate) fn make_room_for_connections(wanted: usize) -> Capacity {
    /// Kept twice: for the store, and for connections that are being refused.
    const RESERVE: usize = 512;
    let needed = (wanted + 2 * RESERVE) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let raised = Some(needed.min(maximum.unwrap_or(u64::MAX)));
        // If this fails, the warning below says what the old limit allows.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
    }
    let limit = getrlimit(Resource::Nofile).current.map_or(needed, |it| it.min(needed)) as usize;
    let reserve = RESERVE.min(limit / 4);
    let served = wanted.min(limit - 2 * reserve);
    if served < wanted {
        tracing::warn!(
            "the limit of {limit} open files leaves room for {served} connections; raise the \
             hard limit to {needed}, or lower --max-connections"
        );
    }
    Capacity { served, overflow: reserve }
}

/// Takes over the signals, and returns a future that completes on SIGTERM or SIGINT.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    // The handler outlives its stream. With it, a write past a file size limit fails like one to
    // a full disk, and does not kill the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
