//! Turn-taking between the slots and runners that share a repository.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::Duration,
};

use super::GitError;

/// An exclusive file lock. The system frees it when its holder dies, so none is ever stuck.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock at `path`. Dropping the future gives up the wait.
    pub(super) async fn acquire(path: &Path) -> Result<Self, GitError> {
        let open = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            File::options().create(true).append(true).open(path)
        };
        let file = open().map_err(GitError::at(path))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(25)).await
                }
                Err(TryLockError::Error(cause)) => return Err(GitError::at(path)(cause)),
            }
        }
    }
}
