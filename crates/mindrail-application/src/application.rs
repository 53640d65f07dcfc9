//! Decode, bind, dispatch.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use mindrail_protocol::{Echo, ErrorCode, Operation, Principal, ProtocolError, Request, Response};
use tokio_util::sync::CancellationToken;

use crate::{Authenticator, Authorizer, Dispatcher, internal_error};

/// The three ports, joined. Clones are cheap and share them.
#[derive(Clone)]
pub struct Application(Arc<Ports>);

struct Ports {
    authenticator: Arc<dyn Authenticator>,
    authorizer: Arc<dyn Authorizer>,
    dispatcher: Arc<dyn Dispatcher>,
}

impl Application {
    /// Joins the ports.
    pub fn new(
        authenticator: Arc<dyn Authenticator>,
        authorizer: Arc<dyn Authorizer>,
        dispatcher: Arc<dyn Dispatcher>,
    ) -> Self {
        Self(Arc::new(Ports { authenticator, authorizer, dispatcher }))
    }

    /// The principal that a bearer credential stands for.
    pub async fn authenticate(&self, credential: &str) -> Result<Principal, ProtocolError> {
        unless_panicking(async { self.0.authenticator.authenticate(credential).await })
            .await
            .unwrap_or_else(|| Err(internal_error("the authenticator panicked")))
    }

    /// Whether the dispatcher serves `operation`.
    pub fn supports(&self, operation: Operation) -> bool {
        self.0.dispatcher.supports(operation)
    }

    /// Decodes `body`, binds its claims to `principal`, and dispatches it at most once.
    ///
    /// The dispatcher gets the request with its `workspace_id` and `actor` filled in.
    pub async fn call(
        &self,
        principal: &Principal,
        operation: Operation,
        body: &[u8],
        cancel: CancellationToken,
    ) -> Response {
        let mut request = match Request::decode(operation, body) {
            Ok(request) => request,
            Err(error) => return Response::new(Echo::salvage(operation.kind(), body), Err(error)),
        };
        let echo = Echo::of(&request);
        if let Err(error) = self.bind(principal, &mut request).await {
            return Response::new(echo, Err(error));
        }
        if !self.supports(operation) {
            let message = format!("This server does not offer {operation}. Do without it.");
            let error = ProtocolError::new(ErrorCode::UnsupportedOperation, message);
            return Response::new(echo, Err(error));
        }
        unless_panicking(async { self.0.dispatcher.dispatch(principal, request, cancel).await })
            .await
            .unwrap_or_else(|| Response::new(echo, Err(internal_error("the dispatcher panicked"))))
    }

    async fn bind(
        &self,
        principal: &Principal,
        request: &mut Request,
    ) -> Result<(), ProtocolError> {
        principal.check(request)?;
        let claim = principal.claim(request);
        match unless_panicking(async { self.0.authorizer.authorize(principal, claim).await }).await
        {
            Some(Ok(true)) => {}
            Some(Ok(false)) => return Err(claim.refusal()),
            Some(Err(cause)) => {
                tracing::warn!(%cause, "the authorizer failed");
                let passing = cause.downcast::<ProtocolError>().ok().filter(|it| it.retryable);
                return Err(passing.map_or_else(|| claim.refusal(), |error| *error));
            }
            None => {
                tracing::error!("the authorizer panicked");
                return Err(claim.refusal());
            }
        }
        request.workspace_id.get_or_insert_with(|| principal.workspace_id.clone());
        request.actor.get_or_insert_with(|| principal.actor.clone());
        Ok(())
    }
}

async fn unless_panicking<T>(port: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(port).catch_unwind().await.ok()
}
