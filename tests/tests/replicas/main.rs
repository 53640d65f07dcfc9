//! Real servers on real PostgreSQL.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

/// A new database, or the end of the test on a machine without PostgreSQL.
macro_rules! database {
    () => {
        match mindrail_testkit::postgres::database() {
            Some(database) => database,
            None => return,
        }
    };
}

mod checker;
mod locks;
mod outages;
mod sharing;
mod starting;
mod store;
mod support;
mod tls;
