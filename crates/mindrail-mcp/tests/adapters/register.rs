//! Each refusal takes the channel that the register gives it, and the matrix carries that channel.

use std::time::Duration;

use mindrail_http::{BODY_LIMIT, Cause, GateConfig, HostCheck};
use mindrail_mcp::refusals::{Channel, Entry, Era, Matrix, REGISTER, Refusal};
use mindrail_protocol::ErrorCode;
use mindrail_testkit::{Reply, Spy};
use serde_json::json;

use crate::{
    door::{Door, envelope_in},
    limits::until_refused,
    message::{Message, channel_of},
};

#[test]
fn the_matrix_carries_every_entry() {
    for entry in REGISTER {
        Matrix::pinned().carries(entry).unwrap();
        assert_eq!(entry.refusal.entry(), Some(entry), "it is registered twice");
    }
}

#[test]
fn an_entry_whose_channel_the_matrix_lacks_is_rejected() {
    let missing = *Refusal::MissingResource.entry().unwrap();
    let rejection = |entry| Matrix::pinned().carries(&entry).unwrap_err().to_string();
    assert_eq!(
        rejection(Entry { inline: Channel::Rpc(-32002, 200), ..missing }),
        "MissingResource uses [error -32002], which row resources/read, era 2026-07-28, does not \
         carry. Give it a channel from crates/mindrail-mcp/src/refusals/matrix.rs."
    );
    assert!(rejection(Entry { handshake: Channel::ToolError, ..missing }).contains("[isError]"));
    assert!(rejection(Entry { methods: &["resources/raed"], ..missing }).contains("has no row"));
}

async fn provoke_gate(cause: Cause, message: Message) -> Reply {
    let mut config = GateConfig::default();
    match cause {
        Cause::Host => config.host_check = HostCheck::LoopbackOr(Vec::new()),
        Cause::Rate => config.rate_limit = 1,
        Cause::Overload => config.bytes_in_flight = 1,
        Cause::SlowBody => config.body_timeout = Duration::from_millis(1),
        _ => {}
    }
    let door = Door::with(config).await;
    let send = async |verb, path, body: String| {
        door.wire.send(verb, path, &message.headers, body).await.unwrap()
    };
    let with = async |name, value| door.post("/mcp", &message.clone().with(name, value)).await;
    match cause {
        Cause::Host => with("host", "other.example").await,
        Cause::Origin => with("origin", "https://other.example").await,
        Cause::Token => with("authorization", "Bearer mr_unknown").await,
        Cause::Unverified => door.post("/mcp", &message.clone().signed(Spy::UNVERIFIABLE)).await,
        Cause::MediaType => with("content-type", "text/plain").await,
        Cause::Verb => send("GET", "/mcp", String::new()).await,
        Cause::Size => send("POST", "/mcp", " ".repeat(BODY_LIMIT + 1)).await,
        Cause::Route => door.post("/mcp/below", &message).await,
        Cause::Rate => until_refused(async || door.post("/mcp", &message).await).await,
        Cause::SlowBody => door.stall("/mcp", Spy::AGENT, 2).await.reply().await,
        Cause::Malformed => {
            door.post("/mcp", &Door::ping().with("mcp-protocol-version", "1999-01-01")).await
        }
        Cause::Overload => {
            let _holder = door.stall("/mcp", Spy::AGENT, BODY_LIMIT).await;
            send("POST", "/mcp", " ".repeat(8192)).await
        }
        other => panic!("nothing provokes {other:?}"),
    }
}

async fn provoke(refusal: Refusal, era: Era, method: &str) -> Reply {
    if let Refusal::Gate(cause) = refusal {
        return provoke_gate(cause, Message::sample(era, method).signed(Spy::AGENT)).await;
    }
    let door = Door::open().await;
    let call = |name| json!({ "name": name });
    let read = |workspace| json!({ "uri": format!("mindrail://workspaces/{workspace}") });
    let (params, code) = match refusal {
        Refusal::UnknownMethod | Refusal::UnlistedTool => {
            (Message::sample(era, method).json["params"].take(), None)
        }
        Refusal::BadParams if method.ends_with("/list") => (json!({ "cursor": "next" }), None),
        Refusal::BadParams => (json!({ "name": 5, "uri": 5 }), None),
        Refusal::UnknownTool => (call("shell"), None),
        Refusal::WithheldTool => (call("mindrail_cancel_goal"), None),
        Refusal::BadArguments => (call("mindrail_get_task"), None),
        Refusal::Unavailable => (call("mindrail_list_goals"), Some(ErrorCode::Unavailable)),
        Refusal::ProtocolError => (call("mindrail_list_goals"), Some(ErrorCode::Conflict)),
        Refusal::MissingResource => (read("default"), Some(ErrorCode::NotFound)),
        Refusal::RefusedRead => (read("next-door"), None),
        Refusal::FailedRead => (read("default"), Some(ErrorCode::Unavailable)),
        other => panic!("nothing provokes {other:?}"),
    };
    code.inspect(|code| door.spy.refuse(*code));
    door.post("/mcp", &Message::new(era, method, params).signed(Spy::AGENT)).await
}

#[tokio::test]
async fn the_adapter_refuses_as_the_register_says() {
    for entry @ &Entry { refusal, methods, .. } in REGISTER {
        for era in Era::ALL {
            for method in if methods.is_empty() { &["tools/list"] } else { methods } {
                let reply = provoke(refusal, era, method).await;
                let channel = channel_of(reply.status, &reply.body, "mindrail_cancel_goal");
                assert_eq!(
                    channel,
                    Some(entry.channel(era)),
                    "{refusal:?}, {method}, {era}: {reply:?}"
                );
                let Refusal::Gate(cause) = refusal else { continue };
                assert_eq!(reply.status, cause.status(), "{cause:?}");
                if cause != Cause::Verb {
                    assert_eq!(envelope_in(&reply)["error"]["code"], cause.code().as_str());
                }
            }
        }
    }
}
