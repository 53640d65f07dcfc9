//! Every refusal that MindRail makes over MCP, and its channel.

use mindrail_http::Cause;
use mindrail_protocol::{ErrorCode, ProtocolError};

use super::{
    Channel::{self, AbsentTool, Gate, Rpc, ToolError},
    Era,
};

/// A kind of refusal. Its [`Entry`] says when it is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// Made before the SDK sees the message.
    Gate(Cause),
    /// A tool is not listed.
    UnlistedTool,
    /// Such a tool is called all the same.
    WithheldTool,
    /// No tool has the name.
    UnknownTool,
    /// The arguments are not valid.
    BadArguments,
    /// The dispatcher is overloaded or shutting down.
    Unavailable,
    /// Any other protocol error of a tool call.
    ProtocolError,
    /// No such resource.
    MissingResource,
    /// A resource that this caller cannot ask for.
    RefusedRead,
    /// A resource that cannot be read now.
    FailedRead,
    /// The params do not fit the method.
    BadParams,
    /// A method that MindRail does not serve.
    UnknownMethod,
}

/// One refusal in the register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// Which.
    pub refusal: Refusal,
    /// When it is made.
    pub when: &'static str,
    /// The methods that can meet it; none stands for all.
    pub methods: &'static [&'static str],
    /// Its channel in the handshake era. A handler returns this one in both.
    pub handshake: Channel,
    /// What the SDK makes of that under 2026-07-28.
    pub inline: Channel,
}

impl Entry {
    /// Its channel in `era`.
    pub const fn channel(&self, era: Era) -> Channel {
        match era {
            Era::Handshake => self.handshake,
            Era::Inline => self.inline,
        }
    }

    const fn or_inline(self, inline: Channel) -> Self {
        Self { inline, ..self }
    }
}

const fn entry(
    refusal: Refusal,
    methods: &'static [&'static str],
    channel: Channel,
    when: &'static str,
) -> Entry {
    Entry { refusal, when, methods, handshake: channel, inline: channel }
}

const fn gate(cause: Cause, when: &'static str) -> Entry {
    entry(Refusal::Gate(cause), &[], Gate, when)
}

const CALL: &[&str] = &["tools/call"];
const READ: &[&str] = &["resources/read"];
const WITH_PARAMS: &[&str] =
    &["tools/list", "tools/call", "resources/list", "resources/templates/list", "resources/read"];
const DECLINED: &[&str] = &[
    "completion/complete",
    "logging/setLevel",
    "prompts/list",
    "prompts/get",
    "resources/subscribe",
    "resources/unsubscribe",
    "resources/directory/read",
    "subscriptions/listen",
    "skills/list",
    "skills/get",
    "tasks/get",
    "tasks/update",
    "tasks/cancel",
    "unknown/method",
];

/// The register, in the order of the checks.
#[rustfmt::skip]
pub const REGISTER: &[Entry] = &[
    gate(Cause::Host, "A foreign `Host`"),
    gate(Cause::Origin, "A foreign `Origin`"),
    gate(Cause::Token, "No token, or an unknown, revoked or expired one"),
    gate(Cause::Unverified, "The token cannot be checked: a failing store, or shutdown"),
    gate(Cause::Verb, "A verb other than POST"),
    gate(Cause::Rate, "The token is past its rate limit"),
    gate(Cause::Overload, "Overload: too many bytes in flight"),
    gate(Cause::Size, "A body over 1 MiB"),
    gate(Cause::SlowBody, "A body that arrives too slowly"),
    gate(Cause::Route, "A path below `/mcp`"),
    gate(Cause::Malformed, "An unknown toolset or protocol version, or a broken body"),
    gate(Cause::MediaType, "A body that is not declared as JSON"),
    entry(Refusal::UnknownMethod, DECLINED, Rpc(-32601, 200), "A method that MindRail declines")
        .or_inline(Rpc(-32601, 404)),
    entry(Refusal::BadParams, WITH_PARAMS, Rpc(-32602, 200), "Params that do not fit the method"),
    entry(Refusal::UnlistedTool, &["tools/list"], AbsentTool,
        "A tool above the role, outside the toolset or not supported"),
    entry(Refusal::UnknownTool, CALL, Rpc(-32602, 200), "A name that no tool has"),
    entry(Refusal::WithheldTool, CALL, ToolError, "A call of a withheld tool"),
    entry(Refusal::BadArguments, CALL, ToolError, "Bad arguments"),
    entry(Refusal::Unavailable, CALL, ToolError,
        "Shutdown, overload of the queue or the waiters, or a failing store"),
    entry(Refusal::ProtocolError, CALL, ToolError, "Any other protocol error"),
    entry(Refusal::MissingResource, READ, Rpc(-32002, 200), "A missing resource")
        .or_inline(Rpc(-32602, 200)),
    entry(Refusal::RefusedRead, READ, Rpc(-32602, 200),
        "A resource of another workspace, or with a malformed id"),
    entry(Refusal::FailedRead, READ, Rpc(-32603, 200),
        "A read during shutdown, overload or a fault"),
];

impl Refusal {
    /// Its place in the register.
    pub fn entry(self) -> Option<&'static Entry> {
        REGISTER.iter().find(|entry| entry.refusal == self)
    }

    pub(crate) fn of_tool_call(error: &ProtocolError) -> Self {
        match error.code {
            ErrorCode::InvalidInput => Self::BadArguments,
            ErrorCode::Unavailable => Self::Unavailable,
            _ => Self::ProtocolError,
        }
    }

    pub(crate) fn of_read(error: &ProtocolError) -> Self {
        match error.code {
            ErrorCode::NotFound => Self::MissingResource,
            code if error.retryable || code == ErrorCode::InternalError => Self::FailedRead,
            _ => Self::RefusedRead,
        }
    }
}
