//! An MCP host, as far as the bridge can tell.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use mindrail_protocol::Lease;
use mindrail_testkit::wait_until;
use serde_json::{Value, json};

use crate::world::*;

pub(crate) struct Host {
    pub(crate) bridge: Running,
    pub(crate) instructions: String,
    last_id: u64,
}

impl Host {
    pub(crate) fn start(command: &mut Command) -> Self {
        let bridge = start_with(command, Stdio::piped());
        let mut host = Self { bridge, instructions: String::new(), last_id: 0 };
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        host.instructions = host.ask("initialize", hello)["instructions"].as_str().unwrap().into();
        host.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        host
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.bridge.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        let answer = wait_until("the bridge answers", || {
            let text = self.bridge.stdout();
            let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            let mut messages = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
            messages.find(|message| message["id"] == self.last_id)
        });
        answer.unwrap()["result"].take()
    }

    /// The tools' names without their prefix, and all of their definitions as text.
    pub(crate) fn tools(&mut self) -> (Vec<String>, String) {
        let tools = self.ask("tools/list", json!({}))["tools"].take();
        let name = |tool: &Value| tool["name"].as_str().unwrap().replace("mindrail_", "");
        let mut names: Vec<_> = tools.as_array().unwrap().iter().map(name).collect();
        names.sort();
        (names, tools.to_string())
    }

    /// The envelope that a tool answers with.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let call = json!({ "name": format!("mindrail_{tool}"), "arguments": arguments });
        self.ask("tools/call", call)["structuredContent"].take()
    }

    /// The result of a call that must succeed.
    #[track_caller]
    pub(crate) fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let mut envelope = self.call(tool, arguments);
        assert!(envelope["result"].is_object(), "{envelope}");
        envelope["result"].take()
    }

    pub(crate) fn claim(&mut self) -> Lease {
        serde_json::from_value(self.result("claim_next_task", json!({}))["lease"].take()).unwrap()
    }

    /// Closes the bridge's input.
    pub(crate) fn quit(mut self) -> Ended {
        self.bridge.child.stdin.take();
        self.bridge.wait()
    }
}
