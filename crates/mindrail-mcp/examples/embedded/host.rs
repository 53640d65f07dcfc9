//! The host's own application: its routes, its fallback and its three ports.

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    routing::{any, get},
};
use mindrail_application::{
    Application, Authenticator, Authorizer, AuthorizerError, CancellationToken, Dispatcher, Secret,
    async_trait, internal_error,
};
use mindrail_http::GateConfig;
use mindrail_protocol::{
    Actor, ActorType, Claim, Echo, ErrorCode, Id, Operation, Payload, Principal, ProtocolError,
    Request, Response, WorkspaceId,
};

/// The whole service, which accepts one API key.
pub(crate) fn app(key: &Secret, config: GateConfig) -> Router {
    let host = Arc::new(Host { key_digest: Secret::digest(key.expose()) });
    let application = Application::new(host.clone(), host.clone(), host);
    Router::new()
        .route("/api/v1/status", get(async || "the host is up"))
        .nest("/api/v1", mindrail_mcp::router(application, config))
        // Some MCP hosts start an OAuth flow unless its discovery paths are a real 404.
        .route("/.well-known/{*name}", any(StatusCode::NOT_FOUND))
        .fallback(async || "the host's own page")
}

struct Host {
    key_digest: [u8; 32],
}

#[async_trait]
impl Authenticator for Host {
    async fn authenticate(&self, credential: &str) -> Result<Principal, ProtocolError> {
        if Secret::digest(credential) != self.key_digest {
            let message = "The API key is unknown. Use the one that the host printed.";
            return Err(ProtocolError::new(ErrorCode::Unauthenticated, message));
        }
        let actor = Actor { kind: ActorType::Agent, id: Id::from_static("guest") };
        Ok(Principal::new(WorkspaceId::DEFAULT, actor))
    }
}

#[async_trait]
impl Authorizer for Host {
    /// Role, actor and workspace are checked already. This host has no sessions to own.
    async fn authorize(&self, _: &Principal, claim: Claim<'_>) -> Result<bool, AuthorizerError> {
        Ok(claim.session_id.is_none())
    }
}

#[async_trait]
impl Dispatcher for Host {
    fn supports(&self, operation: Operation) -> bool {
        operation == Operation::GetPrincipal
    }

    async fn dispatch(
        &self,
        caller: &Principal,
        request: Request,
        _: CancellationToken,
    ) -> Response {
        Response::new(Echo::of(&request), Payload::of(caller).map_err(internal_error))
    }
}
