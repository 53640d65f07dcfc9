//! What the dispatcher is asked and what it answers cross an adapter unchanged.

use mindrail_protocol::{
    Details, Echo, ErrorCode, Operation, Payload, ProtocolError, Request, Response,
};
use mindrail_testkit::Spy;
use serde_json::{Value, json};

use crate::{
    door::{Door, VIAS, Via, assert_refused, envelope_in, fenced},
    soon,
};

const STATUSES: &[(u16, &str)] = &[
    (400, "INVALID_INPUT"),
    (401, "UNAUTHENTICATED"),
    (403, "ACTOR_NOT_AUTHORIZED PERMISSION_DENIED"),
    (404, "NOT_FOUND"),
    (409, "CONFLICT REVISION_MISMATCH INVALID_STATE_TRANSITION IDEMPOTENCY_CONFLICT"),
    (409, "SESSION_NOT_ACTIVE CAPABILITY_MISMATCH DEPENDENCY_UNSATISFIED"),
    (409, "LEASE_EXPIRED LEASE_NOT_ACTIVE STALE_FENCING_TOKEN HUMAN_DECISION_REQUIRED"),
    (429, "RATE_LIMITED"),
    (500, "INTERNAL_ERROR"),
    (501, "UNSUPPORTED_OPERATION"),
    (503, "POLICY_UNAVAILABLE UNAVAILABLE"),
];

#[tokio::test]
async fn every_code_has_its_status_and_arrives_unchanged() {
    let door = Door::open().await;
    for &code in ErrorCode::ALL {
        door.spy.refuse(code);
        let row = STATUSES.iter().find(|(_, codes)| codes.split(' ').any(|it| it == code.as_str()));
        for via in VIAS {
            let status = if via == Via::Http { row.unwrap().0 } else { 200 };
            let reply = door.send(via, Spy::AGENT, Operation::GetWorkspace, json!({})).await;
            assert_refused(&reply, status, code.as_str());
            assert_eq!(reply.header("retry-after").is_some(), status == 429);
            assert_eq!(reply.header("www-authenticate").is_some(), status == 401);
        }
    }
}

#[tokio::test]
async fn results_and_refusals_arrive_intact() {
    let door = Door::open().await;
    let result = json!({ "z": "é \"🚂\" \n\u{2028}</b>", "a": [9_007_199_254_740_991_u64, {}] });
    let revisions =
        Details::Revision { expected: "3".parse().unwrap(), actual: "4".parse().unwrap() };
    let refusal = ProtocolError::new(ErrorCode::RevisionMismatch, "Read it again.").with(revisions);
    for outcome in [Ok(Payload::of(&result).unwrap()), Err(refusal)] {
        let response = Response {
            command_id: "command-1".parse().ok(),
            correlation_id: "trace-1".parse().ok(),
            replayed: Some(true),
            outcome,
        };
        let (text, is_error) = (response.to_json(), response.outcome.is_err());
        door.spy.answer(move |_| response.clone());
        for via in VIAS {
            let reply = door.send(via, Spy::AGENT, Operation::StartSession, json!({})).await;
            assert_eq!(envelope_in(&reply).to_string(), text);
            assert_eq!(reply.header("cache-control").unwrap(), "no-store");
            if via == Via::Http {
                assert_eq!(reply.body, text);
            } else {
                let result = &reply.json()["result"];
                assert_eq!(result["content"], json!([{ "type": "text", "text": text }]));
                assert_eq!(result["isError"], is_error);
            }
        }
    }
}

fn traced() -> Value {
    fenced(json!({
        "commandId": "command-1", "correlationId": "trace-1", "causationId": "cause-1",
        "summary": " 42 ", "evidence": [{ "uri": "null", "sizeBytes": 0 }],
    }))
}

#[tokio::test]
async fn each_call_is_one_dispatch_with_its_ids_and_its_input() {
    let door = Door::open().await;
    let sent = Request::decode(Operation::CompleteTask, traced().to_string().as_bytes()).unwrap();
    // The same commandId and lease each time: an adapter that remembered either would skip one.
    for (before, via) in VIAS.into_iter().chain(VIAS).enumerate() {
        let envelope = door.call(via, Spy::AGENT, Operation::CompleteTask, traced()).await;
        assert_eq!(envelope["commandId"], "command-1");
        assert_eq!(envelope["correlationId"], "trace-1");
        assert_eq!(envelope["replayed"], false);
        assert_eq!(door.spy.calls().len(), before + 1);
        let seen = door.spy.call(before).await.request;
        assert_eq!(seen.causation_id.as_ref().unwrap().as_str(), "cause-1");
        assert_eq!(Request { actor: None, workspace_id: None, ..seen }, sent);
    }
}

#[tokio::test]
async fn an_adapter_mints_no_id_and_retries_nothing() {
    let door = Door::open().await;
    door.spy.refuse(ErrorCode::Unavailable);
    for via in VIAS {
        let envelope = door.call(via, Spy::AGENT, Operation::StartSession, json!({})).await;
        assert_eq!(envelope.get("commandId").or(envelope.get("correlationId")), None);
    }
    assert_eq!(door.spy.calls().len(), VIAS.len());
    for request in door.spy.calls().into_iter().map(|call| call.request) {
        assert_eq!(request.command_id.or(request.correlation_id).or(request.causation_id), None);
    }
}

#[tokio::test]
async fn a_refusal_before_dispatch_echoes_the_valid_ids() {
    let door = Door::open().await;
    let input = json!({ "commandId": "command-1", "correlationId": "not an id" });
    for via in VIAS {
        let envelope = door.call(via, Spy::AGENT, Operation::StartSession, input.clone()).await;
        assert_eq!(envelope["error"]["details"]["field"], "correlationId");
        assert_eq!(
            (&envelope["commandId"], envelope.get("correlationId")),
            (&json!("command-1"), None)
        );
    }
}

#[tokio::test]
async fn a_dispatcher_that_panics_leaks_nothing_and_the_next_call_is_served() {
    let door = Door::open().await;
    for via in VIAS {
        door.spy.answer(|_| panic!("{}", Spy::INTERNALS));
        let reply = door.send(via, Spy::AGENT, Operation::CompleteTask, traced()).await;
        assert_refused(&reply, if via == Via::Http { 500 } else { 200 }, "INTERNAL_ERROR");
        assert!(!reply.body.contains(Spy::INTERNALS));

        door.spy.answer(|request| Response::new(Echo::of(request), Ok(Payload::of(&1).unwrap())));
        assert_eq!(
            door.call(via, Spy::AGENT, Operation::CompleteTask, traced()).await["result"],
            1
        );
    }
}

#[tokio::test]
async fn a_disconnect_cancels_the_wait_and_no_other() {
    for via in VIAS {
        let door = Door::open().await;
        let leaving = door.wait(via).await;
        let left = soon(door.spy.call(0)).await.cancel;
        let mut staying = door.wait(via).await;
        let stayed = soon(door.spy.call(1)).await.cancel;
        assert!(!left.is_cancelled());

        drop(leaving);
        soon(left.cancelled()).await;
        assert!(!stayed.is_cancelled());
        door.spy.release();
        assert_eq!(envelope_in(&staying.reply().await)["result"]["operation"], "ClaimNextTask");
    }
}
