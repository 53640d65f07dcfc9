//! The observer hears of each request once, in the same terms on both adapters.

use std::sync::Arc;

use mindrail_http::{GateConfig, Observation, Report, Transport};
use mindrail_mcp::refusals::Era;
use mindrail_protocol::{ErrorCode, Operation};
use mindrail_testkit::Spy;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{
    door::{Door, VIAS, Via},
    soon,
};

async fn observed() -> (Door, UnboundedReceiver<Observation>) {
    let (sender, seen) = unbounded_channel();
    let observer = Arc::new(move |it: &Observation| drop(sender.send(it.clone())));
    (Door::with(GateConfig { observer: Some(observer), ..GateConfig::default() }).await, seen)
}

#[track_caller]
fn only(seen: &mut UnboundedReceiver<Observation>) -> Observation {
    assert_eq!(seen.len(), 1);
    seen.try_recv().unwrap()
}

#[tokio::test]
async fn a_call_is_reported_with_its_operation_code_and_ids() {
    let (door, mut seen) = observed().await;
    for via in VIAS {
        for (seconds, code) in [(1, None), (0, Some(ErrorCode::InvalidInput))] {
            let input =
                json!({ "commandId": "c-1", "correlationId": "t-1", "leaseSeconds": seconds });
            let reply = door.send(via, Spy::AGENT, Operation::StartSession, input).await;
            let observation = only(&mut seen);
            let expected = Report {
                operation: Some(Operation::StartSession),
                code,
                command_id: "c-1".parse().ok(),
                correlation_id: "t-1".parse().ok(),
            };
            assert_eq!(observation.report, expected, "{via:?}");
            assert_eq!(observation.transport == Transport::Http, via == Via::Http);
            assert_eq!(observation.status.unwrap(), reply.status);
            assert!(!observation.elapsed.is_zero());
        }
    }
}

#[tokio::test]
async fn the_gates_refusals_are_reported() {
    let (door, mut seen) = observed().await;
    for via in VIAS {
        door.send(via, "mr_unknown", Operation::GetWorkspace, json!({})).await;
        let report = only(&mut seen).report;
        assert_eq!(report.code, Some(ErrorCode::Unauthenticated));
        assert_eq!(report.operation, (via == Via::Http).then_some(Operation::GetWorkspace));
    }
}

#[tokio::test]
async fn mcps_other_messages_are_reported() {
    let (door, mut seen) = observed().await;
    let invalid = Some(ErrorCode::InvalidInput);
    let task = json!({ "uri": "mindrail://workspaces/default/tasks/task-1" });
    for (method, params, expected) in [
        ("tools/list", json!({}), (None, None)),
        ("tools/call", json!({ "name": "none" }), (None, invalid)),
        ("prompts/list", json!({}), (None, invalid)),
        ("ping", json!({}), (None, None)),
        ("resources/read", task, (Some(Operation::GetTask), None)),
    ] {
        door.rpc(Era::Handshake, method, params).await;
        let report = only(&mut seen).report;
        assert_eq!((report.operation, report.code), expected, "{method}");
    }
    door.post_bytes("/mcp", Spy::AGENT, "{").await;
    assert_eq!(only(&mut seen).report.code, invalid);
}

#[tokio::test]
async fn a_caller_who_leaves_is_reported_without_a_status() {
    let (door, mut seen) = observed().await;
    for (index, via) in VIAS.into_iter().enumerate() {
        let socket = door.wait(via).await;
        soon(door.spy.call(index)).await;
        drop(socket);
        let observation = soon(seen.recv()).await.unwrap();
        assert_eq!(observation.status, None);
        assert_eq!(observation.report.operation, Some(Operation::ClaimNextTask));
    }
}
