//! Real PostgreSQL for tests, from the machine's own programs.
//!
//! ```no_run
//! let Some(database) = mindrail_testkit::postgres::database() else { return };
//! let store = database.store();
//! ```

#![allow(clippy::expect_used, clippy::panic, reason = "a helper's failure is its test's failure")]

mod cluster;
mod database;
mod programs;
mod proxy;

use std::sync::LazyLock;

pub use cluster::{Cluster, Durability};
pub use database::{Database, Psql};
pub use programs::{HOW_TO_INSTALL, is_installed, program};
pub use proxy::{Cut, Proxy};

/// Names a running cluster's [URL](Cluster::url), so that test programs need not start their own.
pub const SHARED_CLUSTER: &str = "TEST_POSTGRES_URL";

/// A new, empty database in a cluster that tests share, or `None` if the test must be skipped.
pub fn database() -> Option<Database> {
    // It is never dropped, and stops when this process ends.
    static OWN: LazyLock<Cluster> =
        LazyLock::new(|| Cluster::start(Durability::Off).expect("PostgreSQL starts"));
    is_at_hand().then(|| {
        let url = std::env::var(SHARED_CLUSTER).unwrap_or_else(|_| OWN.url());
        Database::create(&url, "").expect("a database can be created")
    })
}

/// A cluster that one test may stop and configure, or `None` if the test must be skipped.
pub fn cluster() -> Option<Cluster> {
    is_at_hand().then(|| Cluster::start(Durability::Off).expect("PostgreSQL starts"))
}

fn is_at_hand() -> bool {
    if !is_installed() {
        crate::skip(HOW_TO_INSTALL);
    }
    is_installed()
}
