//! Size, rate, bytes in flight and time.

use std::{sync::Arc, time::Duration};

use mindrail_application::{Application, Authenticator, async_trait};
use mindrail_http::{BODY_LIMIT, Gate, GateConfig, IMPORT_BODY_LIMIT};
use mindrail_mcp::refusals::Era;
use mindrail_protocol::{Operation, Principal, ProtocolError};
use mindrail_testkit::{Reply, Spy};
use serde_json::json;
use tower::ServiceExt;

use crate::{
    door::{Door, PATHS, VIAS, Via, assert_refused, envelope_in},
    soon,
};

const KIB: usize = 1024;

/// The path and body of a valid call, padded to `length` bytes.
fn padded(via: Via, operation: Operation, length: usize) -> (String, String) {
    let task = json!({ "key": "a", "title": "A", "objective": "A", "acceptanceCriteria": ["A"] });
    let input = match operation {
        Operation::CreateTasks => json!({ "goalId": "goal-1", "tasks": [task] }),
        _ => json!({}),
    };
    let (path, message) = via.request(operation, input);
    let json = message.json.to_string();
    (path, " ".repeat(length - json.len()) + &json)
}

const SIZE_LIMITS: [(Via, Operation, usize); 4] = [
    (Via::Http, Operation::GetWorkspace, BODY_LIMIT),
    (Via::Http, Operation::CreateTasks, IMPORT_BODY_LIMIT),
    (Via::Mcp(Era::Handshake), Operation::GetWorkspace, BODY_LIMIT),
    (Via::Mcp(Era::Handshake), Operation::CreateTasks, BODY_LIMIT),
];

#[tokio::test]
async fn a_body_may_reach_its_limit_but_not_pass_it_whether_declared_or_not() {
    assert_eq!((BODY_LIMIT, IMPORT_BODY_LIMIT), (1 << 20, 16 << 20));
    let door = Door::open().await;
    for (via, operation, limit) in SIZE_LIMITS {
        for (length, status) in [(limit, 200), (limit + 1, 413)] {
            let before = door.spy.calls().len();
            let (path, body) = padded(via, operation, length);
            let mut socket =
                door.begin("POST", &path, Spy::AGENT, "transfer-encoding: chunked").await;
            socket.chunk(&body).await;
            socket.chunk("").await;
            for reply in [socket.reply().await, door.post_bytes(&path, Spy::AGENT, body).await] {
                assert_eq!(reply.status, status, "{path}, {length}");
                assert_eq!(envelope_in(&reply)["error"]["code"] == "INVALID_INPUT", status == 413);
            }
            assert_eq!(door.spy.calls().len() - before, if status == 200 { 2 } else { 0 });
        }
    }
}

#[tokio::test]
async fn a_declared_excess_is_refused_before_it_is_sent() {
    let door = Door::open().await;
    for path in PATHS {
        let headers = "content-length: 9999999999\r\nexpect: 100-continue";
        let mut socket = door.begin("POST", path, Spy::AGENT, headers).await;
        assert_refused(&socket.reply().await, 413, "INVALID_INPUT");
    }
}

#[tokio::test]
async fn a_client_that_writes_all_before_it_reads_still_gets_its_refusal() {
    let door = Door::open().await;
    let length = 12 << 20;
    for (token, status) in [(Spy::AGENT, 413), ("mr_unknown", 401)] {
        let mut socket =
            door.begin("POST", "/mcp", token, &format!("content-length: {length}")).await;
        socket.write(vec![b' '; length]).await;
        assert_eq!(socket.reply().await.status, status);
    }
}

#[tokio::test]
async fn so_does_one_that_was_given_leave_and_then_sent_too_much() {
    let door = Door::open().await;
    let headers = "transfer-encoding: chunked\r\nexpect: 100-continue";
    let mut socket = door.begin("POST", "/mcp", Spy::AGENT, headers).await;
    assert_eq!(socket.reply().await.status, 100);
    socket.chunk(&" ".repeat(12 << 20)).await;
    assert_eq!(socket.reply().await.status, 413);
}

/// Calls until a refusal. However slow the machine, requests outrun one a second.
pub(crate) async fn until_refused(send: impl AsyncFn() -> Reply) -> Reply {
    soon(async {
        loop {
            let reply = send().await;
            if reply.status == 429 {
                return reply;
            }
        }
    })
    .await
}

#[tokio::test]
async fn a_token_past_its_rate_is_told_when_to_retry_and_others_go_on() {
    for via in VIAS {
        let door = Door::with(GateConfig { rate_limit: 1, ..GateConfig::default() }).await;
        let send = async |token| door.send(via, token, Operation::GetWorkspace, json!({})).await;
        let reply = until_refused(async || send(Spy::AGENT).await).await;
        assert_refused(&reply, 429, "RATE_LIMITED");
        assert_eq!(reply.header("retry-after").unwrap(), "1");
        let error = &envelope_in(&reply)["error"];
        assert_eq!(
            (&error["retryable"], &error["details"]),
            (&json!(true), &json!({"retryAfterSeconds": 1}))
        );
        assert_eq!(send(Spy::HUMAN).await.status, 200);
    }
}

