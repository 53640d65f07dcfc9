//! What is tried again, and how.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use crate::script::*;

const BRIEFLY: Duration = Duration::from_millis(200);

/// A client whose guard says `allows` of each attempt's number, and the count of attempts.
fn counted(client: &Client, allows: fn(usize) -> bool) -> (Client, Arc<AtomicUsize>) {
    let attempts = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&attempts);
    (client.only_while(move || allows(counter.fetch_add(1, Ordering::Relaxed))), attempts)
}

#[tokio::test]
async fn every_passing_failure_is_retried_with_the_same_body() {
    let mut script = Script::of(vec![
        Reply::HangUp,
        Reply::refusal("503 X", ErrorCode::Unavailable),
        Reply::refusal("503 X", ErrorCode::PolicyUnavailable),
        Reply::http("502 Bad Gateway", "<html>"),
        Reply::done(),
    ]);
    script.client().call(command()).await.unwrap();
    let seen = script.requests();
    assert_eq!(seen.len(), 5);
    assert!(seen.iter().all(|it| it.body == seen[0].body && it.body["commandId"].is_string()));
    assert!(seen[4].at - seen[3].at >= Duration::from_millis(200), "the pauses grow");
}

#[tokio::test]
async fn a_refusal_and_a_wait_for_a_human_go_back_to_the_caller() {
    for code in [ErrorCode::HumanDecisionRequired, ErrorCode::Conflict, ErrorCode::InternalError] {
        let mut script = Script::of(vec![Reply::refusal("409 X", code), Reply::done()]);
        assert_eq!(script.client().call(command()).await.unwrap_err().code(), Some(code));
        assert_eq!(script.requests().len(), 1);
    }
}

#[tokio::test]
async fn retry_after_is_honoured_unless_it_outlasts_patience() {
    let limited = |seconds: u64| {
        Reply::refusal(&format!("429 X\r\nRetry-After: {seconds}"), ErrorCode::RateLimited)
    };
    let mut script = Script::of(vec![limited(1), limited(u64::MAX), Reply::done()]);
    let error = script.client().call(command()).await.unwrap_err();
    assert_eq!(error.code(), Some(ErrorCode::RateLimited));
    let seen = script.requests();
    assert!(seen[1].at - seen[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn silence_times_out_but_not_during_a_wait() {
    let script = Script::of(vec![Reply::After(BRIEFLY * 2, Reply::done().into()), Reply::Silence]);
    let client = script.client().with_timeout(BRIEFLY).with_patience(Duration::ZERO);
    client.call(ClaimNextTask { wait_seconds: WaitSeconds::MAX, ..command() }).await.unwrap();
    let error = client.call(command()).await.unwrap_err();
    assert!(matches!(error, ClientError::NoAnswer { .. }), "{error}");
}

#[tokio::test]
async fn a_server_that_comes_late_is_waited_for() {
    let port = Port::reserve();
    let (client, attempts) =
        counted(&client_of(&port.url()).with_patience(Duration::MAX), |_| true);
    let (answer, _script) = tokio::join!(client.call(command()), async {
        while attempts.load(Ordering::Relaxed) < 2 {
            tokio::task::yield_now().await;
        }
        port.play(vec![Reply::done()])
    });
    answer.unwrap();
}

#[tokio::test]
async fn an_expected_server_is_missed_at_once_but_only_before_its_first_answer() {
    let port = Port::reserve();
    let (client, attempts) = counted(&client_of(&port.url()).expecting_server(), |n| n != 2);
    let expected = format!("no server at {}; start one with `mindrail serve`", port.url());
    assert_eq!(client.call(command()).await.unwrap_err().to_string(), expected);
    assert_eq!(attempts.load(Ordering::Relaxed), 1);

    let mut script = port.play(vec![Reply::done(), Reply::done()]);
    client.call(command()).await.unwrap();
    client.call(command()).await.unwrap();
    assert_eq!((attempts.load(Ordering::Relaxed), script.requests().len()), (4, 2));
}

#[tokio::test]
async fn a_command_that_may_have_arrived_is_never_reported_as_unsent() {
    let mut script = Script::of(vec![Reply::HangUp]);
    let (client, _) = counted(&script.client().with_patience(BRIEFLY), |n| n == 0);
    let error = client.call(command()).await.unwrap_err();
    assert!(matches!(error, ClientError::NoAnswer { .. }), "{error}");
    assert_eq!(script.requests().len(), 1);
}
