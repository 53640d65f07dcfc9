//! Why a store cannot be opened or copied.

use std::path::PathBuf;

/// Why a store cannot be opened or copied. Each message is one line, fit to show a user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// A later release has migrated it.
    #[error("{0} was written by a newer release of MindRail; upgrade to open it")]
    Newer(String),
    /// A database URL makes no sense, for this reason.
    #[error("the database URL is not valid: {0}")]
    Url(String),
    /// A database cannot be reached, or is not fit for use.
    #[error("cannot use {database}: {cause}")]
    Database {
        /// Its hosts and name.
        database: String,
        /// What went wrong.
        cause: String,
    },
    /// A file cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
}
