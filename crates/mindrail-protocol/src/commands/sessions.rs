//! Commands about agents and their sessions.

use crate::{decode::or_default, values::*};

objects! { closed:
    /// Register an agent, before giving it a token.
    pub struct RegisterAgent {
        /// A name for people.
        pub display_name: Title,
        /// What it can do.
        #[serde(default, deserialize_with = "or_default")]
        pub capabilities: Capabilities,
    }

    /// Rename an agent or change what it can do. Tasks that it holds stay with it.
    pub struct ReviseAgent {
        /// The agent.
        pub agent_id: AgentId,
        /// A new name.
        pub display_name: Option<Title>,
        /// New capabilities, in place of the old.
        pub capabilities: Option<Capabilities>,
    }

    /// Retire an agent for good. Ends its sessions and revokes its leases and tokens.
    pub struct DisableAgent {
        /// The agent.
        pub agent_id: AgentId,
    }

    /// Start a session. Call this once, first; its id is the sessionId of later calls.
    #[derive(Default)]
    pub struct StartSession {
        /// The agent; an agent's own by default.
        pub agent_id: Option<AgentId>,
        /// How long a lease lasts without a call from you.
        #[serde(default, deserialize_with = "or_default")]
        pub lease_seconds: LeaseSeconds,
    }

    /// Keep an idle session from timing out. This extends no lease.
    pub struct HeartbeatSession {
        /// The session.
        pub session_id: SessionId,
        /// Refuse unless the session has this revision.
        pub expected_session_revision: Option<Revision>,
    }

    /// End a session when you stop working. Its tasks can then be claimed by others.
    pub struct EndSession {
        /// The session.
        pub session_id: SessionId,
        /// Refuse unless the session has this revision.
        pub expected_session_revision: Option<Revision>,
    }
}
