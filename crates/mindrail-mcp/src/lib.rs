//! MindRail's MCP tools and resources, for any axum application.
//!
//! [`router`] serves the protocol's HTTP routes and stateless Streamable HTTP at `/mcp`, behind
//! one gate. Merge it into a router of your own, or nest it under a prefix:
//!
//! ```
//! use mindrail_application::Application;
//! use mindrail_http::GateConfig;
//!
//! fn routes(application: Application) -> axum::Router {
//!     axum::Router::new().nest("/api/v1", mindrail_mcp::router(application, GateConfig::default()))
//! }
//! ```
//!
//! [`Stdio`] serves the same tools on standard input and output. The SDK underneath, `rmcp`, logs
//! three lines a request at INFO and whole payloads at TRACE: keep its target at ERROR.

mod caller;
mod coerce;
mod endpoint;
mod handler;
mod mend;
pub mod refusals;
mod resources;
mod schema;
mod stdio;
mod structure;
mod supply;
mod tools;

use axum::response::IntoResponse;
pub use endpoint::McpEndpoint;
use mindrail_application::Application;
use mindrail_http::{Gate, GateConfig, Rejection};
pub use stdio::{Stdio, StdioError};
pub use tools::{Toolset, UnknownToolset, tool_name};

/// What the server tells a model about the work loop.
pub const INSTRUCTIONS: &str = include_str!("instructions.txt");

/// `/v0.1/…` and `/mcp`, behind one gate.
pub fn router(application: Application, config: GateConfig) -> axum::Router {
    let gate = Gate::new(application.clone(), config);
    gate.router().merge(McpEndpoint::new(application).mount(&gate))
}

/// What [`router`]'s gate would answer at `path`, for a host that turns a request away earlier.
pub fn reject(path: &str, rejection: Rejection) -> axum::response::Response {
    match path.strip_prefix("/mcp") {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => refusals::http_reply(rejection),
        _ => rejection.into_response(),
    }
}
