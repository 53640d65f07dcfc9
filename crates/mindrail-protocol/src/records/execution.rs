//! Sessions, their leases, and what they report.

use crate::values::*;

string_enum! {
    /// Where a session stands.
    SessionStatus {
        /// It can claim and hold tasks.
        Active = "active",
        /// It was ended, or its agent was disabled.
        Ended = "ended",
        /// It was silent for the whole session timeout.
        Expired = "expired",
    }
}

string_enum! {
    /// Where a lease stands.
    LeaseStatus {
        /// Its session holds the task.
        Active = "active",
        /// Its holder gave it up or finished.
        Released = "released",
        /// It lapsed, or its session did.
        Expired = "expired",
        /// It was taken away.
        Revoked = "revoked",
    }
}

string_enum! {
    /// What a checkpoint reports.
    CheckpointKind {
        /// Work goes on.
        Progress = "progress",
        /// Notes for whoever goes on with the task.
        Handoff = "handoff",
        /// Why the task is blocked.
        Blocked = "blocked",
        /// How the task ended.
        Result = "result",
    }
}

objects! { open:
    /// One run of an agent.
    pub struct Session {
        /// Its id.
        pub id: SessionId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The agent that runs.
        pub agent_id: AgentId,
        /// Where it stands.
        pub status: SessionStatus,
        /// How long its leases last without a sign of life.
        pub lease_seconds: LeaseSeconds,
        /// Its latest sign of life.
        pub last_seen_at: Time,
        /// When it ended or expired.
        pub ended_at: Option<Time>,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }

    /// A session's sole, time-limited right to work on a task.
    pub struct Lease {
        /// Its id.
        pub id: LeaseId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The task that is held.
        pub task_id: TaskId,
        /// The session that holds it.
        pub session_id: SessionId,
        /// Where it stands.
        pub status: LeaseStatus,
        /// Higher than that of every earlier lease of the task.
        pub fencing_token: FencingToken,
        /// Counts the task's leases, from 1 again after a resume, retry or deferral.
        pub attempt: u64,
        /// When it lapses, unless a fenced command comes first.
        pub expires_at: Time,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }

    /// A report from the holder of a task.
    pub struct Checkpoint {
        /// Its id.
        pub id: CheckpointId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The task that it was sent for.
        pub task_id: TaskId,
        /// The session that sent it.
        pub session_id: SessionId,
        /// The lease that it was sent under.
        pub lease_id: LeaseId,
        /// That lease's token.
        pub fencing_token: FencingToken,
        /// What it reports.
        pub kind: CheckpointKind,
        /// The report.
        pub summary: Summary,
        /// What backs it up.
        pub evidence: EvidenceList,
        /// How much of the task is done.
        pub progress_percent: Option<Percent>,
        /// When it was made.
        pub created_at: Time,
    }
}

impl Lease {
    /// The four fields that commands under this lease carry.
    pub fn fence(&self) -> Fence {
        Fence {
            task_id: self.task_id.clone(),
            session_id: self.session_id.clone(),
            lease_id: self.id.clone(),
            fencing_token: self.fencing_token,
        }
    }
}
