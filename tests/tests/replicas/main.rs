//! Real servers on real PostgreSQL.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod store;

use mindrail_testkit::{postgres::Database, wait_until};

/// Ends every server's sessions, as an operator or a failover would.
fn end_sessions(database: &Database) {
    database.sql(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'mindrail'",
    );
}

fn wait_for_a_lock_wait(database: &Database) {
    let waits = "SELECT count(*) FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'";
    wait_until("a session waits for a lock", || (database.sql(waits) != "0").then_some(()))
        .unwrap();
}
