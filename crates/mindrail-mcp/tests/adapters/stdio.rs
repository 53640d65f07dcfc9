//! The same tools on a pair of streams.

use std::{future::ready, sync::Arc};

use mindrail_mcp::{Stdio, StdioError, Toolset, refusals::Era};
use mindrail_protocol::{ErrorCode, Fence, Operation, ProtocolError, SessionId};
use mindrail_testkit::Spy;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex},
    task::JoinHandle,
};

use crate::{
    door::{Door, Via, fenced},
    message::Message,
    schemas::assert_fit_for_hosts,
    soon,
    tools::{names, tool, tools},
};

struct Host {
    spy: Arc<Spy>,
    era: Era,
    input: DuplexStream,
    output: BufReader<DuplexStream>,
    served: JoinHandle<Result<(), StdioError>>,
    greeting: Value,
}

fn agents(spy: &Arc<Spy>) -> Stdio {
    Stdio::new(spy.application(), Spy::principal(Spy::AGENT).unwrap())
}

impl Host {
    async fn start(era: Era, configure: impl FnOnce(Stdio) -> Stdio) -> Self {
        let spy = Spy::new();
        let ((input, stdin), (stdout, output)) = (duplex(1 << 20), duplex(1 << 20));
        let served = tokio::spawn(configure(agents(&spy)).serve_on(stdin, stdout));
        let output = BufReader::new(output);
        let mut host = Self { spy, era, input, output, served, greeting: Value::Null };
        let opener = if era == Era::Handshake { "initialize" } else { "server/discover" };
        host.greeting = host.ask(opener).await;
        host
    }

    async fn send(&mut self, message: Message) {
        self.input.write_all(format!("{}\n", message.json).as_bytes()).await.unwrap();
    }

