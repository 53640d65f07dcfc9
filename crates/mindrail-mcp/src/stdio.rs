//! The same tools on standard input and output, for one principal.

use std::sync::Arc;

use mindrail_application::{Application, CancellationToken};
use mindrail_protocol::{Fence, Operation, Principal, ProtocolError, SessionId};
use rmcp::{
    RoleServer, ServiceExt,
    model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage},
    service::ServerInitializeError,
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{INSTRUCTIONS, Toolset, caller::Caller, handler::Handler, mend};

/// Why a connection ended other than by the end of its input.
#[derive(Debug, thiserror::Error)]
#[error("the MCP connection failed: {0}")]
pub struct StdioError(String);

/// An MCP server for one client, in either era.
///
/// ```no_run
/// # use mindrail_mcp::{Stdio, StdioError, Toolset};
/// # use mindrail_protocol::{Operation, Principal, SessionId};
/// # async fn bridge(application: mindrail_application::Application, principal: Principal,
/// #     session: SessionId) -> Result<(), StdioError> {
/// Stdio::new(application, principal)
///     .toolset(Toolset::Worker)
///     .without([Operation::StartSession])
///     .supply_session(move |_| std::future::ready(Ok(session.clone())))
///     .serve()
///     .await
/// # }
/// ```
#[must_use]
pub struct Stdio {
    caller: Caller,
    instructions: String,
}

impl Stdio {
    /// The full toolset of `application`, called as `principal`.
    pub fn new(application: Application, principal: Principal) -> Self {
        let caller = Caller::new(application, principal, Toolset::Full);
        Self { caller, instructions: INSTRUCTIONS.into() }
    }

    /// Offers this toolset.
    pub fn toolset(mut self, toolset: Toolset) -> Self {
        self.caller.toolset = toolset;
        self
    }

    /// Withholds these operations' tools: they are not listed, and a call is refused.
    pub fn without(mut self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.caller.left_out.extend(operations);
        self
    }

    /// Replaces the [`INSTRUCTIONS`].
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Takes `sessionId` out of every tool that acts through a session, and asks `hook` for it
    /// at each call. The hook's error is the call's answer.
    pub fn supply_session<F>(
        mut self,
        hook: impl Fn(Operation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<SessionId, ProtocolError>> + Send + 'static,
    {
        self.caller.supply.session = Some(Arc::new(move |operation| Box::pin(hook(operation))));
        self
    }

    /// Takes the whole fence out of every fenced tool, and asks `hook` for it at each call. For
    /// those tools it comes before [`supply_session`](Self::supply_session).
    pub fn supply_fence<F>(mut self, hook: impl Fn(Operation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Fence, ProtocolError>> + Send + 'static,
    {
        self.caller.supply.fence = Some(Arc::new(move |operation| Box::pin(hook(operation))));
        self
    }

    /// Serves on standard input and output until the input ends. Waits are then cancelled at
    /// once; other calls get a few seconds to finish. Dropping the future cancels them all.
    pub async fn serve(self) -> Result<(), StdioError> {
        self.serve_on(tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Like [`serve`](Self::serve), on any pair of streams.
    pub async fn serve_on(
        mut self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), StdioError> {
        let hung_up = CancellationToken::new();
        self.caller.hung_up = Some(hung_up.clone());
        let transport = Watched { inner: AsyncRwTransport::new_server(input, output), hung_up };
        let handler =
            Handler::Stdio { caller: self.caller.into(), instructions: self.instructions };
        let over = CancellationToken::new();
        let _cancels_calls = over.clone().drop_guard();
        match handler.serve_with_ct(transport, over).await {
            Ok(running) => {
                running.waiting().await.map(drop).map_err(|it| StdioError(it.to_string()))
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(StdioError(cause.to_string())),
        }
    }
}

/// Mends messages, and signals the end of the input, at which the SDK itself cancels nothing.
struct Watched<T> {
    inner: T,
    hung_up: CancellationToken,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let ServerJsonRpcMessage::Error(refusal) = &mut message {
            mend::shorten(&mut refusal.error);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let Some(message) = self.inner.receive().await else {
            self.hung_up.cancel();
            return None;
        };
        if let ClientJsonRpcMessage::Request(unread) = &message
            && let ClientRequest::CustomRequest(_) = unread.request
            && let Some(mended) = mend::loose_call(serde_json::json!(message))
        {
            return Some(serde_json::from_value(mended).unwrap_or(message));
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
