//! Puts answers on the wire.

use axum::{body::Body, response::Response};
use http::{HeaderValue, StatusCode, header};
use mindrail_protocol::{self as protocol, Details, ErrorCode, ProtocolError};

/// The HTTP status of a refusal with this code.
pub const fn status_of(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        InvalidInput => StatusCode::BAD_REQUEST,
        Unauthenticated => StatusCode::UNAUTHORIZED,
        ActorNotAuthorized | PermissionDenied => StatusCode::FORBIDDEN,
        NotFound => StatusCode::NOT_FOUND,
        Conflict
        | RevisionMismatch
        | InvalidStateTransition
        | IdempotencyConflict
        | SessionNotActive
        | CapabilityMismatch
        | DependencyUnsatisfied
        | LeaseExpired
        | LeaseNotActive
        | StaleFencingToken
        | HumanDecisionRequired => StatusCode::CONFLICT,
        RateLimited => StatusCode::TOO_MANY_REQUESTS,
        InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        UnsupportedOperation => StatusCode::NOT_IMPLEMENTED,
        PolicyUnavailable | Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

/// An envelope as an HTTP answer, with the status of its outcome.
pub fn envelope(response: &protocol::Response) -> Response {
    let error = response.outcome.as_ref().err();
    let status = error.map_or(StatusCode::OK, |error| status_of(error.code));
    json_reply(status, error, response.to_json())
}

/// A JSON answer that no cache keeps, with the headers that its status calls for.
pub fn json_reply(
    status: StatusCode,
    error: Option<&ProtocolError>,
    json: impl Into<Body>,
) -> Response {
    let mut reply = Response::new(json.into());
    *reply.status_mut() = status;
    let headers = reply.headers_mut();
    headers.insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    headers.insert(header::CACHE_CONTROL, const { HeaderValue::from_static("no-store") });
    let (name, value) = match status {
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        StatusCode::METHOD_NOT_ALLOWED => (header::ALLOW, HeaderValue::from_static("POST")),
        StatusCode::REQUEST_TIMEOUT => (header::CONNECTION, HeaderValue::from_static("close")),
        StatusCode::TOO_MANY_REQUESTS => match error.and_then(|error| error.details.as_deref()) {
            Some(&Details::RetryAfter { retry_after_seconds }) => {
                (header::RETRY_AFTER, retry_after_seconds.into())
            }
            _ => (header::RETRY_AFTER, 1.into()),
        },
        _ => return reply,
    };
    headers.insert(name, value);
    reply
}
