//! Bearer credentials.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use mindrail_protocol::Sha256;
use secrecy::{ExposeSecret, SecretString};
use sha2::Digest;

/// A token's text. `Debug` hides it, and it is wiped when dropped.
#[derive(Debug, Clone)]
pub struct Secret(SecretString);

impl Secret {
    /// A new token: `mr_` and 256 random bits in URL-safe base64.
    pub fn generate() -> std::io::Result<Self> {
        let mut bits = [0; 32];
        getrandom::fill(&mut bits).map_err(|cause| std::io::Error::other(cause.to_string()))?;
        Ok(format!("mr_{}", URL_SAFE_NO_PAD.encode(bits)).into())
    }

    /// The text, to send or to store in a private file.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// The hash under which the token is registered.
    pub fn sha256(&self) -> Sha256 {
        Self::digest(self.expose()).into()
    }

    /// The SHA-256 of a token's text.
    pub fn digest(text: &str) -> [u8; 32] {
        sha2::Sha256::digest(text).into()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}
