//! What goes over the wire.

use mindrail_application::{CancellationToken, Dispatcher};
use mindrail_client::{Client, ClientError, InvalidUrl, ServerUrl, SetupError};
use mindrail_protocol::*;
use serde_json::json;

use crate::script::*;

static ADMIN: Principal = Principal::ADMIN;

#[test]
fn a_url_has_one_spelling() {
    let parse = |text: &str| text.parse::<ServerUrl>().map(|url| url.to_string());
    assert_eq!(parse(" HTTP://Example.TEST:80/a/b/\n").unwrap(), "http://example.test:80/a/b");
    assert_eq!(parse("https://[::1]").unwrap(), "https://[::1]");
    for text in ["", "localhost:7245", "ftp://h", "http://", "http://h:99999", "http://h:x"] {
        assert_eq!(parse(text), Err(InvalidUrl::Malformed), "{text}");
    }
    for text in ["http://user:secret@h", "http://h/?a", "http://h#a"] {
        assert_eq!(parse(text), Err(InvalidUrl::ExtraParts), "{text}");
    }
}

#[test]
fn a_bad_token_or_ca_file_is_refused_before_anything_is_sent() {
    let new = |url: &str, token: &str| {
        Client::new(url.parse().unwrap(), &token.into(), Some("Cargo.toml".as_ref()))
    };
    assert!(matches!(new("http://h.test", " "), Err(SetupError::Token)));
    assert!(matches!(new("http://h.test", "a\r\nb: c"), Err(SetupError::Token)));
    assert!(matches!(new("https://h.test", "t"), Err(SetupError::CaFile { .. })));
    let plain = new("http://h.test", "mr_secret").expect("plain HTTP loads no trust roots");
    assert!(!format!("{plain:?}").contains("secret"));
}

#[tokio::test]
async fn each_command_has_its_own_uuid_v7_and_a_query_has_none() {
    let mut script =
        Script::of(vec![Reply::done(), Reply::done(), Reply::result(json!({ "items": [] }))]);
    let workspace = WorkspaceId::from_static("team");
    let client = client_of(&format!("{}/prefix/", script.url)).with_workspace(Some(workspace));
    client.call(command()).await.unwrap();
    client.call(command()).await.unwrap();
    client.call(ListGoals::default()).await.unwrap();

    let seen = script.requests();
    assert!(seen[0].head.starts_with("POST /prefix/v0.1/commands/ClaimNextTask HTTP/1.1\r\n"));
    assert!(seen[0].head.contains("authorization: Bearer mr_secret\r\n"));
    let id =
        |at: usize| seen[at].body["commandId"].as_str().unwrap().parse::<uuid::Uuid>().unwrap();
    assert_eq!(id(0).get_version_num(), 7);
    assert!(id(0) < id(1));
    assert_eq!(seen[2].body, json!({ "workspaceId": "team", "limit": 20 }));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let mut elsewhere = Script::of(vec![Reply::done()]);
    let head = format!("307 Temporary Redirect\r\nLocation: {}", elsewhere.url);
    let mut script = Script::of(vec![Reply::http(&head, "")]);
    let error = script.client().call(command()).await.unwrap_err();
    assert!(matches!(error, ClientError::NotMindRail { .. }), "{error}");
    assert_eq!((script.requests().len(), elsewhere.requests().len()), (1, 0));
}

#[tokio::test]
async fn pages_follow_their_cursors_and_a_search_stops_early() {
    let page = |id: &str, next: Option<&str>| {
        let time = Time::default();
        let item = json!({
            "id": id, "name": id, "status": "active", "createdAt": time, "updatedAt": time, "revision": 1,
        });
        Reply::result(json!({ "items": [item], "nextCursor": next }))
    };
    let mut script =
        Script::of(vec![page("a", Some("c1")), page("b", None), page("a", Some("c1"))]);
    let all = script.client().all(ListWorkspaces::default()).await.unwrap();
    assert_eq!(all.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(), ["a", "b"]);
    let first = script.client().find(ListWorkspaces::default(), |_| true).await.unwrap();
    assert_eq!(first.as_ref(), all.first());
    let bodies: Vec<_> = script.requests().into_iter().map(|seen| seen.body).collect();
    assert_eq!(
        json!(bodies),
        json!([{ "limit": 100 }, { "limit": 100, "cursor": "c1" }, { "limit": 100 }])
    );
}

#[tokio::test]
async fn as_a_dispatcher_it_echoes_only_the_callers_own_command_id() {
    let mut script = Script::of(vec![Reply::done(), Reply::refusal("409 X", ErrorCode::Conflict)]);
    let client = script.client();
    let dispatch = |request| client.dispatch(&ADMIN, request, CancellationToken::new());

    let plain = dispatch(Request::new(command())).await;
    assert_eq!(
        (plain.command_id, plain.replayed, plain.outcome.is_ok()),
        (None, Some(false), true)
    );
    let command_id = Some(Id::from_static("mine"));
    let keyed =
        dispatch(Request { command_id: command_id.clone(), ..Request::new(command()) }).await;
    assert_eq!(
        (keyed.command_id, keyed.outcome.unwrap_err().code),
        (command_id, ErrorCode::Conflict)
    );

    let seen = script.requests();
    assert!(seen[0].body["commandId"].is_string());
    assert_eq!(seen[1].body["commandId"], "mine");
}

#[tokio::test]
async fn as_a_dispatcher_it_stops_waiting_when_cancelled() {
    let mut script = Script::of(vec![Reply::Silence, Reply::done()]);
    let (client, cancel) = (script.client(), CancellationToken::new());
    let waiting = client.dispatch(&ADMIN, Request::new(command()), cancel.clone());
    let (response, ()) = tokio::join!(waiting, async {
        script.seen.recv().await;
        cancel.cancel();
    });
    assert_eq!(response.outcome.unwrap_err().code, ErrorCode::Unavailable);
}
