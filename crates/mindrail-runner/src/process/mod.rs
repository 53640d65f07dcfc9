//! Child processes: finding them, watching them, and ending all of them.

mod child;
mod environment;
mod log;
mod program;
mod supervisor;

pub(crate) use child::{Ending, Launch};
pub(crate) use environment::Withheld;
pub(crate) use log::Log;
pub use program::Program;
pub use supervisor::supervise;
