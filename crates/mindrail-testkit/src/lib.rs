//! Helpers for MindRail's own tests.

mod server_process;
mod transcript;

pub use rustix::process::Signal;
pub use server_process::{ServerBuilder, ServerProcess, isolated};
pub use transcript::wait_until;
