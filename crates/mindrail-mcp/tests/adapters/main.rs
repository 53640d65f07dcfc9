//! Both adapters and their gate, over real sockets and against spy ports.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod binding;
mod coercion;
mod door;
mod envelopes;
mod gate;
mod input;
mod lifecycle;
mod limits;
mod message;
mod observer;
mod register;
mod resources;
mod schemas;
mod sdk;
mod stdio;
mod tools;

/// Fails a test that would otherwise hang.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    let patience = std::time::Duration::from_secs(60);
    tokio::time::timeout(patience, future).await.expect("it did not happen within a minute")
}
