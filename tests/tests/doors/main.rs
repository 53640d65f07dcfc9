//! The verb matrix on both doors: the built program, and the example of an embedding.

#![allow(clippy::unwrap_used)]

#[path = "../../../crates/mindrail-mcp/examples/embedded/host.rs"]
mod host;

use mindrail_application::Secret;
use mindrail_http::GateConfig;
use mindrail_testkit::{
    Reply, ServerProcess, Wire,
    verb_matrix::{self, Checked},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const ORIGIN: &str = "https://app.example";

struct Door {
    name: &'static str,
    url: String,
    token: String,
    _process: Option<ServerProcess>,
}

impl Door {
    fn standalone(origin: Option<&str>) -> Self {
        let flags = origin.into_iter().flat_map(|origin| ["--allowed-origin", origin]);
        let program = ServerProcess::builder(env!("CARGO_BIN_EXE_mindrail-under-test"));
        let server = program.args(flags).start().unwrap();
        let (url, token) = (server.url().into(), server.admin_token().into());
        Self { name: "standalone", url, token, _process: Some(server) }
    }

    async fn embedded(origin: Option<&str>) -> Self {
        let key = Secret::generate().unwrap();
        let allowed_origins = origin.into_iter().map(|it| it.parse().unwrap()).collect();
        let app = host::app(&key, GateConfig { allowed_origins, ..GateConfig::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/api/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { name: "embedded", url, token: key.expose().into(), _process: None }
    }

    async fn both(origin: Option<&str>) -> [Self; 2] {
        [Self::standalone(origin), Self::embedded(origin).await]
    }

    async fn send(&self, verb: &str, path: &str, session: Option<&str>, body: Value) -> Reply {
        let bearer = format!("Bearer {}", self.token);
        let mut headers = vec![("authorization", &*bearer), ("content-type", "application/json")];
        headers.extend(session.map(|id| ("mcp-session-id", id)));
        Wire::new(&self.url).unwrap().send(verb, path, &headers, body.to_string()).await.unwrap()
    }
}

/// All of an answer that does not depend on the hour or on who asked.
fn comparable(Checked { reply, .. }: &Checked) -> Reply {
    let mut reply = reply.clone();
    reply.headers.remove("date");
    if reply.status == 200 {
        reply.headers.remove("content-length");
        reply.body.clear();
    }
    reply
}

async fn assert_matrix(origin: Option<&str>, cells: usize) {
    let mut runs = Vec::new();
    for door in Door::both(origin).await {
        let checked = verb_matrix::run(&door.url, &door.token, origin).await.unwrap();
        assert_eq!(verb_matrix::faults(&checked), [""; 0], "{}", door.name);
        assert_eq!(checked.len(), cells);
        runs.push(checked);
    }
    for (standalone, embedded) in runs[0].iter().zip(&runs[1]) {
        assert_eq!(comparable(standalone), comparable(embedded), "{}", standalone.cell);
    }
}

#[tokio::test]
async fn the_doors_agree_with_the_matrix_and_each_other_with_cors_off() {
    assert_matrix(None, 72).await;
}

#[tokio::test]
async fn the_doors_agree_with_the_matrix_and_each_other_with_cors_on() {
    assert_matrix(Some(ORIGIN), 108).await;
}

#[tokio::test]
async fn delete_is_405_with_or_without_a_session_id() {
    for door in Door::both(None).await {
        for session in [None, Some("any")] {
            let reply = door.send("DELETE", "/mcp", session, json!({})).await;
            assert_eq!((reply.status, reply.header("allow").as_deref()), (405, Some("POST")));
        }
    }
}

#[tokio::test]
async fn the_handshake_leads_to_the_tools_and_issues_no_session_id() {
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    for door in Door::both(None).await {
        let post = async |message, status| {
            let reply = door.send("POST", "/mcp", None, message).await;
            assert_eq!((reply.status, reply.header("mcp-session-id")), (status, None));
            reply.json()["result"].take()
        };
        post(json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }), 200)
            .await;
        post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }), 202).await;
        let list = post(json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }), 200).await;
        let tools = list["tools"].as_array().unwrap();
        assert!(tools.iter().any(|tool| tool["name"] == "mindrail_get_principal"));
        assert_eq!(tools.len() == 1, door.name == "embedded");
    }
}

#[tokio::test]
async fn a_host_keeps_its_own_routes_fallback_and_ports() {
    let door = Door::embedded(None).await;
    let wire = Wire::new(door.url.strip_suffix("/api/v1").unwrap()).unwrap();
    let get = async |path| wire.send("GET", path, &[("accept", "*/*")], "").await.unwrap();
    assert_eq!(get("/api/v1/status").await.body, "the host is up");
    assert_eq!(get("/.well-known/oauth-authorization-server").await.status, 404);
    for path in ["/", "/mcp", "/api/v1/other"] {
        assert_eq!(get(path).await.body, "the host's own page");
    }
    for path in ["/api/v1/mcp/below", "/api/v1/v0.1", "/api/v1/v0.1/other"] {
        assert_eq!(get(path).await.status, 401);
    }
    let post = async |path| door.send("POST", path, None, json!({})).await;
    assert_eq!(post("/v0.1/queries/GetPrincipal").await.json()["result"]["actor"]["id"], "guest");
    assert_eq!(post("/v0.1/queries/ListGoals").await.status, 501);
    assert_eq!(post("/v0.1/queries/Nothing").await.status, 404);
}
