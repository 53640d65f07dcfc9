//! The session that the stdio server owns, and the leases that it keeps alive.

use std::{collections::HashSet, sync::Arc, time::Duration};

use mindrail_application::{
    Application, Authenticator, Authorizer, AuthorizerError, CancellationToken, Dispatcher,
    async_trait,
};
use mindrail_client::Client;
use mindrail_protocol::*;
use tokio::sync::Mutex;

/// Hosts kill a server that lingers after its input has closed.
const PARTING_PATIENCE: Duration = Duration::from_secs(2);

/// Passes calls on to the server, and watches the answers for leases.
pub(super) struct Bridge {
    client: Client,
    lease_seconds: LeaseSeconds,
    session: Mutex<Option<SessionId>>,
    kept_alive: Arc<Mutex<HashSet<LeaseId>>>,
}

impl Bridge {
    pub(super) fn new(client: Client, lease_seconds: LeaseSeconds) -> Self {
        Self { client, lease_seconds, session: Mutex::default(), kept_alive: Arc::default() }
    }

    pub(super) fn application(self: &Arc<Self>) -> Application {
        Application::new(Arc::new(ServerDecides), Arc::new(ServerDecides), Arc::clone(self) as _)
    }

    /// The session, which starts with the first call that needs one.
    pub(super) async fn session(&self) -> Result<SessionId, ProtocolError> {
        let mut session = self.session.lock().await;
        if let Some(id) = &*session {
            return Ok(id.clone());
        }
        let start = StartSession { agent_id: None, lease_seconds: self.lease_seconds };
        let started = self.client.call(start).await.map_err(|error| {
            let away = || ProtocolError::new(ErrorCode::Unavailable, error.to_string());
            error.refusal().cloned().unwrap_or_else(away)
        })?;
        Ok(session.insert(started.id).clone())
    }

    /// Ends the session, so that others can claim its tasks at once.
    pub(super) async fn close(&self) {
        let end = async {
            let session_id = self.session.lock().await.take()?;
            self.client.call(EndSession { session_id, expected_session_revision: None }).await.ok()
        };
        // If it cannot be ended, its leases lapse.
        let _ = tokio::time::timeout(PARTING_PATIENCE, end).await;
    }

    async fn keep_alive(&self, lease: Lease) {
        if !self.kept_alive.lock().await.insert(lease.id.clone()) {
            return;
        }
        let (client, seconds) = (self.client.clone(), self.lease_seconds);
        let kept_alive = Arc::clone(&self.kept_alive);
        tokio::spawn(async move {
            // The model learns of the loss from the refusal of its next call.
            client.keep_alive(&lease.fence(), seconds).await;
            kept_alive.lock().await.remove(&lease.id);
        });
    }

    /// A session can end under the bridge: it times out while the host idles, or an operator ends
    /// it. Returns a new one in that case.
    async fn replacement(&self, request: &Request, response: &Response) -> Option<SessionId> {
        response.outcome.as_ref().err().filter(|it| it.code == ErrorCode::SessionNotActive)?;
        self.session.lock().await.take_if(|id| Some(&*id) == request.call.session_id())?;
        self.session().await.ok()
    }
}

#[async_trait]
impl Dispatcher for Bridge {
    async fn dispatch(
        &self,
        principal: &Principal,
        mut request: Request,
        cancel: CancellationToken,
    ) -> Response {
        let mut response = self.client.dispatch(principal, request.clone(), cancel.clone()).await;
        let replacement = self.replacement(&request, &response).await;
        let claimant = match &mut request.call {
            Call::Command(Command::ClaimNextTask(claim)) => &mut claim.session_id,
            Call::Command(Command::ClaimTask(claim)) => &mut claim.session_id,
            Call::Command(Command::RequestPermission(_) | Command::AwaitPermission(_)) => {
                decision_in(&response).inspect(mindrail_runner::note_heard);
                return response;
            }
            _ => return response,
        };
        if let Some(session_id) = replacement {
            *claimant = session_id;
            // The old id has a receipt of the refusal.
            request.command_id = None;
            response = self.client.dispatch(principal, request, cancel).await;
        }
        if let Ok(Ok(ClaimedTask { lease, .. })) = response.outcome.as_ref().map(Payload::parse) {
            self.keep_alive(lease).await;
        }
        response
    }
}

fn decision_in(response: &Response) -> Option<PermissionDecision> {
    match &response.outcome {
        Ok(result) => result.parse().ok().map(|DecidedRequest { decision, .. }| decision),
        Err(refusal) => match refusal.details.as_deref()? {
            Details::Decision { decision } => Some(decision.clone()),
            _ => None,
        },
    }
}

/// The server authenticates and authorizes every call that the bridge passes on.
struct ServerDecides;

#[async_trait]
impl Authenticator for ServerDecides {
    async fn authenticate(&self, _: &str) -> Result<Principal, ProtocolError> {
        Err(ProtocolError::new(ErrorCode::Unauthenticated, "The bridge takes no credentials."))
    }
}

#[async_trait]
impl Authorizer for ServerDecides {
    async fn authorize(&self, _: &Principal, _: Claim<'_>) -> Result<bool, AuthorizerError> {
        Ok(true)
    }
}
