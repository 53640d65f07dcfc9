//! How a refusal reaches an MCP caller.
//!
//! The [`Matrix`] says which channels the pinned SDK has for each method. The [`REGISTER`] says
//! which one each of MindRail's refusals takes, and the adapter answers from it. Tests hold the
//! matrix to the SDK, and the register to the matrix. [`page`] renders both.

mod answer;
mod channel;
mod check;
mod matrix;
mod page;
mod register;

pub(crate) use answer::{http_reply, tool_result};
pub use channel::{Channel, Era, Mode};
pub use check::{Cell, Matrix, Mismatch};
pub use page::page;
pub use register::{Entry, REGISTER, Refusal};
