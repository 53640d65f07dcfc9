//! The directory that a server and the commands on its machine share.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use mindrail_application::Secret;
use mindrail_client::ServerUrl;
use tempfile::NamedTempFile;

/// Where a server keeps its data, its admin token and its address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataDir(PathBuf);

/// Why a data directory cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DataDirError {
    /// There is no default location.
    #[error("cannot find your home directory; pass --data-dir")]
    NoHome,
    /// Another server holds the lock.
    #[error("another server is using {}; stop it, or pass another --data-dir", .0.display())]
    InUse(PathBuf),
    /// A file operation failed.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// On which file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Keeps a server's recorded address valid until it is dropped or the process dies.
#[derive(Debug)]
#[must_use = "clients trust the address only while this lives"]
pub struct PublishedAddress {
    _locked: File,
}

impl DataDir {
    /// The directory that was `given`, or else `mindrail` in the user's data directory.
    pub fn locate(given: Option<PathBuf>) -> Result<Self, DataDirError> {
        let usual = || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("mindrail"));
        given.or_else(usual).map(Self).ok_or(DataDirError::NoHome)
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file that holds the admin token.
    pub fn admin_token_path(&self) -> PathBuf {
        self.0.join("admin.token")
    }

    /// The file that a running server keeps locked.
    pub fn lock_path(&self) -> PathBuf {
        self.0.join("server.lock")
    }

    /// The file that holds the server's URL.
    pub fn address_path(&self) -> PathBuf {
        self.0.join("server.url")
    }

    /// Creates the directory with mode 0700, unless it exists.
    pub fn create(&self) -> Result<(), DataDirError> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0).map_err(failed("create", &self.0))
    }

    /// Takes the server's lock, which holds until the returned file is closed.
    pub fn lock(&self) -> Result<File, DataDirError> {
        let path = self.lock_path();
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(failed("open", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(DataDirError::InUse(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(failed("lock", &path)(cause)),
        }
    }

    /// The stored admin token, if there is one.
    pub fn admin_token(&self) -> Result<Option<Secret>, DataDirError> {
        let path = self.admin_token_path();
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').trim().into())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(failed("read", &path)(cause)),
        }
    }

    /// The stored admin token, made with mode 0600 if it is missing. Hold the [lock](Self::lock).
    pub fn ensure_admin_token(&self) -> Result<Secret, DataDirError> {
        if let Some(token) = self.admin_token()? {
            return Ok(token);
        }
        let path = self.admin_token_path();
        let token = Secret::generate().map_err(failed("make a token for", &path))?;
        self.replace(&path, token.expose(), File::sync_all)?;
        Ok(token)
    }

    /// Records the URL at which the calling server listens.
    ///
    /// The record itself is locked, so an address that a dead server left behind is never taken
    /// for a live one, and a client's look at it never gets in the way of a starting server.
    pub fn publish_address(&self, url: &ServerUrl) -> Result<PublishedAddress, DataDirError> {
        let file = self.replace(&self.address_path(), url.as_str(), File::lock)?;
        Ok(PublishedAddress { _locked: file })
    }

    /// The URL that the latest server recorded, whether or not it still runs.
    pub fn recorded_address(&self) -> Option<ServerUrl> {
        fs::read_to_string(self.address_path()).ok()?.parse().ok()
    }

    /// The URL of the server that runs on this directory now, if one does.
    pub fn live_address(&self) -> Option<ServerUrl> {
        let file = File::open(self.address_path()).ok()?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => io::read_to_string(file).ok()?.parse().ok(),
            _ => None,
        }
    }

    /// Puts a one-line file with mode 0600 in place, whole or not at all.
    pub(crate) fn replace(
        &self,
        path: &Path,
        line: &str,
        before_it_shows: fn(&File) -> io::Result<()>,
    ) -> Result<File, DataDirError> {
        let write = || {
            let mut file = NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{line}")?;
            before_it_shows(file.as_file())?;
            Ok(file.persist(path)?)
        };
        write().map_err(failed("write", path))
    }
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> DataDirError {
    move |cause| DataDirError::Io { action, path: path.into(), cause }
}
