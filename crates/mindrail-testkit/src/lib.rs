//! Helpers for MindRail's own tests.

mod caller;
pub mod chaos;
mod clock;
pub mod postgres;
mod probed_store;
mod rig;
mod server_process;
mod skip;
mod spy;
mod transcript;
pub mod verb_matrix;
mod wire;

pub use caller::{Answer, Caller, Exchange, Pending, merged, required_text};
pub use clock::ManualClock;
pub use probed_store::{Failure, Hold, ProbedStore, Usage};
pub use rig::{Rig, ScratchStore};
pub use rustix::process::Signal;
pub use server_process::{ServerBuilder, ServerProcess, isolated};
pub use skip::skip;
pub use spy::{Dispatched, Ruling, Spy};
pub use transcript::wait_until;
pub use wire::{Reply, Wire};