#[tokio::test]
async fn both_adapters_draw_on_one_allowance_which_comes_back() {
    let door = Door::with(GateConfig { rate_limit: 1, ..GateConfig::default() }).await;
    let ping = async |path| door.post(path, &Door::ping()).await.status;
    // An allowance of its own would always have room for the first request to /mcp.
    let fresh_pair = async || {
        let door = Door::with(GateConfig { rate_limit: 1, ..GateConfig::default() }).await;
        door.post(PATHS[0], &Door::ping()).await;
        door.post("/mcp", &Door::ping()).await
    };
    until_refused(fresh_pair).await;

    until_refused(async || door.post("/mcp", &Door::ping()).await).await;
    let mut pace = tokio::time::interval(Duration::from_millis(100));
    soon(async {
        while ping("/mcp").await != 200 {
            pace.tick().await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_rate_of_zero_or_of_billions_limits_nothing() {
    for rate_limit in [0, u32::MAX] {
        let door = Door::with(GateConfig { rate_limit, ..GateConfig::default() }).await;
        for _ in 0..20 {
            assert_eq!(door.post("/mcp", &Door::ping()).await.status, 200);
        }
    }
}

struct AnyToken;

#[async_trait]
impl Authenticator for AnyToken {
    async fn authenticate(&self, _: &str) -> Result<Principal, ProtocolError> {
        Ok(Principal::ADMIN)
    }
}

#[tokio::test]
async fn idle_tokens_are_forgotten() {
    // At this rate a token is idle again within nanoseconds.
    let config = GateConfig { rate_limit: u32::MAX, ..GateConfig::default() };
    let gate = Gate::new(Application::new(Arc::new(AnyToken), Spy::new(), Spy::new()), config);
    let router = gate.router();
    for token in 0..10_000 {
        let request =
            http::Request::post(PATHS[0]).header("authorization", format!("Bearer {token}"));
        router.clone().oneshot(request.body(String::new()).unwrap()).await.unwrap();
    }
    assert!((1..5_000).contains(&gate.tokens_tracked()), "{}", gate.tokens_tracked());
}

#[tokio::test]
async fn one_workspaces_flood_is_shed_and_leaves_another_usable() {
    for via in [Via::Http, Via::Mcp(Era::Handshake)] {
        let door =
            Door::with(GateConfig { bytes_in_flight: 400 * KIB, ..Default::default() }).await;
        let (path, large) = padded(via, Operation::GetWorkspace, 100 * KIB);
        let post = async |token| door.post_bytes(&path, token, large.clone()).await;
        let mut first = door.stall(&path, Spy::AGENT, large.len()).await;
        let _second = door.stall(&path, Spy::AGENT, large.len()).await;

        let refusal = post(Spy::HUMAN).await;
        assert_refused(&refusal, 503, "UNAVAILABLE");
        assert_eq!(envelope_in(&refusal)["error"]["retryable"], true);
        let mut undeclared =
            door.begin("POST", &path, Spy::AGENT, "transfer-encoding: chunked").await;
        undeclared.chunk(&large).await;
        assert_refused(&undeclared.reply().await, 503, "UNAVAILABLE");
        assert!(door.spy.calls().is_empty());

        assert_eq!(post(Spy::NEIGHBOUR).await.status, 200);
        assert_eq!(
            door.send(via, Spy::AGENT, Operation::GetWorkspace, json!({})).await.status,
            200
        );

        first.write(&large).await;
        assert_eq!(first.reply().await.status, 200);
        assert_eq!(post(Spy::HUMAN).await.status, 200);
    }
}

#[tokio::test]
async fn a_sender_who_leaves_gives_its_bytes_back() {
    let door = Door::with(GateConfig { bytes_in_flight: 1, ..GateConfig::default() }).await;
    let (path, large) = padded(Via::Http, Operation::GetWorkspace, 8 * KIB);
    let post = async || door.post_bytes(&path, Spy::AGENT, large.clone()).await.status;
    let leaving = door.stall(&path, Spy::AGENT, large.len()).await;
    assert_eq!(post().await, 503);
    drop(leaving);
    soon(async { while post().await != 200 {} }).await;
}

#[tokio::test]
async fn a_body_that_stops_or_drips_times_out() {
    let body_timeout = Duration::from_millis(100);
    let door = Door::with(GateConfig { body_timeout, ..GateConfig::default() }).await;
    for path in PATHS {
        let reply = door.stall(path, Spy::AGENT, 2).await.reply().await;
        assert_refused(&reply, 408, "UNAVAILABLE");
        assert_eq!(reply.header("connection").unwrap(), "close");

        let mut dripping = door.stall(path, Spy::AGENT, BODY_LIMIT).await;
        let mut pace = tokio::time::interval(body_timeout / 10);
        soon(async {
            while dripping.offer(b" ").await {
                pace.tick().await;
            }
        })
        .await;
    }
    assert!(door.spy.calls().is_empty());
}
