//! Where a server is.

use std::{fmt, str::FromStr};

use http::Uri;
use serde::{Deserialize, Serialize};

/// A server's base URL: `http` or `https`, a host, and perhaps a port and a path prefix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ServerUrl(String);

/// Why text is not a [`ServerUrl`]. It does not repeat the text, which may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InvalidUrl {
    /// It is not an `http` or `https` URL.
    #[error("must be an http or https URL, such as http://127.0.0.1:7245")]
    Malformed,
    /// It has a part that a base URL cannot have.
    #[error("must not hold a user name, a password, a query or a fragment")]
    ExtraParts,
}

impl ServerUrl {
    /// The URL, with no slash at its end.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }
}

/// Where `mindrail serve` listens unless it is told otherwise.
impl Default for ServerUrl {
    fn default() -> Self {
        Self("http://127.0.0.1:7245".into())
    }
}

impl FromStr for ServerUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let uri: Uri = text.trim().parse().map_err(|_| InvalidUrl::Malformed)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(InvalidUrl::Malformed);
        };
        if authority.as_str().contains('@') || text.contains(['?', '#']) {
            return Err(InvalidUrl::ExtraParts);
        }
        // `Uri` takes a port that is no number for none, which would mean port 80.
        let has_bad_port = authority.port().is_none() && authority.as_str() != authority.host();
        if has_bad_port || authority.host().is_empty() {
            return Err(InvalidUrl::Malformed);
        }
        let authority = authority.as_str().to_ascii_lowercase();
        Ok(Self(format!("{scheme}://{authority}{}", uri.path().trim_end_matches('/'))))
    }
}

impl TryFrom<String> for ServerUrl {
    type Error = InvalidUrl;

    fn try_from(text: String) -> Result<Self, InvalidUrl> {
        text.parse()
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
