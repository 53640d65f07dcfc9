//! Arguments as hosts really send them decode like clean ones, over MCP only.

use mindrail_mcp::refusals::Era;
use mindrail_protocol::Operation;
use mindrail_testkit::Spy;
use serde_json::{Value, json};

use crate::door::{Door, Via, fenced};

/// `mangled` over MCP must reach the dispatcher exactly as `clean` does over HTTP.
async fn assert_same(operation: Operation, mangled: Value, clean: Value) {
    let door = Door::open().await;
    door.call(Via::Http, Spy::AGENT, operation, clean).await;
    for era in Era::ALL {
        let reply = door.send(Via::Mcp(era), Spy::AGENT, operation, mangled.clone()).await;
        let result = &reply.json()["result"];
        assert_eq!(result["isError"], false, "{reply:?}");
        assert_eq!(result.get("resultType").is_some(), era == Era::Inline);
    }
    let refused = door.call(Via::Http, Spy::AGENT, operation, mangled).await;
    assert_eq!(refused["error"]["code"], "INVALID_INPUT");
    let requests: Vec<_> = door.spy.calls().into_iter().map(|call| call.request).collect();
    assert_eq!(requests, vec![requests[0].clone(); 3]);
}

#[tokio::test]
async fn numbers_arrays_and_objects_may_come_as_strings_at_any_depth() {
    let reason = json!({ "code": "a.b", "summary": "[1]" });
    let item = json!({ "uri": "7", "sizeBytes": "12" }).to_string();
    assert_same(
        Operation::FailTask,
        fenced(json!({
            "fencingToken": " 3.0", "reason": reason.to_string(), "summary": "null",
            "evidence": json!([item]).to_string(),
        })),
        fenced(json!({
            "fencingToken": 3, "reason": reason, "summary": "null",
            "evidence": [{ "uri": "7", "sizeBytes": 12 }],
        })),
    )
    .await;
}

#[tokio::test]
async fn booleans_may_come_as_strings_and_empty_options_are_dropped() {
    let clean = json!({
        "goalId": "goal-1", "title": "true", "objective": "{}", "acceptanceCriteria": ["1"],
        "reopenGoal": true,
    });
    let mut mangled = clean.clone();
    for (name, value) in [
        ("reopenGoal", json!("true")),
        ("key", json!("")),
        ("priority", json!("")),
        ("commandId", json!("")),
        ("workspaceId", json!(null)),
        ("actor", json!("")),
        ("requiredCapabilities", json!("")),
        ("dependencyTaskIds", json!("null")),
    ] {
        mangled[name] = value;
    }
    assert_same(Operation::CreateTask, mangled, clean).await;
    let with = |item| fenced(json!({ "summary": "a", "evidence": [item] }));
    let empty = json!({ "uri": "a", "sha256": "", "sizeBytes": "" });
    assert_same(Operation::CompleteTask, with(empty), with(json!({ "uri": "a" }))).await;
}

#[tokio::test]
async fn the_arguments_themselves_may_be_null_or_one_string() {
    assert_same(Operation::ListGoals, json!(null), json!({})).await;
    assert_same(Operation::ListGoals, json!(""), json!({})).await;
    assert_same(Operation::ListGoals, json!(r#"{"limit": "5"}"#), json!({ "limit": 5 })).await;
}

#[tokio::test]
async fn what_does_not_fit_its_type_is_refused_by_name() {
    let door = Door::open().await;
    let deep = "[".repeat(100_000);
    for (arguments, field) in [
        (fenced(json!({ "summary": "a", "fencingToken": "" })), "fencingToken"),
        (fenced(json!({ "summary": "a", "fencingToken": "1.5" })), "fencingToken"),
        (fenced(json!({ "summary": "a", "evidence": "a.txt" })), "evidence"),
        (fenced(json!({ "summary": "a", "evidence": "{}" })), "evidence"),
        (fenced(json!({ "summary": "a", "evidence": deep })), "evidence"),
        (fenced(json!({ "summary": "a", "other": "" })), "other"),
    ] {
        let envelope =
            door.call(Via::Mcp(Era::Inline), Spy::AGENT, Operation::CompleteTask, arguments);
        assert_eq!(envelope.await["error"]["details"]["field"], field);
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn arguments_that_are_no_object_get_a_short_refusal() {
    let door = Door::open().await;
    for era in Era::ALL {
        for arguments in [json!([1]), json!(5), json!("[]"), json!("x".repeat(100_000))] {
            let reply = door.send(Via::Mcp(era), Spy::AGENT, Operation::ListGoals, arguments).await;
            assert_eq!(
                (&reply.json()["error"]["code"], &reply.json()["id"]),
                (&json!(-32602), &json!(7))
            );
            assert!(reply.body.len() < 500);
        }
    }
    assert!(door.spy.calls().is_empty());
}
