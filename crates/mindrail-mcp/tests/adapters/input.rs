//! Bad bodies, arguments and routes never reach the dispatcher.

use mindrail_mcp::refusals::Era;
use mindrail_protocol::Operation;
use mindrail_testkit::Spy;
use serde_json::json;

use crate::door::{Door, PATHS, VIAS, Via, assert_refused, envelope_in, fenced};

fn nested(depth: usize) -> String {
    format!("{}{}", "[".repeat(depth), "]".repeat(depth))
}

#[tokio::test]
async fn a_malformed_body_is_refused_over_http() {
    let door = Door::open().await;
    let deep = format!(r#"{{"taskId": {}}}"#, nested(100_000));
    let twice = br#"{"taskId": "task-1", "taskId": "task-2"}"#;
    let bodies: [&[u8]; 8] =
        [b"", b"{", b"[]", b"null", b"taskId=1", b"{\"taskId\": \"\xff\"}", twice, deep.as_bytes()];
    for body in bodies {
        let reply = door.post_bytes("/v0.1/queries/GetTask", Spy::AGENT, body).await;
        assert_refused(&reply, 400, "INVALID_INPUT");
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn a_malformed_body_is_refused_over_mcp() {
    let door = Door::open().await;
    let (_, call) = Via::Mcp(Era::Handshake).request(Operation::GetTask, json!({"taskId": "HOLE"}));
    let deep = call.json.to_string().replace("\"HOLE\"", &nested(100_000));
    let batch = json!([call.json]).to_string();
    for (body, code) in
        [("", -32700), ("{", -32700), (&deep, -32700), (&batch, -32600), ("{}", -32600)]
    {
        let reply = door.post_bytes("/mcp", Spy::AGENT, body).await;
        assert_eq!((reply.status, reply.json()["error"]["code"].as_i64()), (400, Some(code)));
        assert_eq!(reply.header("cache-control").unwrap(), "no-store");
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn a_body_must_be_declared_as_json() {
    let door = Door::open().await;
    for via in VIAS {
        let (path, message) = via.request(Operation::GetWorkspace, json!({}));
        let message = message.signed(Spy::AGENT);
        for wrong in [
            message.clone().without("content-type"),
            message.clone().with("content-type", "text/plain"),
            message.clone().with("content-type", "application/jsonp"),
            message.clone().with("content-encoding", "gzip"),
        ] {
            assert_refused(&door.post(&path, &wrong).await, 415, "INVALID_INPUT");
        }
        let spelled = message.with("content-type", "Application/JSON ; charset=UTF-8");
        assert!(envelope_in(&door.post(&path, &spelled).await)["result"].is_object());
    }
    assert_eq!(door.spy.calls().len(), VIAS.len());
}

#[tokio::test]
async fn a_byte_order_mark_is_skipped() {
    let door = Door::open().await;
    for via in [Via::Http, Via::Mcp(Era::Handshake)] {
        let (path, message) = via.request(Operation::GetWorkspace, json!({}));
        let reply = door.post_bytes(&path, Spy::AGENT, format!("\u{feff}{}", message.json)).await;
        assert!(envelope_in(&reply)["result"].is_object());
    }
}

#[tokio::test]
async fn bad_arguments_get_the_same_refusal_on_every_transport() {
    let door = Door::open().await;
    for (input, field) in [
        (json!({}), "summary"),
        (json!({ "summary": "" }), "summary"),
        (json!({ "summary": 5 }), "summary"),
        (json!({ "summary": "a\u{0}b" }), "summary"),
        (json!({ "summary": "x".repeat(4001) }), "summary"),
        (json!({ "summary": "ok", "sumary": null }), "sumary"),
        (json!({ "summary": "ok", "fencingToken": 0 }), "fencingToken"),
        (json!({ "summary": "ok", "evidence": [{ "uri": "" }] }), "evidence[0].uri"),
        (json!({ "summary": "ok", "protocolVersion": "0.2" }), "protocolVersion"),
        (json!({ "summary": "ok", "command": "FailTask" }), "command"),
    ] {
        let input = fenced(input);
        let over_http =
            door.call(Via::Http, Spy::AGENT, Operation::CompleteTask, input.clone()).await;
        assert_eq!(over_http["error"]["code"], "INVALID_INPUT");
        assert_eq!(over_http["error"]["details"]["field"], field);
        for era in Era::ALL {
            let reply =
                door.send(Via::Mcp(era), Spy::AGENT, Operation::CompleteTask, input.clone());
            let result = reply.await.json()["result"].take();
            assert_eq!(
                (&result["isError"], &result["structuredContent"]),
                (&json!(true), &over_http)
            );
        }
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn an_unknown_route_gets_the_same_bounded_answer_every_time() {
    let door = Door::open().await;
    let first = door.post_bytes("/v0.1/queries/zzzz", Spy::AGENT, "{}").await;
    assert_refused(&first, 404, "INVALID_INPUT");
    assert!(first.body.len() < 300);
    let long = format!("/v0.1/queries/{}", "z".repeat(20_000));
    for path in
        ["/v0.1/queries/zzzz", "/v0.1", "/v0.1/", "/v0.1/a/b/c", "/v0.1/queries/%ff%00", &long]
    {
        let again = door.post_bytes(path, Spy::AGENT, "{}").await;
        assert_eq!((again.status, again.body), (404, first.body.clone()), "{path:.40}");
    }
    assert_refused(&door.post("/mcp/tools", &Door::ping()).await, 404, "INVALID_INPUT");
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn a_near_miss_is_told_the_right_route() {
    let door = Door::open().await;
    for (asked, meant) in [
        ("/v0.1/commands/ClaimNexTask", "/v0.1/commands/ClaimNextTask"),
        ("/v0.1/commands/GetTask", "/v0.1/queries/GetTask"),
        ("/v0.1/queries/gettask/", "/v0.1/queries/GetTask"),
    ] {
        let reply = door.post_bytes(asked, Spy::AGENT, r#"{"correlationId": "trace-1"}"#).await;
        assert_refused(&reply, 404, "INVALID_INPUT");
        assert!(reply.body.contains(&format!("Did you mean {meant}?")), "{reply:?}");
        assert_eq!(reply.json()["correlationId"], "trace-1");
    }
}

#[tokio::test]
async fn the_http_adapter_stands_alone() {
    let door = Door::serving(|it| mindrail_http::router(it, Default::default())).await;
    assert_eq!(door.post_bytes(PATHS[0], Spy::AGENT, "{}").await.status, 200);
    assert_eq!(door.post("/mcp", &Door::ping()).await.status, 404);
}
