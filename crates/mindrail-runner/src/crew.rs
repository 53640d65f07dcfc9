//! The agents that a runner works as, and the tokens that it makes for them.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mindrail_application::Secret;
use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use crate::{Error, Settings};

/// How long tidying up waits for a server that has gone.
pub(crate) const PARTING_PATIENCE: Duration = Duration::from_secs(3);

/// The active agent with this name and exactly these capabilities, registered if there is none.
///
/// One of the same name with other capabilities is left as it is, since it may be at work.
pub async fn agent_named(
    operator: &Client,
    display_name: Title,
    capabilities: &Capabilities,
) -> Result<Agent, ClientError> {
    let is_wanted = |agent: &Agent| {
        agent.status == AgentStatus::Active
            && agent.display_name == display_name
            && agent.capabilities.len() == capabilities.len()
            && capabilities.iter().all(|it| agent.capabilities.contains(it))
    };
    match operator.find(ListAgents::default(), is_wanted).await? {
        Some(agent) => Ok(agent),
        None => {
            operator.call(RegisterAgent { display_name, capabilities: capabilities.clone() }).await
        }
    }
}

/// The agent of one slot.
pub(crate) struct Member {
    agent_id: AgentId,
    pub(crate) client: Client,
}

/// A token for one attempt.
pub(crate) struct Pass {
    pub(crate) secret: Secret,
    id: Option<TokenId>,
}

pub(crate) struct Crew {
    client: Client,
    members: Vec<Arc<Member>>,
    /// The runner's own token, if it is an agent's. Children then share it.
    shared_token: Option<Secret>,
    unrevoked: Mutex<Vec<TokenId>>,
}

impl Crew {
    /// An operator gets an agent for each slot; an agent is its own crew.
    pub(crate) async fn gather(client: &Client, settings: &Settings) -> Result<Self, Error> {
        let principal = client.call(GetPrincipal {}).await?;
        let (client, unrevoked) = (client.clone(), Mutex::default());
        let mut crew = Self { client, members: Vec::new(), shared_token: None, unrevoked };
        match principal.agent_id() {
            Some(agent_id) => crew.be_alone(agent_id, settings).await?,
            None if principal.role == Role::System => return Err(Error::SystemToken),
            None => crew.hire(settings).await?,
        }
        Ok(crew)
    }

    async fn be_alone(&mut self, agent_id: AgentId, settings: &Settings) -> Result<(), Error> {
        let has = self.client.call(GetAgent { agent_id: agent_id.clone() }).await?.capabilities;
        if let Some(missing) = settings.capabilities.iter().find(|it| !has.contains(it)) {
            return Err(Error::MissingCapability(missing.clone()));
        }
        self.shared_token = Some(settings.token.clone());
        self.members.push(Arc::new(Member { agent_id, client: self.client.clone() }));
        Ok(())
    }

    async fn hire(&mut self, settings: &Settings) -> Result<(), Error> {
        for slot in 1..=settings.parallel.get() {
            let name = Title::clipped(&format!("{:.140}-{slot}", settings.agent));
            let agent = agent_named(&self.client, name, &settings.capabilities).await?;
            let pass = self.issue(&self.client, &agent.id, "runner slot").await?;
            let client = self.client.with_token(&pass.secret)?;
            self.members.push(Arc::new(Member { agent_id: agent.id, client }));
        }
        Ok(())
    }

    /// The member that holds the fewest tasks: each task keeps a reference to its member.
    pub(crate) fn least_busy(&self) -> Arc<Member> {
        let fewest = self.members.iter().min_by_key(|member| Arc::strong_count(member));
        Arc::clone(fewest.unwrap_or(&self.members[0]))
    }

    /// A token for a child that works on `task_id` as `member`.
    pub(crate) async fn pass(&self, member: &Member, task_id: &TaskId) -> Result<Pass, Error> {
        if let Some(secret) = self.shared_token.clone() {
            return Ok(Pass { secret, id: None });
        }
        let patient = self.client.with_patience(Duration::MAX);
        self.issue(&patient, &member.agent_id, &format!("attempt at {task_id}")).await
    }

    async fn issue(&self, client: &Client, agent_id: &AgentId, name: &str) -> Result<Pass, Error> {
        let secret = Secret::generate().map_err(Error::Random)?;
        let subject = Actor { kind: ActorType::Agent, id: agent_id.to_id() };
        let (name, sha256) = (Title::clipped(name), secret.sha256());
        let token = client.call(RegisterToken { name, subject, sha256, expires_at: None }).await?;
        self.unrevoked().push(token.id.clone());
        Ok(Pass { secret, id: Some(token.id) })
    }

    /// Revokes a pass. If the server is away, [`dismiss`](Self::dismiss) tries again.
    pub(crate) async fn take_back(&self, pass: Pass) {
        if let Some(id) = pass.id {
            let _ = self.revoke(id).await;
        }
    }

    /// Revokes every token that is left. The agents stay, for the next run.
    pub(crate) async fn dismiss(&self) {
        let left = self.unrevoked().clone();
        for id in left {
            if self.revoke(id).await.is_err_and(|error| error.is_transient()) {
                break;
            }
        }
    }

    async fn revoke(&self, token_id: TokenId) -> Result<(), ClientError> {
        parting(&self.client).call(RevokeToken { token_id: token_id.clone() }).await?;
        self.unrevoked().retain(|id| *id != token_id);
        Ok(())
    }

    fn unrevoked(&self) -> MutexGuard<'_, Vec<TokenId>> {
        self.unrevoked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A session of one member. It holds one task at most, so that a task which waits for a human or
/// for its next attempt does not keep its slot from claiming another.
pub(crate) struct Seat {
    pub(crate) member: Arc<Member>,
    pub(crate) session_id: SessionId,
}

impl Seat {
    pub(crate) async fn take(
        crew: &Crew,
        lease_seconds: LeaseSeconds,
    ) -> Result<Self, ClientError> {
        let member = crew.least_busy();
        let session = member.client.call(StartSession { agent_id: None, lease_seconds }).await?;
        Ok(Self { member, session_id: session.id })
    }

    /// Ends the session. One that cannot be ended now times out on the server.
    pub(crate) async fn leave(&self) {
        let end =
            EndSession { session_id: self.session_id.clone(), expected_session_revision: None };
        let _ = parting(&self.member.client).call(end).await;
    }
}

/// `client`, for a call that must not hold up an exit.
pub(crate) fn parting(client: &Client) -> Client {
    client.with_patience(PARTING_PATIENCE).with_timeout(PARTING_PATIENCE)
}
