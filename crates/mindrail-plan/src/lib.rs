//! Plan files and policy files, and the commands that apply them. Nothing here calls a server.
//!
//! A [`Document`] is a file's text. [`Plan::parse`] checks it, and [`Plan::compare`] works out the
//! [`Changes`] that bring a goal in line with it. Every [`Mistake`] is found before the first
//! command is sent.
//!
//! ```
//! use mindrail_plan::{Document, Plan};
//!
//! let text = "[goal]\nkey = 'v1'\ntitle = 'Ship'\n[[task]]\nkey = 'a'\ntitle = ''";
//! let mistake = Plan::parse(Document::decode("plan.toml", text.as_bytes())?).unwrap_err();
//! assert_eq!(mistake.to_string(), "plan.toml:6: title: must be 1-160 characters, not 0");
//! # Ok::<(), mindrail_plan::Mistake>(())
//! ```

mod changes;
mod compare;
mod document;
mod graph;
mod plan;
mod policy;
mod seek;

pub use changes::{Changes, Existing, Field, LeftAlone, Obstacle, Revision};
pub use document::{Document, MAX_FILE_BYTES, Mistake};
pub use plan::{Plan, or_title};
pub use policy::parse_policy;