    async fn answer(&mut self) -> Value {
        let mut line = String::new();
        soon(self.output.read_line(&mut line)).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    async fn result(&mut self) -> Value {
        self.answer().await["result"].take()
    }

    async fn ask(&mut self, method: &str) -> Value {
        self.send(Message::sample(self.era, method)).await;
        self.result().await
    }

    async fn begin(&mut self, operation: Operation, arguments: Value) {
        self.send(Via::Mcp(self.era).request(operation, arguments).1).await;
    }

    async fn call(&mut self, operation: Operation, arguments: Value) -> Value {
        self.begin(operation, arguments).await;
        self.result().await["structuredContent"].take()
    }

    async fn wait(&mut self) -> mindrail_application::CancellationToken {
        let arguments = json!({ "sessionId": "session-1", "waitSeconds": "50" });
        self.begin(Operation::ClaimNextTask, arguments).await;
        let cancel = soon(self.spy.call(0)).await.cancel;
        assert!(!cancel.is_cancelled());
        cancel
    }
}

#[tokio::test]
async fn it_serves_the_tools_of_http_in_both_eras() {
    let over_http = Door::open().await.list(Era::Handshake, "/mcp", Spy::AGENT).await;
    for era in Era::ALL {
        let mut host = Host::start(era, |stdio| stdio).await;
        assert_eq!(tools(&host.ask("tools/list").await), tools(&over_http));
        let envelope = host.call(Operation::GetWorkspace, json!({})).await;
        assert_eq!(envelope["result"]["operation"], "GetWorkspace");
        assert_eq!(host.spy.call(0).await.principal, Spy::principal(Spy::AGENT).unwrap());
    }
}

#[tokio::test]
async fn a_bridge_chooses_the_tools_and_the_instructions() {
    let mut host = Host::start(Era::Handshake, |stdio| {
        stdio.toolset(Toolset::Worker).without([Operation::StartSession]).instructions("Work.")
    })
    .await;
    assert_eq!(host.greeting["instructions"], "Work.");
    let list = host.ask("tools/list").await;
    assert_eq!(names(&list).len(), 10);
    assert!(!names(&list).contains(&"mindrail_start_session"));
    let envelope = host.call(Operation::StartSession, json!({})).await;
    assert_eq!(envelope["error"]["code"], "ACTOR_NOT_AUTHORIZED");
    assert!(host.spy.calls().is_empty());
}

fn fields(list: &Value, operation: Operation) -> String {
    tool(list, operation)["inputSchema"].to_string()
}

#[tokio::test]
async fn a_supplied_session_is_hidden_and_filled_in_over_the_models() {
    let own = |_| ready(Ok(SessionId::from_static("session-9")));
    let mut host = Host::start(Era::Inline, |stdio| stdio.supply_session(own)).await;
    let list = host.ask("tools/list").await;
    assert!(!fields(&list, Operation::ClaimNextTask).contains("\"sessionId\""));
    assert!(!fields(&list, Operation::RenewLease).contains("\"sessionId\""));
    assert!(fields(&list, Operation::RenewLease).contains("\"leaseId\""));
    assert!(fields(&list, Operation::GetSession).contains("\"sessionId\""));

    host.call(Operation::ClaimNextTask, json!({})).await;
    host.call(Operation::RenewLease, fenced(json!({}))).await;
    for index in 0..2 {
        let call = soon(host.spy.call(index)).await.request.call;
        assert_eq!(call.session_id().unwrap().as_str(), "session-9");
    }
}

#[tokio::test]
async fn a_supplied_fence_is_hidden_and_filled_in_for_fenced_tools_only() {
    let fence: Fence = serde_json::from_value(fenced(json!({ "fencingToken": 4 }))).unwrap();
    let held = fence.clone();
    let hook = move |operation| {
        ready(match operation {
            Operation::CompleteTask => Ok(held.clone()),
            _ => Err(ProtocolError::new(ErrorCode::LeaseExpired, "Stop.")),
        })
    };
    let mut host =
        Host::start(Era::Handshake, |it| it.toolset(Toolset::Worker).supply_fence(hook)).await;
    let list = host.ask("tools/list").await;
    assert_fit_for_hosts(&list, &[]);
    assert_eq!(tool(&list, Operation::CompleteTask)["inputSchema"]["required"], json!(["summary"]));
    assert!(fields(&list, Operation::GetTaskExecutionView).contains("\"taskId\""));

    let refused = host.call(Operation::RecordCheckpoint, json!({ "summary": "a" })).await;
    assert_eq!(refused["error"]["code"], "LEASE_EXPIRED");
    host.call(Operation::CompleteTask, json!({ "summary": "a", "taskId": "task-2" })).await;
    let calls = host.spy.calls();
    assert_eq!((calls.len(), calls[0].request.call.fence()), (1, Some(&fence)));
}

#[tokio::test]
async fn the_end_of_the_input_cancels_a_wait_and_returns() {
    for era in Era::ALL {
        let mut host = Host::start(era, |stdio| stdio).await;
        let cancel = host.wait().await;
        host.input.shutdown().await.unwrap();
        // The SDK alone would give up on the call and write no answer.
        assert!(host.result().await.is_object());
        assert!(cancel.is_cancelled());
        soon(host.served).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn a_call_sent_just_before_the_end_is_answered_uncancelled() {
    let slow = |_| async {
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
        Ok(SessionId::from_static("session-1"))
    };
    let mut host = Host::start(Era::Handshake, |stdio| stdio.supply_session(slow)).await;
    let spy = host.spy.clone();
    host.spy.answer(move |_| {
        let was_cancelled = spy.calls()[0].cancel.is_cancelled();
        ProtocolError::new(ErrorCode::Conflict, format!("cancelled: {was_cancelled}")).into()
    });
    host.begin(Operation::EndSession, json!({})).await;
    host.input.shutdown().await.unwrap();
    assert_eq!(host.result().await["structuredContent"]["error"]["message"], "cancelled: false");
}

#[tokio::test]
async fn a_cancellation_or_dropping_the_server_ends_a_wait() {
    for era in Era::ALL {
        let mut host = Host::start(era, |stdio| stdio).await;
        let cancel = host.wait().await;
        host.send(Message::sample(era, "notifications/cancelled")).await;
        soon(cancel.cancelled()).await;

        let mut host = Host::start(era, |stdio| stdio).await;
        let cancel = host.wait().await;
        host.served.abort();
        soon(cancel.cancelled()).await;
    }
}

#[tokio::test]
async fn an_input_that_ends_at_once_is_no_error() {
    soon(agents(&Spy::new()).serve_on(tokio::io::empty(), tokio::io::sink())).await.unwrap();
}

#[tokio::test]
async fn loose_arguments_are_mended_and_refusals_are_short() {
    for era in Era::ALL {
        let mut host = Host::start(era, |stdio| stdio).await;
        for arguments in [json!(null), json!(r#"{"limit": 5}"#)] {
            assert!(host.call(Operation::ListGoals, arguments).await["result"].is_object());
        }
        host.begin(Operation::ListGoals, json!("x".repeat(100_000))).await;
        let answer = host.answer().await;
        assert!(answer["error"]["code"] == -32602 && answer.to_string().len() < 500);
    }
}
