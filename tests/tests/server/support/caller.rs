//! The holder of one token, and the few steps of work that these tests need.

use std::net::SocketAddr;

use mindrail_application::Secret;
use mindrail_protocol::Operation;
use serde_json::{Value, json};

use super::{Answer, ServerProcess, Wire};

#[derive(Clone)]
pub(crate) struct Caller {
    address: SocketAddr,
    pub(crate) token: String,
}

pub(crate) fn admin(server: &ServerProcess) -> Caller {
    holder_of(server.admin_token(), server)
}

pub(crate) fn holder_of(token: &str, server: &ServerProcess) -> Caller {
    Caller { address: server.address(), token: token.to_owned() }
}

pub(crate) fn new_goal(text: &str) -> Value {
    json!({"title": "A goal", "objective": text, "successCriteria": ["Done"]})
}

pub(crate) fn new_task(goal: &str, text: &str) -> Value {
    json!({"goalId": goal, "title": "A task", "objective": text, "acceptanceCriteria": ["Done"]})
}

/// `object` with the fields of `more`.
pub(crate) fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

impl Caller {
    fn http(&self, verb: &str, path: &str, body: &str) -> String {
        format!(
            "{verb} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            self.token,
            body.len()
        )
    }

    pub(crate) fn request(&self, operation: &str, input: &Value) -> String {
        self.http("POST", &Operation::named(operation).unwrap().path(), &input.to_string())
    }

    pub(crate) fn ask(&self, request: &str) -> Answer {
        Wire::to(self.address).ask(request)
    }

    pub(crate) fn get(&self, path: &str) -> Answer {
        self.ask(&self.http("GET", path, ""))
    }

    pub(crate) fn post(&self, path: &str, body: &str) -> Answer {
        self.ask(&self.http("POST", path, body))
    }

    /// Sends a call on a connection of its own, and leaves the answer to be read.
    pub(crate) fn begin(&self, operation: &str, input: &Value) -> Wire {
        Wire::to(self.address).send(&self.request(operation, input))
    }

    pub(crate) fn call(&self, operation: &str, input: &Value) -> Answer {
        self.begin(operation, input).answer()
    }

    pub(crate) fn call_tool(&self, tool: &str, arguments: &Value) -> Answer {
        let params = json!({"name": tool, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.post("/mcp", &call.to_string())
    }

    pub(crate) fn goal(&self) -> String {
        self.call("CreateGoal", &new_goal("Work")).id()
    }

    /// How many tasks of the caller's workspace are ready.
    pub(crate) fn ready_tasks(&self) -> usize {
        let summary = self.call("GetWorkspaceSummary", &json!({})).result();
        summary["tasks"]["ready"].as_u64().unwrap_or_default() as usize
    }

    /// The holder of a new token for `subject`.
    pub(crate) fn issue_token(&self, workspace: &str, subject: &Value) -> Self {
        let secret = Secret::generate().unwrap();
        let token = json!({"name": "A token", "subject": subject, "sha256": secret.sha256()});
        self.call("RegisterToken", &with(token, &json!({"workspaceId": workspace}))).result();
        Self { address: self.address, token: secret.expose().to_owned() }
    }

    /// A new agent of the default workspace.
    pub(crate) fn agent(&self) -> Self {
        let id = self.call("RegisterAgent", &json!({"displayName": "An agent"})).id();
        self.issue_token("default", &json!({"type": "agent", "id": id}))
    }

    /// A human in a new workspace.
    pub(crate) fn human_in(&self, workspace: &str) -> Self {
        self.call("CreateWorkspace", &json!({"workspaceId": workspace, "name": "Other"})).result();
        self.issue_token(workspace, &json!({"type": "human", "id": "someone"}))
    }

    /// Claims the next task in a new session, and returns the fence.
    pub(crate) fn claim(&self, lease_seconds: u32) -> Value {
        let session = self.call("StartSession", &json!({"leaseSeconds": lease_seconds})).id();
        let lease = &self.call("ClaimNextTask", &json!({"sessionId": session})).result()["lease"];
        json!({
            "taskId": lease["taskId"],
            "sessionId": session,
            "leaseId": lease["id"],
            "fencingToken": lease["fencingToken"],
        })
    }

    /// Begins a wait for a task in a new session.
    pub(crate) fn wait_for_task(&self) -> Wire {
        let session = self.call("StartSession", &json!({})).id();
        self.begin("ClaimNextTask", &json!({"sessionId": session, "waitSeconds": 50}))
    }
}
