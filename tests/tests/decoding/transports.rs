//! The same requests through the real gate and adapters.

use std::{cell::Cell, sync::Arc};

use axum::{Router, body::Body, http::StatusCode};
use mindrail_http::GateConfig;
use mindrail_protocol::*;
use mindrail_testkit::Spy;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::{MAX_REFUSAL_BYTES, cases, cleaned, mutate, validator};

/// Both adapters, as someone who may call `operation` meets them.
struct Adapters {
    operation: Operation,
    token: &'static str,
    spy: Arc<Spy>,
    calls_seen: Cell<usize>,
    router: Router,
}

impl Adapters {
    fn of(operation: Operation) -> Self {
        let token = if operation.access() == Access::Agent { Spy::AGENT } else { Spy::ADMIN };
        let spy = Spy::new();
        spy.release();
        let config = GateConfig { rate_limit: 0, ..GateConfig::default() };
        let router = mindrail_mcp::router(spy.application(), config);
        Self { operation, token, spy, calls_seen: Cell::new(0), router }
    }

    /// What was dispatched since this was last asked.
    fn dispatched(&self) -> Option<Request> {
        let calls = self.spy.calls();
        let new = &calls[self.calls_seen.replace(calls.len())..];
        assert!(new.len() <= 1, "one message was dispatched {} times", new.len());
        new.first().map(|call| call.request.clone())
    }

    fn with_tools() -> impl Iterator<Item = Self> {
        let exposed = Operation::ALL.iter().filter(|it| it.exposure() != Exposure::Hidden);
        exposed.copied().map(Self::of)
    }

    /// What must be dispatched for `body`, by the decoder's and the principal's own word.
    fn expected(&self, body: &[u8]) -> Option<Request> {
        let principal = Spy::principal(self.token).unwrap();
        let mut request = Request::decode(self.operation, body).ok()?;
        principal.check(&request).ok()?;
        request.actor = Some(principal.actor);
        request.workspace_id.get_or_insert(WorkspaceId::DEFAULT);
        Some(request)
    }

    async fn post(&self, path: &str, body: Vec<u8>, limit: usize) -> (StatusCode, Vec<u8>) {
        let request = axum::http::Request::post(path)
            .header("host", "localhost")
            .header("authorization", format!("Bearer {}", self.token))
            .header("content-type", "application/json");
        let reply = self.router.clone().oneshot(request.body(Body::from(body)).unwrap()).await;
        let (head, body) = reply.unwrap().into_parts();
        let body = axum::body::to_bytes(body, limit).await.expect("a bounded answer");
        assert!(!head.status.is_server_error(), "{}", String::from_utf8_lossy(&body));
        (head.status, body.into())
    }

    /// What is dispatched for an HTTP body.
    async fn over_http(&self, body: Vec<u8>) -> Option<Request> {
        let (status, answer) = self.post(&self.operation.path(), body, MAX_REFUSAL_BYTES).await;
        let envelope: Response = serde_json::from_slice(&answer).unwrap();
        let dispatched = self.dispatched();
        assert_eq!(envelope.outcome.is_ok(), dispatched.is_some());
        assert_eq!(status.is_success(), dispatched.is_some());
        dispatched
    }

    fn tool_call(&self, arguments: &Value) -> Value {
        let params =
            json!({"name": mindrail_mcp::tool_name(self.operation), "arguments": arguments});
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    }

    /// The answer to an MCP message, which holds an envelope twice, and what it dispatched.
    async fn send_mcp(&self, message: Vec<u8>) -> (Value, Option<Request>) {
        let (status, answer) = self.post("/mcp", message, 3 * MAX_REFUSAL_BYTES).await;
        let answer: Value = match status {
            StatusCode::ACCEPTED => Value::Null,
            _ => serde_json::from_slice(&answer).unwrap(),
        };
        assert_ne!(answer["error"]["code"], -32603, "{answer}");
        (answer, self.dispatched())
    }

