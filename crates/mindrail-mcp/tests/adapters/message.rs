//! MCP messages as a client of each era sends them, and the channel of what comes back.

use mindrail_mcp::refusals::{Channel, Era};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Message {
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) json: Value,
}

pub(crate) fn version(era: Era) -> &'static str {
    match era {
        Era::Handshake => "2025-11-25",
        Era::Inline => "2026-07-28",
    }
}

impl Message {
    pub(crate) fn new(era: Era, method: &str, mut params: Value) -> Self {
        let mut headers = vec![
            ("content-type", "application/json".to_owned()),
            ("accept", "application/json, text/event-stream".into()),
            ("mcp-protocol-version", version(era).into()),
        ];
        if era == Era::Inline {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": version(era),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            headers.push(("mcp-method", method.into()));
            let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
            headers.extend(name.map(|name| ("mcp-name", name.into())));
        }
        let mut json = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        if !method.starts_with("notifications/") {
            json["id"] = 7.into();
        }
        Self { headers, json }
    }

    /// A well-formed message of any method.
    pub(crate) fn sample(era: Era, method: &str) -> Self {
        let params = match method {
            "initialize" => json!({
                "protocolVersion": version(era),
                "capabilities": {},
                "clientInfo": { "name": "test", "version": "1" },
            }),
            "tools/call" | "prompts/get" => json!({ "name": "probe" }),
            "resources/read"
            | "resources/subscribe"
            | "resources/unsubscribe"
            | "resources/directory/read"
            | "skills/get" => json!({ "uri": "skill://probe/SKILL.md" }),
            "completion/complete" => json!({
                "ref": { "type": "ref/prompt", "name": "probe" },
                "argument": { "name": "a", "value": "b" },
            }),
            "logging/setLevel" => json!({ "level": "info" }),
            "subscriptions/listen" => json!({ "notifications": { "toolsListChanged": true } }),
            "tasks/get" | "tasks/cancel" => json!({ "taskId": "t" }),
            "tasks/update" => json!({ "taskId": "t", "inputResponses": {} }),
            "notifications/cancelled" => json!({ "requestId": 7 }),
            "notifications/progress" => json!({ "progressToken": 1, "progress": 1 }),
            _ => json!({}),
        };
        Self::new(era, method, params)
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self = self.without(name);
        self.headers.push((name, value.to_string()));
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.headers.retain(|header| header.0 != name);
        self
    }

    pub(crate) fn signed(self, token: &str) -> Self {
        self.with("authorization", format!("Bearer {token}"))
    }
}

/// The JSON-RPC answer in a JSON body or an event stream, or `null`.
pub(crate) fn answer_in(body: &str) -> Value {
    let messages = body.lines().map(|line| line.strip_prefix("data:").unwrap_or(line));
    let mut messages = messages.filter_map(|text| serde_json::from_str::<Value>(text).ok());
    messages.find(|it| it.get("result").or(it.get("error")).is_some()).unwrap_or_default()
}

/// How an answer refuses, if it does. `tool` is one that a list should hold.
pub(crate) fn channel_of(status: u16, body: &str, tool: &str) -> Option<Channel> {
    let answer = answer_in(body);
    let lacks_tool = |tools: &Vec<Value>| tools.iter().all(|it| it["name"] != tool);
    Some(match (status, answer["error"]["code"].as_i64()) {
        (400.., Some(-32000)) => Channel::Gate,
        (_, Some(code)) => Channel::Rpc(code.try_into().unwrap(), status),
        (202, None) => Channel::Silence,
        (200, None) if answer.is_null() => Channel::ClosedStream,
        (200, None) if answer["result"]["isError"] == true => Channel::ToolError,
        (200, None) if answer["result"]["tools"].as_array().is_some_and(lacks_tool) => {
            Channel::AbsentTool
        }
        (200, None) => return None,
        (status, None) => Channel::Status(status),
    })
}
