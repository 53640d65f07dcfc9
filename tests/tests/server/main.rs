//! `mindrail serve`, `backup` and `restore`, as built and run.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backup;
mod connections;
mod credentials;
mod flags;
#[cfg(target_os = "linux")]
mod full_disk;
mod housekeeping;
mod limits;
mod logs;
mod metrics;
mod replay;
mod shutdown;
mod startup;
mod support;
mod tls;
