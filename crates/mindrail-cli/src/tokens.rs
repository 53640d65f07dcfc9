//! Making tokens.

use mindrail_application::Secret;
use mindrail_client::Client;
use mindrail_protocol::{Actor, RegisterToken, Time, Title, Token};

/// Makes a token for `subject` and registers its hash. The secret never leaves this process.
pub(crate) async fn issue(
    client: &Client,
    name: Title,
    subject: Actor,
    expires_at: Option<Time>,
) -> anyhow::Result<(Token, Secret)> {
    let secret = Secret::generate()?;
    let sha256 = secret.sha256();
    Ok((client.call(RegisterToken { name, subject, sha256, expires_at }).await?, secret))
}
