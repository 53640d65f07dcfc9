//! Reads a body within its limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::{Bytes, BytesMut};
use http::{HeaderMap, header};
use http_body_util::{BodyExt, Limited};

use crate::{Cause, IMPORT_BODY_LIMIT, Rejection, budget::Share};

/// Reads all of `body`, refusing as soon as it is known to pass `limit` or the budget.
pub(crate) async fn read(
    body: &mut Body,
    headers: &mut HeaderMap,
    limit: usize,
    share: &mut Share<'_>,
) -> Result<Bytes, Rejection> {
    let mut make_room = |length| match length {
        length if length > limit => Err(Cause::Size.because(format!(
            "The body is larger than {} MiB. Split the work into smaller requests.",
            limit >> 20
        ))),
        length => share.grow_to(length),
    };
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    make_room(declared)?;
    // Reading tells a client that was waiting for leave to go ahead.
    headers.remove(header::EXPECT);
    let mut whole = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| {
            Cause::Malformed.because("The body broke off before its end. Send it again.")
        })?;
        let Ok(data) = frame.into_data() else { continue };
        make_room(whole.len() + data.len())?;
        if whole.is_empty() {
            if body.is_end_stream() {
                return Ok(data);
            }
            whole.reserve(declared);
        }
        whole.extend_from_slice(&data);
    }
    Ok(whole.freeze())
}

/// Throws away the rest of a refused body, for a short while. Closing a socket on a client that
/// is still writing resets it, and the client then never reads why it was refused. One that
/// still waits for leave to send has nothing on its way.
pub(crate) fn linger(body: Body, headers: &HeaderMap) {
    if body.is_end_stream() || headers.contains_key(header::EXPECT) {
        return;
    }
    let mut rest = Limited::new(body, 4 * IMPORT_BODY_LIMIT);
    tokio::spawn(tokio::time::timeout(Duration::from_secs(2), async move {
        while let Some(Ok(_)) = rest.frame().await {}
    }));
}
