//! Drives the SDK into every refusal that it has, for every cell of the matrix.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join_all;
use mindrail_mcp::refusals::{Cell, Channel, Era, Matrix, Mode};
use mindrail_testkit::Reply;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest};
use serde_json::json;

use super::bare::{Bare, MAX_BODY, channel};
use crate::{message::Message, soon};

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// Every way of making the message itself, or its handler, fail.
fn spoiled(message: &Message) -> Vec<Message> {
    let with = |name, value| message.clone().with(name, value);
    let changed = |change: &dyn Fn(&mut serde_json::Value)| {
        let mut message = message.clone();
        change(&mut message.json);
        message
    };
    let acts = ["serve", "withhold", "panic", "-32002", "-32601", "-32602", "-32603"];
    let mut messages = Vec::from(acts.map(|act| with("x-act", act)));
    messages.extend([
        with("host", "other.example"),
        with("accept", "application/json"),
        with("content-type", "text/plain"),
        with("mcp-protocol-version", "1999-01-01"),
        with("mcp-method", "another/method"),
        message.clone().without("mcp-session-id"),
        changed(&|json| json["jsonrpc"] = "1.0".into()),
        changed(&|json| json["params"]["padding"] = " ".repeat(MAX_BODY).into()),
        changed(&|json| drop(json["params"].as_object_mut().unwrap().remove("_meta"))),
        changed(&|json| {
            let params = json["params"].as_object_mut().unwrap();
            params.retain(|name, _| name == "_meta");
            params.insert("cursor".into(), 5.into());
        }),
    ]);
    if message.json["params"]["_meta"].is_object() {
        let future = changed(&|json| json["params"]["_meta"][VERSION_KEY] = "2099-01-01".into());
        messages.push(future.with("mcp-protocol-version", "2099-01-01"));
    }
    messages
}

/// Every way in which a session can fail a message.
async fn session_faults(era: Era, method: &str) -> Vec<Reply> {
    let expiring = Bare::expiring_after(Mode::Stateful, Duration::from_millis(10));
    let late = expiring.message(era, method).await;
    soon(expiring.sessions_expired()).await;
    let mut replies = vec![expiring.post(late).await];

    let bare = Bare::new(Mode::Stateful);
    let message = bare.message(era, method).await;
    if let Some((name, id)) = message.headers.iter().find(|it| it.0 == "mcp-session-id").cloned() {
        let cancel = Message::sample(era, "notifications/cancelled").with("host", "localhost");
        replies.push(bare.interrupt(message.clone(), bare.post(cancel.with(name, id))).await);
        replies.push(bare.interrupt(message.clone(), bare.send("DELETE", &message, "")).await);
    }
    replies
}

async fn observe(&Cell { method, era, mode, .. }: &Cell) -> BTreeSet<Channel> {
    let mut bare = Bare::new(mode);
    let message = bare.message(era, method).await;
    let mut replies = vec![bare.send("POST", &message, "{").await];
    for message in spoiled(&message) {
        replies.push(bare.post(message).await);
    }
    if mode == Mode::Stateful {
        replies.extend(session_faults(era, method).await);
    }
    replies.push(bare.interrupt(message.clone(), async { bare.stop.cancel() }).await);

    bare = Bare::new(mode);
    let message = bare.message(era, method).await;
    bare.shed();
    replies.push(bare.post(message.clone()).await);
    bare.gate();
    replies.push(bare.post(message).await);
    replies.iter().filter_map(channel).collect()
}

async fn mismatches(cells: &[Cell]) -> Vec<String> {
    let mut found = Vec::new();
    for row in cells.chunks(4) {
        let checks = row.iter().map(async |cell| cell.compare(&observe(cell).await));
        found.extend(
            join_all(checks).await.into_iter().filter_map(|it| Some(it.err()?.to_string())),
        );
    }
    found
}

#[tokio::test]
async fn every_listed_channel_is_observed_and_no_other() {
    let mismatches = mismatches(&Matrix::pinned().cells).await;
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[tokio::test]
async fn a_changed_channel_is_named_with_its_row_its_era_and_the_file() {
    let mut cells = Matrix::pinned().cells;
    cells.retain(|it| (it.method, it.era, it.mode) == ("tools/call", Era::Inline, Mode::Stateless));
    assert!(cells[0].channels.remove(&Channel::Rpc(-32601, 404)));
    cells[0].channels.insert(Channel::Rpc(-32601, 200));
    assert_eq!(
        mismatches(&cells).await,
        [
            "row tools/call, era 2026-07-28, stateless: expected [error -32601], observed [error -32601 \
          in HTTP 404]. If the SDK has changed, edit crates/mindrail-mcp/src/refusals/matrix.rs in \
          the same change."
        ]
    );
}

/// Whether the SDK reads a message as one of its own methods.
fn is_known(message: &ClientJsonRpcMessage) -> bool {
    match message {
        ClientJsonRpcMessage::Request(it) => !matches!(it.request, ClientRequest::CustomRequest(_)),
        ClientJsonRpcMessage::Notification(it) => {
            !matches!(it.notification, ClientNotification::CustomNotification(_))
        }
        _ => false,
    }
}

#[test]
fn every_method_of_the_pinned_sdk_has_a_row() {
    let pin = format!("rmcp = {{ version = \"={}\"", Matrix::SDK_VERSION);
    assert!(
        include_str!("../../../../../Cargo.toml").contains(&pin),
        "rmcp has changed: give each variant of its ClientRequest and ClientNotification a row, \
         and count them below"
    );
    let cells = Matrix::pinned().cells;
    let methods: BTreeSet<_> = cells.iter().map(|cell| cell.method).collect();
    assert_eq!(cells.len(), methods.len() * Era::ALL.len() * Mode::ALL.len());
    let read = |method| serde_json::from_value(json!(Message::sample(Era::Inline, method).json));
    let (known, other): (Vec<_>, Vec<_>) =
        methods.into_iter().partition(|it| is_known(&read(it).unwrap()));
    assert_eq!((known.len(), other), (21 + 4, vec!["notifications/unknown", "unknown/method"]));
}
