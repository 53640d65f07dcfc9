//! The inputs of the commands. Each doc comment is also what tools and the reference say.

mod administration;
mod execution;
mod fenced;
mod permissions;
mod planning;
mod sessions;

pub use administration::*;
pub use execution::*;
pub use fenced::*;
pub use permissions::*;
pub use planning::*;
pub use sessions::*;
