//! The MindRail protocol, version 0.1: its values, records, operations and envelopes.
//!
//! A value of any type here is valid: limits are checked when it is built or decoded, and the
//! same limits appear in its JSON Schema. Each [`Operation`] is declared once, in the catalogue,
//! and routes, tools, the typed client and the reference all derive from that declaration.
//!
//! ```
//! use mindrail_protocol::{Call, Operation, Query, Request};
//!
//! let request = Request::decode(Operation::GetTask, br#"{"taskId": "task-42"}"#)?;
//! assert!(matches!(request.call, Call::Query(Query::GetTask(_))));
//!
//! let refusal = Request::decode(Operation::GetTask, br#"{"taskId": ""}"#).unwrap_err();
//! assert!(refusal.message.starts_with("taskId: "));
//! # Ok::<(), mindrail_protocol::ProtocolError>(())
//! ```

mod authority;
mod call;
mod catalogue;
mod commands;
mod decode;
mod error;
mod operation;
mod queries;
mod records;
mod request;
mod response;
mod results;
mod schema;
mod values;

pub use authority::*;
pub use call::*;
pub use catalogue::*;
pub use commands::*;
pub use error::*;
pub use operation::*;
pub use queries::*;
pub use records::*;
pub use request::*;
pub use response::*;
pub use results::*;
pub use schema::without_null;
pub use values::*;

/// The version of the protocol that this crate describes.
pub const PROTOCOL_VERSION: &str = "0.1";

/// The size of JSON that a page or a briefing stays within, unless one record alone is larger.
pub const PAGE_BYTES: usize = 48 * 1024;

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The comparison is quadratic, and no name of ours is this long.
    let name: String = name.chars().take(64).collect::<String>().to_lowercase();
    candidates
        .into_iter()
        .map(|known| (strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase()), known))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}
