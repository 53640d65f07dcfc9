//! What stands behind the gate.

use axum::response::Response;
use bytes::Bytes;
use http::{header, request::Parts};
use mindrail_protocol::{Operation, Principal};

use crate::{Cause, Rejection, Report, Transport};

/// A POST that has passed the gate.
#[derive(Debug)]
#[non_exhaustive]
pub struct Admitted {
    /// Who sent it.
    pub principal: Principal,
    /// Its head, without `Authorization`.
    pub head: Parts,
    /// Its whole body.
    pub body: Bytes,
}

impl Admitted {
    /// Refuses a body that is not declared as JSON.
    pub fn require_json(&self) -> Result<(), Rejection> {
        let headers = &self.head.headers;
        let declared = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let essence = declared.and_then(|value| value.split(';').next()).unwrap_or_default();
        let message = if !essence.trim().eq_ignore_ascii_case("application/json") {
            "The body is not declared as JSON. Send the header Content-Type: application/json."
        } else if headers.get(header::CONTENT_ENCODING).is_some_and(|it| it != "identity") {
            "The body is compressed. Send plain JSON, with no Content-Encoding."
        } else {
            return Ok(());
        };
        Err(Cause::MediaType.because(message))
    }
}

/// An adapter that [`Gate::mount`](crate::Gate::mount) can put behind the gate.
pub trait Endpoint: Send + Sync + 'static {
    /// What observers are told that it is.
    const TRANSPORT: Transport;

    /// The operation that `path` names, if paths name operations here.
    fn operation(&self, _path: &str) -> Option<Operation> {
        None
    }

    /// Words one of the gate's rejections for this adapter's callers.
    fn reject(&self, rejection: Rejection) -> Response;

    /// Answers a request, and notes in `report` what it was and how it ended. The future is
    /// dropped when the caller leaves.
    fn serve(
        &self,
        request: Admitted,
        report: &mut Report,
    ) -> impl Future<Output = Response> + Send;
}
