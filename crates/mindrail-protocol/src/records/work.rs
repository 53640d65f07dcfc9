//! Goals and their tasks.

use crate::values::*;

string_enum! {
    /// Where a goal stands.
    GoalStatus {
        /// Its tasks can be worked on.
        Active = "active",
        /// All of its tasks succeeded, or a controller closed it so.
        Succeeded = "succeeded",
        /// A controller closed it as failed.
        Failed = "failed",
        /// A controller cancelled it.
        Cancelled = "cancelled",
    }
}

string_enum! {
    /// Where a task stands.
    TaskStatus {
        /// A dependency has not succeeded yet.
        Pending = "pending",
        /// It can be claimed.
        Ready = "ready",
        /// It was claimed. Without an effective lease it can be claimed again.
        Running = "running",
        /// It waits for a controller to resume it.
        Blocked = "blocked",
        /// It is done.
        Succeeded = "succeeded",
        /// It waits for a controller to retry it.
        Failed = "failed",
        /// It will not be done.
        Cancelled = "cancelled",
    }
}

impl TaskStatus {
    /// Whether the task is unfinished: pending, ready, running or blocked.
    pub const fn is_open(self) -> bool {
        !matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }
}

objects! { open:
    /// An outcome that a graph of tasks works towards.
    pub struct Goal {
        /// Its id.
        pub id: GoalId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The caller's own name for it, unique in the workspace.
        pub key: Option<Id>,
        /// A short name.
        pub title: Title,
        /// What it is for.
        pub objective: Objective,
        /// What must be true when it is done.
        pub success_criteria: Criteria,
        /// Where it stands.
        pub status: GoalStatus,
        /// Why a controller ended it.
        pub status_reason: Option<Reason>,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }

    /// A piece of work that one session does at a time.
    pub struct Task {
        /// Its id.
        pub id: TaskId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The goal that it serves.
        pub goal_id: GoalId,
        /// The caller's own name for it, unique in the goal.
        pub key: Option<Id>,
        /// A short name.
        pub title: Title,
        /// What to do.
        pub objective: Objective,
        /// What must be true when it is done.
        pub acceptance_criteria: Criteria,
        /// What an agent needs to claim it.
        pub required_capabilities: Capabilities,
        /// The tasks that must succeed first.
        pub dependency_task_ids: Dependencies,
        /// 0 is handed out first.
        pub priority: Priority,
        /// Who made it.
        pub created_by: Actor,
        /// Where it stands.
        pub status: TaskStatus,
        /// Why it is blocked, failed or cancelled.
        pub status_reason: Option<Reason>,
        /// A controller's latest word to whoever works on it.
        pub note: Option<Summary>,
        /// When it was made.
        pub created_at: Time,
        /// When a command last changed it.
        pub updated_at: Time,
        /// Rises by one with each command that changes it.
        pub revision: Revision,
    }
}
