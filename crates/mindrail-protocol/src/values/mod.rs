//! Bounded values, from which records and inputs are built.

mod compound;
mod ids;
mod list;
mod macros;
mod numbers;
mod text;
mod time;

pub use compound::*;
pub use ids::*;
pub use list::*;
pub(crate) use macros::*;
pub use numbers::*;
pub use text::*;
pub use time::*;

/// The rule that a value breaks, worded to follow the name of its field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(pub(crate) String);

impl InvalidValue {
    pub(crate) fn new(rule: impl Into<String>) -> Self {
        Self(rule.into())
    }
}
