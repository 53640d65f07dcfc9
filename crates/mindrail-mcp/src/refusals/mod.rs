//! How a refusal reaches an MCP caller.
//!
//! The [`REGISTER`] says which channel each of MindRail's refusals takes, and the adapter answers
//! from it.

mod answer;
mod channel;
mod register;

pub(crate) use answer::{http_reply, tool_result};
pub use channel::{Channel, Era, Mode};
pub use register::{Entry, REGISTER, Refusal};
