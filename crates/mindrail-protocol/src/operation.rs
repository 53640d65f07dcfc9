//! What the catalogue says of each operation.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Call, Operation, values::string_enum};

string_enum! {
    /// Whether an operation may change anything.
    OperationKind {
        /// It may.
        Command = "command",
        /// It only reads.
        Query = "query",
    }
}

string_enum! {
    /// Who may call an operation.
    Access {
        /// Every principal.
        Any = "any",
        /// Agents alone.
        Agent = "agent",
        /// Systems, humans and the admin.
        Controller = "controller",
        /// Humans and the admin.
        Human = "human",
        /// The admin alone.
        Admin = "admin",
    }
}

string_enum! {
    /// Where an operation appears as a tool for models.
    Exposure {
        /// In every toolset: a working agent needs it.
        Worker = "worker",
        /// In the full toolset.
        Full = "full",
        /// Nowhere: it administers workspaces, tokens or the policy.
        Hidden = "hidden",
    }
}

string_enum! {
    /// What an operation does to stored state.
    Effect {
        /// Nothing.
        Reads = "reads",
        /// It adds records or moves work forward.
        Advances = "advances",
        /// It overwrites, ends or takes away something.
        Destroys = "destroys",
    }
}

/// The typed input of one operation.
pub trait Input: Serialize + DeserializeOwned + Into<Call> {
    /// The operation.
    const OPERATION: Operation;
    /// Its result.
    type Output: Serialize + DeserializeOwned;
}

impl Operation {
    /// The operation with exactly this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|operation| operation.name() == name)
    }

    /// Where it is posted, below a server's base URL.
    pub fn path(self) -> String {
        match self.kind() {
            OperationKind::Command => format!("/v0.1/commands/{self}"),
            OperationKind::Query => format!("/v0.1/queries/{self}"),
        }
    }
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
