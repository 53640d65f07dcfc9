//! What a workspace stores.

mod access;
mod audit;
mod execution;
mod permissions;
mod work;

pub use access::*;
pub use audit::*;
pub use execution::*;
pub use permissions::*;
pub use work::*;
