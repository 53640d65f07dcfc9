//! Typed calls.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use http::HeaderValue;
use mindrail_application::Secret;
use mindrail_protocol::{Call, ErrorCode, Input, ProtocolError, Request, Response, WorkspaceId};

use crate::{
    ClientError, ServerUrl, SetupError,
    error::is_transient,
    retry::Retries,
    transport::{Attempt, Transport},
};

/// A connection to one server, with one token.
///
/// Clones are cheap, and they and the clients that the `with_…` methods make share one pool of
/// connections. Dropping a call's future closes its connection, which ends a wait on the server.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    authorization: HeaderValue,
    workspace: Option<WorkspaceId>,
    patience: Duration,
    timeout: Duration,
    awaits_first_contact: bool,
    guard: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Client {
    /// A client of the server at `url`. Nothing is sent yet.
    ///
    /// For `https` it trusts the certificates in the PEM file `ca_file` alone, or else the system's.
    pub fn new(url: ServerUrl, token: &Secret, ca_file: Option<&Path>) -> Result<Self, SetupError> {
        Ok(Self {
            authorization: bearer(token)?,
            transport: Arc::new(Transport::new(url, ca_file)?),
            workspace: None,
            patience: Duration::from_secs(30),
            timeout: Duration::from_secs(30),
            awaits_first_contact: true,
            guard: None,
        })
    }

    /// The server's URL.
    pub fn url(&self) -> &ServerUrl {
        &self.transport.url
    }

    /// The workspace that requests name; without one, the server takes the token's.
    pub fn workspace(&self) -> Option<&WorkspaceId> {
        self.workspace.as_ref()
    }

    /// The same client with another token.
    pub fn with_token(&self, token: &Secret) -> Result<Self, SetupError> {
        Ok(Self { authorization: bearer(token)?, ..self.clone() })
    }

    /// The same client, naming `workspace` in each request that names none.
    #[must_use]
    pub fn with_workspace(&self, workspace: Option<WorkspaceId>) -> Self {
        Self { workspace, ..self.clone() }
    }

    /// The same client, retrying a call for this long after its first failure (30 s by default).
    ///
    /// Zero makes one attempt; [`Duration::MAX`] never gives up.
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The same client, giving each attempt this long on top of the call's `waitSeconds`
    /// (30 s by default).
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// The same client, reporting a missing server at once until one has answered. From then on
    /// it rides out restarts as usual.
    #[must_use]
    pub fn expecting_server(&self) -> Self {
        Self { awaits_first_contact: false, ..self.clone() }
    }

    /// The same client, asking `is_there` before each attempt. On a no it sends nothing, and
    /// behaves as if no server listened.
    #[must_use]
    pub fn only_while(&self, is_there: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { guard: Some(Arc::new(is_there)), ..self.clone() }
    }

    /// Calls an operation and decodes its result.
    pub async fn call<I: Input>(&self, input: I) -> Result<I::Output, ClientError> {
        let result = self.send(Request::new(input)).await?.outcome?;
        result.parse().map_err(|cause| self.transport.not_mindrail(cause))
    }

    /// Sends a request and returns the envelope that answers it, a refusal's too.
    ///
    /// A command without a `commandId` gets one. Transient failures are retried with the same body.
    pub async fn send(&self, mut request: Request) -> Result<Response, ClientError> {
        if matches!(request.call, Call::Command(_)) && request.command_id.is_none() {
            request.command_id = uuid::Uuid::now_v7().to_string().parse().ok();
        }
        request.workspace_id = request.workspace_id.or_else(|| self.workspace.clone());
        let body = serde_json::to_vec(&request)
            .map(Bytes::from)
            .map_err(|cause| ProtocolError::new(ErrorCode::InvalidInput, cause.to_string()))?;

        let mut retries = Retries::within(self.patience);
        let mut may_have_arrived = false;
        loop {
            let Attempt { answer, retry_after } = self.attempt(&request.call, body.clone()).await;
            let never_sent = answer.as_ref().is_err_and(ClientError::was_never_sent);
            may_have_arrived |= !never_sent;
            let worth_retrying = match &answer {
                Ok(response) => response.outcome.as_ref().is_err_and(is_transient),
                Err(error) => {
                    let is_awaited = self.awaits_first_contact || self.transport.has_answered();
                    error.is_transient() && (may_have_arrived || is_awaited)
                }
            };
            match retries.pause(retry_after).filter(|_| worth_retrying) {
                Some(pause) => tokio::time::sleep(pause).await,
                // "No server" would promise that the earlier attempt had no effect.
                None if never_sent && may_have_arrived => {
                    let cause = "the server went away".into();
                    return Err(ClientError::NoAnswer { url: self.url().clone(), cause });
                }
                None => return answer,
            }
        }
    }

    async fn attempt(&self, call: &Call, body: Bytes) -> Attempt {
        if self.guard.as_ref().is_some_and(|is_there| !is_there()) {
            return ClientError::NoServer { url: self.url().clone() }.into();
        }
        let timeout = self.timeout.saturating_add(Duration::from_secs(call.wait_seconds().get()));
        self.transport.post(call.operation(), &self.authorization, body, timeout).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Client").field("url", self.url()).field("workspace", &self.workspace))
            .finish_non_exhaustive()
    }
}

fn bearer(token: &Secret) -> Result<HeaderValue, SetupError> {
    // A token that was read from a file often brings its line's end along.
    let text = token.expose().trim();
    let header = HeaderValue::try_from(format!("Bearer {text}")).ok().filter(|_| !text.is_empty());
    let mut header = header.ok_or(SetupError::Token)?;
    header.set_sensitive(true);
    Ok(header)
}
