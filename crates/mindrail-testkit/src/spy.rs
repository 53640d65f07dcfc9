//! Ports that record what reaches them, and answer as a test tells them to.

use std::sync::Arc;

use async_trait::async_trait;
use mindrail_application::{
    Application, Authenticator, Authorizer, AuthorizerError, CancellationToken, Dispatcher,
};
use mindrail_protocol::{
    Actor, ActorType, Claim, Echo, ErrorCode, Id, Operation, Payload, Principal, ProtocolError,
    Request, Response, WorkspaceId,
};
use parking_lot::Mutex;
use tokio::sync::watch;

/// What the spy's authorizer does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ruling {
    /// Allows every claim but one through [`Spy::FOREIGN_SESSION`].
    #[default]
    Allow,
    /// Says no.
    Deny,
    /// Returns an error that holds [`Spy::INTERNALS`].
    Fail,
    /// Panics with [`Spy::INTERNALS`].
    Panic,
}

/// One request that reached the dispatcher.
#[derive(Debug, Clone)]
pub struct Dispatched {
    /// Who sent it.
    pub principal: Principal,
    /// What it was.
    pub request: Request,
    /// Its cancellation signal.
    pub cancel: CancellationToken,
}

type Answer = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

/// All three ports. A call that asks to wait does so until it is cancelled or released.
#[derive(Default)]
pub struct Spy {
    calls: watch::Sender<Vec<Dispatched>>,
    answer: Mutex<Option<Answer>>,
    ruling: Mutex<Ruling>,
    unsupported: Mutex<Vec<Operation>>,
    released: CancellationToken,
}

impl Spy {
    /// The token of `agent-1` in the default workspace.
    pub const AGENT: &str = "mr_spy-agent";
    /// The token of a system actor there.
    pub const SYSTEM: &str = "mr_spy-system";
    /// The token of a human there.
    pub const HUMAN: &str = "mr_spy-human";
    /// The admin's token.
    pub const ADMIN: &str = "mr_spy-admin";
    /// The token of `agent-1` in the workspace `next-door`.
    pub const NEIGHBOUR: &str = "mr_spy-neighbour";
    /// A token that cannot be checked now.
    pub const UNVERIFIABLE: &str = "mr_spy-unverifiable";
    /// A token at which the authenticator panics.
    pub const POISON: &str = "mr_spy-poison";
    /// A session that belongs to none of them.
    pub const FOREIGN_SESSION: &str = "session-foreign";
    /// Text in the ports' faults, which no caller may see.
    pub const INTERNALS: &str = "the-inside-of-a-port";

    /// A spy that answers `{"operation": NAME}`.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// An application whose three ports are this spy.
    pub fn application(self: &Arc<Self>) -> Application {
        Application::new(self.clone(), self.clone(), self.clone())
    }

    /// The principal of one of the tokens above.
    pub fn principal(token: &str) -> Option<Principal> {
        let (workspace, kind, id) = match token {
            Self::AGENT => ("default", ActorType::Agent, "agent-1"),
            Self::SYSTEM => ("default", ActorType::System, "planner"),
            Self::HUMAN => ("default", ActorType::Human, "reviewer"),
            Self::NEIGHBOUR => ("next-door", ActorType::Agent, "agent-1"),
            Self::ADMIN => return Some(Principal::ADMIN),
            _ => return None,
        };
        let actor = Actor { kind, id: Id::from_static(id) };
        Some(Principal::new(WorkspaceId::from_static(workspace), actor))
    }

    /// From now on, answers with `answer`.
    pub fn answer(&self, answer: impl Fn(&Request) -> Response + Send + Sync + 'static) {
        *self.answer.lock() = Some(Arc::new(answer));
    }

    /// From now on, refuses with `code`.
    pub fn refuse(&self, code: ErrorCode) {
        self.answer(move |request| {
            Response::new(Echo::of(request), Err(ProtocolError::new(code, "Refused by the spy.")))
        });
    }

    /// From now on, rules on claims so.
    pub fn rule(&self, ruling: Ruling) {
        *self.ruling.lock() = ruling;
    }

    /// From now on, does not support `operation`.
    pub fn withdraw(&self, operation: Operation) {
        self.unsupported.lock().push(operation);
    }

    /// Ends every wait, now and later.
    pub fn release(&self) {
        self.released.cancel();
    }

    /// Everything that has been dispatched, in order.
    pub fn calls(&self) -> Vec<Dispatched> {
        self.calls.borrow().clone()
    }

    /// The call at `index`, once it has arrived.
    pub async fn call(&self, index: usize) -> Dispatched {
        // The sender is `self`, so the wait cannot fail.
        let _ = self.calls.subscribe().wait_for(|calls| calls.len() > index).await;
        self.calls.borrow()[index].clone()
    }
}

#[async_trait]
impl Authenticator for Spy {
    async fn authenticate(&self, credential: &str) -> Result<Principal, ProtocolError> {
        assert!(credential != Self::POISON, "{}", Self::INTERNALS);
        Self::principal(credential).ok_or_else(|| match credential {
            Self::UNVERIFIABLE => ProtocolError::new(ErrorCode::Unavailable, "The store is down."),
            _ => ProtocolError::new(ErrorCode::Unauthenticated, "The token is unknown."),
        })
    }
}

#[async_trait]
impl Authorizer for Spy {
    async fn authorize(&self, _: &Principal, claim: Claim<'_>) -> Result<bool, AuthorizerError> {
        let ruling = *self.ruling.lock();
        assert!(ruling != Ruling::Panic, "{}", Self::INTERNALS);
        let is_foreign = claim.session_id.is_some_and(|id| id.as_str() == Self::FOREIGN_SESSION);
        match ruling {
            Ruling::Fail => Err(Self::INTERNALS.into()),
            ruling => Ok(ruling == Ruling::Allow && !is_foreign),
        }
    }
}

#[async_trait]
impl Dispatcher for Spy {
    fn supports(&self, operation: Operation) -> bool {
        !self.unsupported.lock().contains(&operation)
    }

    async fn dispatch(
        &self,
        principal: &Principal,
        request: Request,
        cancel: CancellationToken,
    ) -> Response {
        let call = Dispatched { principal: principal.clone(), request, cancel };
        self.calls.send_modify(|calls| calls.push(call.clone()));
        if call.request.call.wait_seconds().get() > 0 {
            call.cancel.run_until_cancelled(self.released.cancelled()).await;
        }
        let answer = self.answer.lock().clone();
        if let Some(answer) = answer {
            return answer(&call.request);
        }
        let result = serde_json::json!({ "operation": call.request.call.operation().name() });
        let outcome = Payload::of(&result).map_err(mindrail_application::internal_error);
        Response::new(Echo::of(&call.request), outcome)
    }
}
