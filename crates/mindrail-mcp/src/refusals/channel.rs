//! The words of the matrix and the register.

use std::fmt;

/// A family of MCP revisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// Those that begin with `initialize`, up to 2025-11-25.
    Handshake,
    /// 2026-07-28, in which each request carries its own version.
    Inline,
}

impl Era {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Handshake, Self::Inline];
}

impl fmt::Display for Era {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Handshake => "handshake",
            Self::Inline => "2026-07-28",
        })
    }
}

/// How the SDK's HTTP service is set up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// No sessions and JSON answers, as MindRail runs it.
    Stateless,
    /// The SDK's default: sessions that expire, and event streams.
    Stateful,
}

impl Mode {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Stateless, Self::Stateful];
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stateless => "stateless",
            Self::Stateful => "stateful",
        })
    }
}

/// A way in which a refusal can reach the caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    /// A JSON-RPC error with this code, under this HTTP status.
    Rpc(i32, u16),
    /// A result with `isError`.
    ToolError,
    /// A tool that is absent from the list.
    AbsentTool,
    /// Any HTTP status that a layer in front of the SDK chooses.
    Gate,
    /// This HTTP status from the SDK, with no JSON-RPC error in its body.
    Status(u16),
    /// An event stream that ends without an answer.
    ClosedStream,
    /// HTTP 202, and nothing more.
    Silence,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rpc(code, 200) => write!(f, "error {code}"),
            Self::Rpc(code, status) => write!(f, "error {code} in HTTP {status}"),
            Self::ToolError => f.write_str("isError"),
            Self::AbsentTool => f.write_str("absent tool"),
            Self::Gate => f.write_str("gate's status"),
            Self::Status(status) => write!(f, "HTTP {status}"),
            Self::ClosedStream => f.write_str("closed stream"),
            Self::Silence => f.write_str("silence"),
        }
    }
}
