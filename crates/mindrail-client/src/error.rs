//! Why a client could not be made, or a call has no result.

use std::path::PathBuf;

use mindrail_protocol::{ErrorCode, ProtocolError};

use crate::ServerUrl;

/// Why a [`Client`](crate::Client) could not be made.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The token cannot go into a header.
    #[error("the token is empty or holds a control character")]
    Token,
    /// The CA file is unreadable or holds no certificate.
    #[error("cannot use {} as a CA certificate: {cause}", path.display())]
    CaFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The TLS library refused its settings.
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// Why a call has no result, after any retries.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ClientError {
    /// The server answered with a refusal.
    #[error(transparent)]
    Refused(#[from] ProtocolError),
    /// No connection was made, so the request had no effect.
    #[error("no server at {url}; start one with `mindrail serve`")]
    NoServer {
        /// Where it was sought.
        url: ServerUrl,
    },
    /// The host could not be found or reached, so the request had no effect.
    #[error("no server at {url} ({cause}); check the URL, or start one with `mindrail serve`")]
    Unreachable {
        /// Where it was sought.
        url: ServerUrl,
        /// What went wrong.
        cause: String,
    },
    /// The request was sent and no answer came. A command may have taken effect.
    #[error("no answer from {url} ({cause}); a command may or may not have taken effect")]
    NoAnswer {
        /// Where it was sent.
        url: ServerUrl,
        /// What went wrong.
        cause: String,
    },
    /// The TLS handshake failed, so the token was not sent.
    #[error("no secure connection to {url} ({cause}); {advice}")]
    Untrusted {
        /// The server.
        url: ServerUrl,
        /// What went wrong.
        cause: String,
        /// What would mend it.
        advice: &'static str,
    },
    /// What answered does not speak the protocol.
    #[error("{url} did not answer as a MindRail server ({cause}); check the URL")]
    NotMindRail {
        /// What answered.
        url: ServerUrl,
        /// What was wrong with the answer.
        cause: String,
    },
}

impl ClientError {
    /// The server's refusal, if that is what this is.
    pub fn refusal(&self) -> Option<&ProtocolError> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// The code of the server's refusal, if that is what this is.
    pub fn code(&self) -> Option<ErrorCode> {
        self.refusal().map(|refusal| refusal.code)
    }

    /// Whether the server is away or overloaded, so that the same call may succeed later.
    ///
    /// `HUMAN_DECISION_REQUIRED` is not transient: how long to wait for a person is the caller's
    /// decision.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(refusal) => is_transient(refusal),
            Self::NoServer { .. } | Self::Unreachable { .. } | Self::NoAnswer { .. } => true,
            Self::Untrusted { .. } | Self::NotMindRail { .. } => false,
        }
    }

    pub(crate) fn was_never_sent(&self) -> bool {
        matches!(self, Self::NoServer { .. } | Self::Unreachable { .. } | Self::Untrusted { .. })
    }
}

pub(crate) fn is_transient(refusal: &ProtocolError) -> bool {
    refusal.retryable && refusal.code != ErrorCode::HumanDecisionRequired
}
