//! MindRail's rules, and the traits of the stores that hold their state.
//!
//! Everything here is synchronous and deterministic: the time and randomness are passed in, and
//! state is read through a [`View`]. A [`Batch`] runs commands against a [`Cache`] and ends with
//! one [`ChangeSet`], which a store applies in one transaction. A [`Snapshot`] answers queries.
//!
//! Stores know no rules. They keep numbered records as bytes and one ordered set of byte keys,
//! and every list and queue is a range of those keys, which this crate derives from the records.

mod batch;
mod budget;
mod fault;
mod order;
mod queries;
mod rules;
mod state;
mod store;
mod wait;

pub use batch::{Answer, Batch, Lifetimes};
pub use fault::Fault;
pub use order::Order;
pub use queries::{Reading, Snapshot, list_workspaces};
pub use rules::sessions::owner_by_id;
pub use state::Cache;
pub use store::*;
pub use wait::{Demand, Signals, Subject, Wait};
