//! The databases that MindRail can keep its state in, behind [`mindrail_domain::Store`].
//!
//! A store holds no rules: it loads records, scans an index, and applies change sets.

mod error;
mod partition;
mod postgres;
mod sqlite;

pub use error::OpenError;
pub use postgres::PostgresStore;
pub use sqlite::SqliteStore;
