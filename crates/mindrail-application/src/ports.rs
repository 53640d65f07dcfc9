//! What an application is made of.

use async_trait::async_trait;
use mindrail_protocol::{Claim, Operation, Principal, ProtocolError, Request, Response};
use tokio_util::sync::CancellationToken;

/// Turns a bearer credential into a principal.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The principal that `credential` stands for.
    ///
    /// A bad credential is `UNAUTHENTICATED`. When it cannot be checked now the answer is
    /// `UNAVAILABLE`, so that the caller retries and does not give up a good token.
    async fn authenticate(&self, credential: &str) -> Result<Principal, ProtocolError>;
}

/// Why an [`Authorizer`] could not decide.
///
/// The caller is told `ACTOR_NOT_AUTHORIZED`, unless this is a retryable [`ProtocolError`], which
/// is passed on. Either way nothing is dispatched.
pub type AuthorizerError = Box<dyn std::error::Error + Send + Sync>;

/// Decides whether a principal may make a claim.
#[async_trait]
pub trait Authorizer: Send + Sync {
    /// Whether the request may go on to the dispatcher. An error or a panic is a no.
    ///
    /// [`Principal::check`] has already passed, so what is left is what takes stored state, such
    /// as whose session is named, and whatever the host wants to add.
    async fn authorize(
        &self,
        principal: &Principal,
        claim: Claim<'_>,
    ) -> Result<bool, AuthorizerError>;
}

/// Carries out requests.
#[async_trait]
pub trait Dispatcher: Send + Sync {
    /// Whether `operation` is served. Others have no tool and answer `UNSUPPORTED_OPERATION`.
    fn supports(&self, _operation: Operation) -> bool {
        true
    }

    /// Carries out one request.
    ///
    /// The caller has gone once `cancel` fires or this future is dropped. A wait then ends, and
    /// takes nothing.
    async fn dispatch(
        &self,
        principal: &Principal,
        request: Request,
        cancel: CancellationToken,
    ) -> Response;
}
