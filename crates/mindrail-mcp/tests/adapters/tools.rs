//! Who is offered which tool.

use mindrail_mcp::{refusals::Era, tool_name};
use mindrail_protocol::{Operation, OperationKind};
use mindrail_testkit::Spy;
use serde_json::{Value, json};

use crate::{
    door::{Door, Via, assert_refused, envelope_in, fenced},
    message::Message,
};

pub(crate) const WORKER: &str = "/mcp?toolset=worker";

pub(crate) fn tools(list: &Value) -> &[Value] {
    list["tools"].as_array().unwrap()
}

pub(crate) fn names(list: &Value) -> Vec<&str> {
    tools(list).iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

pub(crate) fn tool(list: &Value, operation: Operation) -> &Value {
    tools(list).iter().find(|tool| tool["name"] == tool_name(operation)).unwrap()
}

fn summary(tool: &Value) -> String {
    let hints = &tool["annotations"];
    let effect = match (hints["readOnlyHint"].as_bool(), hints["destructiveHint"].as_bool()) {
        (Some(true), None) => "reads",
        (Some(false), Some(false)) => "writes",
        (Some(false), Some(true)) => "destroys",
        other => panic!("{other:?}"),
    };
    format!("{} ({effect})\n", tool["name"].as_str().unwrap())
}

#[tokio::test]
async fn each_role_has_its_own_explicit_tools_in_both_eras() {
    let door = Door::open().await;
    for (role, token) in [
        ("agent", Spy::AGENT),
        ("system", Spy::SYSTEM),
        ("human", Spy::HUMAN),
        ("admin", Spy::ADMIN),
    ] {
        let list = door.list(Era::Handshake, "/mcp", token).await;
        insta::assert_snapshot!(role, tools(&list).iter().map(summary).collect::<String>());
        assert_eq!(tools(&list), tools(&door.list(Era::Inline, "/mcp?toolset=full", token).await));
        assert_eq!(tools(&list)[0]["annotations"]["readOnlyHint"], true);
        for tool in tools(&list) {
            let is_its = |operation: &&Operation| tool["name"] == tool_name(**operation);
            let operation = Operation::ALL.iter().find(is_its).expect("one tool for one operation");
            let is_query = operation.kind() == OperationKind::Query;
            assert_eq!(tool["annotations"]["readOnlyHint"], is_query);
            assert_eq!(tool["annotations"]["openWorldHint"], false);
        }
    }
}

#[tokio::test]
async fn the_worker_toolset_fits_in_7500_bytes() {
    let door = Door::open().await;
    for era in Era::ALL {
        let reply = door.post(WORKER, &Message::sample(era, "tools/list").signed(Spy::AGENT)).await;
        assert!(reply.body.len() <= 7_500, "{} bytes in era {era}", reply.body.len());
    }
    let list = door.list(Era::Handshake, WORKER, Spy::AGENT).await;
    let lines: Vec<_> = tools(&list).iter().map(Value::to_string).collect();
    insta::assert_snapshot!("worker", lines.join("\n"));
}

#[tokio::test]
async fn the_worker_toolset_validates_the_same_and_withholds_the_rest() {
    let door = Door::open().await;
    let call = async |operation, input| {
        let (_, message) = Via::Mcp(Era::Inline).request(operation, input);
        envelope_in(&door.post(WORKER, &message.signed(Spy::AGENT)).await)
    };
    let too_long = call(Operation::StartSession, json!({ "leaseSeconds": 86_401 })).await;
    assert_eq!(too_long["error"]["details"]["field"], "leaseSeconds");
    let outside = call(Operation::ReleaseLease, fenced(json!({ "commandId": "c-1" }))).await;
    assert_eq!(outside["error"]["code"], "ACTOR_NOT_AUTHORIZED");
    assert_eq!(outside["commandId"], "c-1");
    assert!(door.spy.calls().is_empty());
    assert_eq!(
        call(Operation::StartSession, json!({ "commandId": "c-2" })).await["commandId"],
        "c-2"
    );
}

#[tokio::test]
async fn an_unknown_toolset_is_refused_rather_than_widened() {
    let reply = Door::open().await.post("/mcp?a=b&toolset=wroker", &Door::ping()).await;
    assert_refused(&reply, 400, "INVALID_INPUT");
    assert!(reply.body.contains("toolset: must be full or worker"));
}

#[tokio::test]
async fn a_withheld_tool_is_refused_whatever_its_arguments() {
    let door = Door::open().await;
    let envelope =
        door.call(Via::Mcp(Era::Inline), Spy::AGENT, Operation::CancelGoal, json!({})).await;
    assert_eq!(envelope["error"]["code"], "ACTOR_NOT_AUTHORIZED");
}

#[tokio::test]
async fn administration_has_no_tool_even_for_the_admin() {
    use Operation::*;
    let door = Door::open().await;
    for operation in [
        CreateWorkspace,
        ListWorkspaces,
        RegisterToken,
        RevokeToken,
        ListTokens,
        SetPolicy,
        GetPolicy,
    ] {
        let reply = door.send(Via::Mcp(Era::Handshake), Spy::ADMIN, operation, json!({})).await;
        assert_eq!(reply.json()["error"]["code"], -32602, "{operation}");
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn an_unknown_name_gets_a_bounded_hint_at_a_listed_tool() {
    let door = Door::open().await;
    for (name, hint) in [
        ("claim_next_task", "Did you mean mindrail_claim_next_task?"),
        ("mindrail_complet_task", "Did you mean mindrail_complete_task?"),
        (&"z".repeat(100_000), "Use one from tools/list."),
    ] {
        let answer = door.rpc(Era::Handshake, "tools/call", json!({ "name": name })).await;
        assert!(answer["error"]["message"].as_str().unwrap().ends_with(hint), "{answer}");
        assert!(answer.to_string().len() < 500);
    }
}

#[tokio::test]
async fn an_unsupported_operation_is_not_listed() {
    let door = Door::open().await;
    door.spy.withdraw(Operation::DeferTask);
    for path in ["/mcp", WORKER] {
        let list = door.list(Era::Handshake, path, Spy::AGENT).await;
        assert!(names(&list).contains(&"mindrail_block_task"));
        assert!(!names(&list).contains(&"mindrail_defer_task"));
    }
}
