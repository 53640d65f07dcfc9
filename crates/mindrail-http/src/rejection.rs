//! Refusals that are made before a request is decoded.

use http::StatusCode;
use mindrail_protocol::{ErrorCode, ProtocolError};

use crate::status_of;

/// Why a request was turned away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Its `Host` is not allowed.
    Host,
    /// Its `Origin` is not allowed.
    Origin,
    /// It has no valid token.
    Token,
    /// Its token cannot be checked now.
    Unverified,
    /// Its verb is not POST.
    Verb,
    /// Its token is past the rate limit.
    Rate,
    /// Too many bytes are in flight.
    Overload,
    /// Its body is too large.
    Size,
    /// Its body is too slow.
    SlowBody,
    /// Its path names nothing.
    Route,
    /// Its body is not declared as JSON.
    MediaType,
    /// Its body, query string or headers cannot be read.
    Malformed,
}

impl Cause {
    /// The protocol's code for it.
    pub const fn code(self) -> ErrorCode {
        match self {
            Self::Host | Self::Origin => ErrorCode::ActorNotAuthorized,
            Self::Token => ErrorCode::Unauthenticated,
            Self::Rate => ErrorCode::RateLimited,
            Self::Unverified | Self::Overload | Self::SlowBody => ErrorCode::Unavailable,
            Self::Verb | Self::Size | Self::Route | Self::MediaType | Self::Malformed => {
                ErrorCode::InvalidInput
            }
        }
    }

    /// The HTTP status for it.
    pub const fn status(self) -> StatusCode {
        match self {
            Self::Verb => StatusCode::METHOD_NOT_ALLOWED,
            Self::Size => StatusCode::PAYLOAD_TOO_LARGE,
            Self::SlowBody => StatusCode::REQUEST_TIMEOUT,
            Self::Route => StatusCode::NOT_FOUND,
            Self::MediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            _ => status_of(self.code()),
        }
    }

    /// A rejection for this cause.
    pub fn because(self, message: impl Into<String>) -> Rejection {
        Rejection { cause: self, error: ProtocolError::new(self.code(), message) }
    }
}

/// A request that was turned away, and what its sender is told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// Why.
    pub cause: Cause,
    /// The code and the message.
    pub error: ProtocolError,
}

impl Rejection {
    /// An authenticator's refusal, whose code is kept whatever it is.
    pub(crate) fn of_token(error: ProtocolError) -> Self {
        let is_bad = error.code == ErrorCode::Unauthenticated;
        Self { cause: if is_bad { Cause::Token } else { Cause::Unverified }, error }
    }

    /// The HTTP status for it.
    pub fn status(&self) -> StatusCode {
        match self.cause {
            Cause::Unverified => status_of(self.error.code),
            cause => cause.status(),
        }
    }
}
