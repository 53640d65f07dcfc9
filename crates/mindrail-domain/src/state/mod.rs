//! A workspace's state: what is stored, how it is indexed, and the working copy that rules use.

mod cache;
mod encoding;
mod events;
mod head;
mod index;
mod lists;
mod queue;
mod records;
mod working_set;

pub use cache::Cache;
use encoding::*;
pub(crate) use events::*;
pub(crate) use head::*;
pub(crate) use lists::*;
pub(crate) use queue::*;
pub(crate) use records::*;
pub(crate) use working_set::*;
