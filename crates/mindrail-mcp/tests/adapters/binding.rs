//! A claim that does not bind never reaches the dispatcher.

use mindrail_protocol::{ErrorCode, Operation};
use mindrail_testkit::{Ruling, Spy};
use serde_json::{Value, json};

use crate::door::{Door, VIAS, fenced};

async fn assert_unbound(door: &Door, token: &str, operation: Operation, mut input: Value) {
    input["correlationId"] = "trace-1".into();
    for via in VIAS {
        let envelope = door.call(via, token, operation, input.clone()).await;
        assert_eq!(envelope["error"]["code"], "ACTOR_NOT_AUTHORIZED", "{via:?}: {envelope}");
        assert_eq!(envelope["correlationId"], "trace-1");
        assert!(!envelope.to_string().contains(Spy::INTERNALS));
    }
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn another_actor_is_refused() {
    let door = Door::open().await;
    for actor in
        [json!({"type": "agent", "id": "agent-2"}), json!({"type": "human", "id": "agent-1"})]
    {
        assert_unbound(&door, Spy::AGENT, Operation::StartSession, json!({ "actor": actor })).await;
    }
}

#[tokio::test]
async fn another_workspace_is_refused() {
    let input = json!({ "workspaceId": "next-door" });
    assert_unbound(&Door::open().await, Spy::HUMAN, Operation::ListGoals, input).await;
}

#[tokio::test]
async fn another_agents_session_is_refused() {
    let door = Door::open().await;
    let foreign = json!({ "sessionId": Spy::FOREIGN_SESSION });
    assert_unbound(&door, Spy::AGENT, Operation::ClaimNextTask, foreign.clone()).await;
    assert_unbound(&door, Spy::AGENT, Operation::RenewLease, fenced(foreign)).await;
    assert_unbound(&door, Spy::AGENT, Operation::StartSession, json!({"agentId": "agent-2"})).await;
}

#[tokio::test]
async fn a_call_above_the_role_is_refused() {
    let door = Door::open().await;
    assert_unbound(&door, Spy::AGENT, Operation::RetryTask, json!({ "taskId": "task-1" })).await;
    assert_unbound(&door, Spy::ADMIN, Operation::RenewLease, fenced(json!({}))).await;
}

#[tokio::test]
async fn an_authorizer_that_denies_errs_or_panics_is_a_no() {
    let door = Door::open().await;
    for ruling in [Ruling::Deny, Ruling::Fail, Ruling::Panic] {
        door.spy.rule(ruling);
        assert_unbound(&door, Spy::ADMIN, Operation::GetWorkspace, json!({})).await;
    }
}

#[tokio::test]
async fn the_dispatcher_gets_the_principals_own_actor_and_workspace() {
    let door = Door::open().await;
    let principal = Spy::principal(Spy::NEIGHBOUR).unwrap();
    let claimed = json!({ "actor": principal.actor, "workspaceId": "next-door" });
    for via in VIAS {
        for input in [json!({}), claimed.clone()] {
            door.call(via, Spy::NEIGHBOUR, Operation::StartSession, input).await;
        }
    }
    assert_eq!(door.spy.calls().len(), 6);
    for call in door.spy.calls() {
        assert_eq!(call.principal, principal);
        assert_eq!(call.request.actor.as_ref(), Some(&principal.actor));
        assert_eq!(call.request.workspace_id.as_ref(), Some(&principal.workspace_id));
    }
}

#[tokio::test]
async fn an_unsupported_operation_is_not_dispatched() {
    let door = Door::open().await;
    door.spy.withdraw(Operation::ListGoals);
    for via in VIAS {
        let envelope = door.call(via, Spy::AGENT, Operation::ListGoals, json!({})).await;
        assert_eq!(envelope["error"]["code"], ErrorCode::UnsupportedOperation.as_str());
    }
    assert!(door.spy.calls().is_empty());
}
