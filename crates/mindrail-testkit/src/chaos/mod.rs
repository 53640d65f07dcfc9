//! Load for servers that are being killed, and the checks that nothing was lost or doubled.
//!
//! A [`Workload`]'s clients write down each command and what they heard of it. When it ends,
//! [`check`] compares that history with what the store holds.

mod checker;
mod evidence;
mod syncs;
mod worker;
mod workload;

pub use checker::{Breach, Violation, check};
pub use evidence::{Entry, Evidence, Outcome, Stored};
pub use syncs::{PROBE_PREFIX, SyncCount, count_syncs};
pub use workload::{Work, Workload};