    /// What is dispatched for a tool's arguments.
    async fn over_mcp(&self, arguments: &Value) -> Option<Request> {
        let (answer, dispatched) =
            self.send_mcp(self.tool_call(arguments).to_string().into()).await;
        // Arguments that are no object are not a call of the tool at all.
        if !arguments.is_object() && answer["error"]["code"] == -32602 {
            return dispatched;
        }
        let result = &answer["result"];
        assert_eq!(result["isError"] == true, dispatched.is_none(), "{answer}");
        assert_eq!(result["structuredContent"]["protocolVersion"], PROTOCOL_VERSION, "{answer}");
        dispatched
    }

    async fn tool_schema(&self) -> Value {
        let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
        let (_, answer) = self.post("/mcp", list.to_string().into(), usize::MAX).await;
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        let name = mindrail_mcp::tool_name(self.operation);
        let tools = answer["result"]["tools"].as_array().unwrap();
        tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"].clone()
    }
}

#[tokio::test]
async fn http_dispatches_exactly_what_decodes_and_binds() {
    for adapters in Operation::ALL.iter().copied().map(Adapters::of) {
        let mut dispatches = 0;
        for mut case in cases(adapters.operation, 20) {
            let changed = mutate::values(&case.request, &mut case.rng).to_string().into();
            let spliced = mutate::bytes(&case.request, &mut case.rng);
            for body in [case.request.to_string().into_bytes(), changed, spliced] {
                let expected = adapters.expected(&body);
                dispatches += usize::from(expected.is_some());
                assert_eq!(adapters.over_http(body).await, expected);
            }
        }
        assert!(dispatches > 0, "no {} was dispatched", adapters.operation);
    }
}

#[tokio::test]
async fn mcp_dispatches_what_http_does_even_when_a_host_quotes_values() {
    for adapters in Adapters::with_tools() {
        let mut dispatches = 0;
        for mut case in cases(adapters.operation, 15) {
            let expected = adapters.expected(case.request.to_string().as_bytes());
            dispatches += usize::from(expected.is_some());
            let quoted = mutate::quoted(&case.request, &mut case.rng);
            assert_eq!(adapters.over_mcp(&case.request).await, expected);
            assert_eq!(adapters.over_mcp(&quoted).await, expected, "{quoted}");
        }
        assert!(dispatches > 0, "no {} was dispatched", adapters.operation);
    }
}

#[tokio::test]
async fn a_tools_schema_accepts_every_clean_request_that_the_decoder_does() {
    for adapters in Adapters::with_tools() {
        let schema = validator(&adapters.tool_schema().await);
        for mut case in cases(adapters.operation, 20) {
            schema.validate(&case.request).unwrap();
            let damaged = mutate::values(&case.request, &mut case.rng);
            let dispatched = adapters.over_mcp(&damaged).await;
            if let Some(expected) = adapters.expected(damaged.to_string().as_bytes()) {
                assert_eq!(dispatched.as_ref(), Some(&expected));
                schema.validate(&cleaned(damaged)).unwrap();
            }
            if let Some(coerced) = dispatched {
                schema.validate(&serde_json::to_value(coerced).unwrap()).unwrap();
            }
        }
    }
}

#[tokio::test]
async fn a_damaged_mcp_message_gets_a_short_answer() {
    for adapters in Adapters::with_tools() {
        for mut case in cases(adapters.operation, 15) {
            let mut message = adapters.tool_call(&case.request);
            adapters.send_mcp(mutate::bytes(&message, &mut case.rng)).await;
            // An answer must repeat the id, however long it is.
            message.as_object_mut().unwrap().shift_remove("id");
            let mut damaged = mutate::values(&message, &mut case.rng);
            if damaged.is_object() {
                damaged["id"] = 1.into();
            }
            adapters.send_mcp(damaged.to_string().into()).await;
        }
    }
}
