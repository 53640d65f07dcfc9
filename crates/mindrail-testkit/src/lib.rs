//! Helpers for MindRail's own tests.

pub mod postgres;
mod server_process;
mod skip;
mod spy;
mod transcript;
pub mod verb_matrix;
mod wire;

pub use rustix::process::Signal;
pub use server_process::{ServerBuilder, ServerProcess, isolated};
pub use skip::skip;
pub use spy::{Dispatched, Ruling, Spy};
pub use transcript::wait_until;
pub use wire::{Reply, Wire};
