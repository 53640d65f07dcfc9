//! Small objects that several records and inputs share.

use super::{Count, FencingToken, Id, LeaseId, Name, SessionId, Sha256, TaskId, Text};
use super::{objects, string_enum};

string_enum! {
    /// What kind of party an actor is.
    ActorType {
        /// A person.
        Human = "human",
        /// A program that directs work.
        System = "system",
        /// A registered agent.
        Agent = "agent",
    }
}

objects! { closed:
    /// Whom an action is attributed to.
    #[derive(Hash)]
    pub struct Actor {
        /// The kind of party.
        #[serde(rename = "type")]
        pub kind: ActorType,
        /// Its id; for an agent, the agent's id.
        pub id: Id,
    }

    /// Why something happened.
    pub struct Reason {
        /// A dotted name, such as tests.failing.
        pub code: Name,
        /// The cause, in a sentence.
        pub summary: Text<1000>,
    }

    /// Something that backs up a claim of progress.
    pub struct Evidence {
        /// A URL or a file path.
        pub uri: Text<2048>,
        /// Its media type.
        pub media_type: Option<Text<255>>,
        /// The digest of its content.
        pub sha256: Option<Sha256>,
        /// Its size.
        pub size_bytes: Option<Count>,
    }

    /// A thing that a permission or an event is about.
    #[derive(Hash)]
    pub struct Resource {
        /// Its kind, such as file.
        #[serde(rename = "type")]
        pub kind: Name,
        /// Which one, such as a path.
        pub id: Text<512>,
    }

    /// The proof that a session holds a task.
    pub struct Fence {
        /// The lease's taskId.
        pub task_id: TaskId,
        /// The lease's sessionId.
        pub session_id: SessionId,
        /// The lease's id.
        pub lease_id: LeaseId,
        /// The lease's fencingToken.
        pub fencing_token: FencingToken,
    }
}

impl Actor {
    /// The holder of the admin credential.
    pub const ADMIN: Self = Self { kind: ActorType::Human, id: Id::from_static("admin") };
    /// The runtime itself, when it records a lapse or the policy's decision.
    pub const RUNTIME: Self = Self { kind: ActorType::System, id: Id::from_static("mindrail") };
}

impl std::fmt::Display for Actor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.id)
    }
}
