//! Workspaces, and who may act in them.

use crate::values::*;

string_enum! {
    /// Where a workspace stands.
    WorkspaceStatus {
        /// It is in use.
        Active = "active",
    }
}

string_enum! {
    /// Whether an agent may work.
    AgentStatus {
        /// It may.
        Active = "active",
        /// It never may again.
        Disabled = "disabled",
    }
}

objects! { open:
    /// A set of records that no other workspace can see.
    pub struct Workspace {
        /// Its id.
        pub id: WorkspaceId,
        /// A name for people.
        pub name: Title,
        /// Where it stands.
        pub status: WorkspaceStatus,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }

    /// A worker that claims tasks through its sessions.
    pub struct Agent {
        /// Its id.
        pub id: AgentId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// A name for people.
        pub display_name: Title,
        /// What it can do.
        pub capabilities: Capabilities,
        /// Whether it may work.
        pub status: AgentStatus,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }

    /// A registered credential, without its secret or its hash.
    pub struct Token {
        /// Its id.
        pub id: TokenId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// A name for people.
        pub name: Title,
        /// Whom it authenticates. The subject's type is its role.
        pub subject: Actor,
        /// When it was made.
        pub created_at: Time,
        /// When it stops working.
        pub expires_at: Option<Time>,
        /// When it was revoked.
        pub revoked_at: Option<Time>,
    }
}
