//! Who a caller is, and what that allows.

use crate::{Access, Call, Command, ErrorCode, Operation, ProtocolError, Request, values::*};

string_enum! {
    /// What a principal may do.
    Role {
        /// Claims tasks and works on them.
        Agent = "agent",
        /// Directs work.
        System = "system",
        /// Directs work, decides permissions and administers agents' tokens.
        Human = "human",
        /// A human in every workspace, who also administers workspaces and all tokens.
        Admin = "admin",
    }
}

impl Role {
    /// Whether this role may call `operation`.
    pub const fn may_call(self, operation: Operation) -> bool {
        match operation.access() {
            Access::Any => true,
            Access::Agent => matches!(self, Self::Agent),
            Access::Controller => !matches!(self, Self::Agent),
            Access::Human => matches!(self, Self::Human | Self::Admin),
            Access::Admin => matches!(self, Self::Admin),
        }
    }

    /// Whether this role may list, register and revoke the tokens of such subjects.
    pub const fn may_administer(self, subject: ActorType) -> bool {
        matches!((self, subject), (Self::Admin, _) | (Self::Human, ActorType::Agent))
    }
}

objects! { open:
    /// Whom a transport authenticated.
    pub struct Principal {
        /// Whom its actions are attributed to.
        pub actor: Actor,
        /// What it may do.
        pub role: Role,
        /// Its workspace; the admin may also name any other.
        pub workspace_id: WorkspaceId,
        /// The registered token that it presented, which the runtime checks again at each turn.
        pub token_id: Option<TokenId>,
    }
}

impl Principal {
    /// The holder of the admin credential.
    pub const ADMIN: Self = Self {
        actor: Actor::ADMIN,
        role: Role::Admin,
        workspace_id: WorkspaceId::DEFAULT,
        token_id: None,
    };

    /// `actor` in one workspace, with the role of its type.
    pub fn new(workspace_id: WorkspaceId, actor: Actor) -> Self {
        let role = match actor.kind {
            ActorType::Agent => Role::Agent,
            ActorType::Human => Role::Human,
            ActorType::System => Role::System,
        };
        Self { actor, role, workspace_id, token_id: None }
    }

    /// The agent that this is, if it is one.
    pub fn agent_id(&self) -> Option<AgentId> {
        (self.role == Role::Agent).then(|| self.actor.id.clone().into())
    }

    /// What `request` asks to do, with this principal's defaults filled in.
    pub fn claim<'a>(&'a self, request: &'a Request) -> Claim<'a> {
        Claim {
            workspace_id: request.workspace_id.as_ref().unwrap_or(&self.workspace_id),
            actor: request.actor.as_ref().unwrap_or(&self.actor),
            session_id: request.call.session_id(),
            operation: request.call.operation(),
        }
    }

    /// Refuses an operation that is above this principal's role.
    pub fn check_role(&self, operation: Operation) -> Result<(), ProtocolError> {
        if self.role.may_call(operation) {
            return Ok(());
        }
        let (role, needed) = (self.role, operation.access());
        Err(not_authorized(format!(
            "{operation} needs the {needed} role, and this token's is {role}. Use a token with \
             that role, or ask someone who has one."
        )))
    }

    /// Checks all of a request's claims that can be judged without stored state.
    pub fn check(&self, request: &Request) -> Result<(), ProtocolError> {
        let claim = self.claim(request);
        if *claim.actor != self.actor {
            let own = &self.actor;
            return Err(not_authorized(format!("This token acts as {own}. Leave actor out.")));
        }
        if *claim.workspace_id != self.workspace_id && self.role != Role::Admin {
            return Err(not_authorized(format!(
                "This token belongs to the workspace {}. Leave workspaceId out.",
                self.workspace_id
            )));
        }
        self.check_role(claim.operation)?;
        match &request.call {
            Call::Command(Command::StartSession(start))
                if let (Some(own), Some(named)) = (self.agent_id(), &start.agent_id)
                    && own != *named =>
            {
                Err(not_authorized("An agent starts only its own sessions. Leave agentId out."))
            }
            Call::Command(Command::RegisterToken(token))
                if !self.role.may_administer(token.subject.kind) =>
            {
                Err(not_authorized("A human registers only agents' tokens. Ask the admin."))
            }
            _ => Ok(()),
        }
    }
}

fn not_authorized(message: impl Into<String>) -> ProtocolError {
    ProtocolError::new(ErrorCode::ActorNotAuthorized, message)
}

/// What a request asks to do, and as whom.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim<'a> {
    /// Where.
    pub workspace_id: &'a WorkspaceId,
    /// As whom.
    pub actor: &'a Actor,
    /// Through which session.
    pub session_id: Option<&'a SessionId>,
    /// What.
    pub operation: Operation,
}

impl Claim<'_> {
    /// The refusal of a claim that does not bind to its principal.
    pub fn refusal(&self) -> ProtocolError {
        let operation = self.operation;
        not_authorized(match self.session_id {
            Some(session) => format!(
                "This token may not call {operation} through {session}. Use a session of your \
                 own, from StartSession."
            ),
            None => format!("This token may not call {operation} here. Ask an operator."),
        })
    }
}
