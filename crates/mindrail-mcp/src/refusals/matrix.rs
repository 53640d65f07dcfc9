//! The channels by which the pinned SDK can refuse each method that a client can send.
//!
//! This is what `rmcp` does, not what the specification allows: a test drives the SDK for every
//! cell. After a change here, run `cargo xtask codegen`.

use super::Channel::{self, AbsentTool, ClosedStream, Gate, Rpc, Silence, Status, ToolError};

pub(super) const FILE: &str = "crates/mindrail-mcp/src/refusals/matrix.rs";
pub(super) const SDK_VERSION: &str = "3.17.1";

/// Stateless in the handshake era and under 2026-07-28, then stateful likewise. A cell is the
/// union of its sets.
pub(super) type Columns = [&'static [&'static [Channel]]; 4];

/// Methods whose rows are the same.
pub(super) struct Group {
    pub(super) name: &'static str,
    pub(super) methods: &'static [&'static str],
    pub(super) channels: Columns,
}

/// A layer in front, an unreadable message, a foreign host, `Accept`, size and media type.
const TRANSPORT: &[Channel] =
    &[Gate, Rpc(-32700, 400), Rpc(-32600, 400), Status(403), Status(406), Status(413), Status(415)];
/// A factory that fails, or a server that stops before its handler answers.
const NO_HANDLER: &[Channel] = &[Status(500)];
/// An unknown version header, or no session id.
const BAD_HEADER: &[Channel] = &[Status(400)];
/// Headers that contradict the body.
const MISMATCH: &[Channel] = &[Rpc(-32020, 400)];
/// Missing `_meta`, or an unsupported version in it.
const BAD_META: &[Channel] = &[Rpc(-32602, 400), Rpc(-32022, 400)];
/// A handler's errors and its panic.
const HANDLER: &[Channel] =
    &[Rpc(-32002, 200), Rpc(-32601, 200), Rpc(-32602, 200), Rpc(-32603, 200)];
/// The same, as 2026-07-28 rewrites them.
const HANDLER_INLINE: &[Channel] = &[Rpc(-32601, 404), Rpc(-32602, 200), Rpc(-32603, 200)];
const DECLINED: &[Channel] = &[Rpc(-32601, 200)];
const DECLINED_INLINE: &[Channel] = &[Rpc(-32601, 404)];
/// A session that has expired.
const EXPIRED: &[Channel] = &[Status(404)];
/// A request that is cancelled, or whose session or server ends, while it runs.
const CUT_OFF: &[Channel] = &[ClosedStream];

/// What every row has besides its own.
pub(super) const EVERY_METHOD: Columns = [
    &[TRANSPORT, NO_HANDLER],
    &[TRANSPORT, NO_HANDLER, MISMATCH],
    &[TRANSPORT, BAD_HEADER],
    &[TRANSPORT, NO_HANDLER, MISMATCH],
];

pub(super) const GROUPS: &[Group] = &[
    Group {
        name: "Handshake",
        methods: &["initialize"],
        channels: [
            &[HANDLER],
            &[HANDLER_INLINE],
            &[HANDLER, NO_HANDLER],
            &[HANDLER_INLINE, DECLINED],
        ],
    },
    Group {
        name: "Discovery",
        methods: &["server/discover"],
        channels: [
            &[BAD_HEADER, &[Rpc(-32602, 400)]],
            &[BAD_META, HANDLER_INLINE],
            &[&[Rpc(-32602, 400)]],
            &[BAD_META, HANDLER_INLINE],
        ],
    },
    Group {
        name: "Listing tools",
        methods: &["tools/list"],
        channels: [
            &[BAD_HEADER, HANDLER, &[AbsentTool]],
            &[BAD_META, HANDLER_INLINE, &[AbsentTool]],
            &[EXPIRED, CUT_OFF, HANDLER, &[AbsentTool]],
            &[BAD_META, HANDLER_INLINE, &[AbsentTool]],
        ],
    },
    Group {
        name: "Calling tools",
        methods: &["tools/call"],
        channels: [
            &[BAD_HEADER, HANDLER, &[ToolError]],
            &[BAD_META, HANDLER_INLINE, &[ToolError]],
            &[EXPIRED, CUT_OFF, HANDLER, &[ToolError]],
            &[BAD_META, HANDLER_INLINE, &[ToolError]],
        ],
    },
    Group {
        name: "Both eras",
        methods: &[
            "resources/list",
            "resources/templates/list",
            "resources/read",
            "prompts/list",
            "prompts/get",
            "completion/complete",
            "unknown/method",
        ],
        channels: [
            &[BAD_HEADER, HANDLER],
            &[BAD_META, HANDLER_INLINE],
            &[EXPIRED, CUT_OFF, HANDLER],
            &[BAD_META, HANDLER_INLINE],
        ],
    },
    Group {
        name: "Handshake era only",
        methods: &["ping", "resources/subscribe", "resources/unsubscribe", "logging/setLevel"],
        channels: [
            &[BAD_HEADER, HANDLER],
            &[BAD_META, DECLINED_INLINE],
            &[EXPIRED, CUT_OFF, HANDLER],
            &[BAD_META, DECLINED_INLINE],
        ],
    },
    Group {
        name: "2026-07-28 only",
        methods: &["subscriptions/listen"],
        channels: [
            &[BAD_HEADER, DECLINED],
            &[BAD_META, HANDLER_INLINE, DECLINED, CUT_OFF],
            &[EXPIRED, DECLINED],
            &[BAD_META, HANDLER_INLINE, DECLINED, CUT_OFF],
        ],
    },
    Group {
        name: "Extensions that are not declared",
        methods: &[
            "tasks/get",
            "tasks/update",
            "tasks/cancel",
            "skills/list",
            "skills/get",
            "resources/directory/read",
        ],
        channels: [
            &[BAD_HEADER, DECLINED],
            &[BAD_META, DECLINED_INLINE],
            &[EXPIRED, DECLINED],
            &[BAD_META, DECLINED_INLINE],
        ],
    },
    Group {
        name: "Notifications",
        methods: &[
            "notifications/initialized",
            "notifications/cancelled",
            "notifications/progress",
            "notifications/roots/list_changed",
            "notifications/unknown",
        ],
        channels: [
            &[BAD_HEADER, &[Silence]],
            &[BAD_HEADER, &[Silence]],
            &[EXPIRED, &[Silence]],
            &[BAD_HEADER, &[Silence]],
        ],
    },
];
