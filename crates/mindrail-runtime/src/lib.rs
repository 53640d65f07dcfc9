//! Runs MindRail's rules over a store: the queue, the commit loop and the waiters.
//!
//! A [`Runtime`] implements all three ports of `mindrail-application`. Commands queue by
//! workspace. A writer thread takes whatever is queued, runs it in one transaction, syncs once,
//! and only then replies. Queries run beside it, each on one committed state.

mod authentication;
mod clock;
mod desk;
mod job;
mod lane;
mod queries;
mod quota;
mod readers;
mod refusals;
mod runtime;
mod settings;
mod timers;
mod waiters;
mod writer;

pub use clock::{Clock, SystemClock};
pub use runtime::Runtime;
pub use settings::{Observer, Settings};
