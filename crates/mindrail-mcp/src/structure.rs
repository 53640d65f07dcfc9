//! Puts a result's `structuredContent` into the SDK's finished answer.
//!
//! The SDK takes that field only as a tree of values. Building the tree and printing it again is
//! the largest avoidable cost of a call, and the envelope is JSON text already.

use axum::{body::Body, response::Response};
use http::header;

/// No JSON string can hold this unescaped, so its first place in an answer is the member itself.
const RESULT: &str = r#""result":{"#;

/// `reply`, whose result has no `structuredContent`, with `envelope` as that.
pub(crate) async fn added(reply: Response, envelope: &str) -> Response {
    let (mut head, body) = reply.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let body = match str::from_utf8(&body).ok().and_then(|json| json.split_once(RESULT)) {
        Some((before, after)) => {
            head.headers.remove(header::CONTENT_LENGTH);
            Body::from([before, RESULT, r#""structuredContent":"#, envelope, ",", after].concat())
        }
        None => Body::from(body),
    };
    Response::from_parts(head, body)
}
