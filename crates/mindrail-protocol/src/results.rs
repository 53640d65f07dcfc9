//! The results that are not a single record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{records::*, values::*};

objects! { open:
    /// Part of a list.
    #[schemars(rename = "{T}Page")]
    pub struct Page<T> {
        /// The items.
        pub items: Vec<T>,
        /// Present when more follow; send it as the next cursor.
        pub next_cursor: Option<Cursor>,
    }

    /// A session that has ended.
    pub struct EndedSession {
        /// The session.
        pub session: Session,
        /// The leases that it lost.
        pub leases: Vec<Lease>,
    }

    /// A task and the lease that holds it.
    pub struct ClaimedTask {
        /// The task.
        pub task: Task,
        /// The lease.
        pub lease: Lease,
    }

    /// A task that its holder has let go of, with a report.
    pub struct ReleasedTask {
        /// The task.
        pub task: Task,
        /// The lease.
        pub lease: Lease,
        /// The report.
        pub checkpoint: Checkpoint,
    }

    /// A task that was cancelled.
    pub struct CancelledTask {
        /// The task.
        pub task: Task,
        /// The lease that was revoked.
        pub lease: Option<Lease>,
    }

    /// A goal that a controller has ended.
    pub struct EndedGoal {
        /// The goal.
        pub goal: Goal,
        /// As many of the cancelled tasks as fit a page.
        pub tasks: Vec<Task>,
        /// As many of the revoked leases as fit a page.
        pub leases: Vec<Lease>,
        /// How many tasks were cancelled.
        pub cancelled_task_count: u64,
    }

    /// What became of the tasks of a CreateTasks.
    pub struct CreatedTasks {
        /// One entry for each, in the order given.
        pub tasks: Vec<CreatedTask>,
    }

    /// What became of one task of a CreateTasks.
    pub struct CreatedTask {
        /// Its key.
        pub key: Id,
        /// Its id.
        pub id: TaskId,
        /// Where it stands.
        pub status: TaskStatus,
        /// False if the goal had the key already.
        pub created: bool,
    }

    /// A permission request and its latest decision.
    pub struct DecidedRequest {
        /// The request.
        pub request: PermissionRequest,
        /// The decision.
        pub decision: PermissionDecision,
    }

    /// A permission request that waits for a human.
    pub struct PendingRequest {
        /// The request.
        pub request: PermissionRequest,
        /// The decision that the human's must follow.
        pub latest_decision: PermissionDecision,
    }

    /// All that a worker needs to start on a task.
    pub struct Briefing {
        /// The task.
        pub task: Task,
        /// The lease.
        pub lease: Lease,
        /// The task's latest checkpoint.
        pub latest_checkpoint: Option<Checkpoint>,
        /// The task's goal.
        pub goal: Option<Goal>,
        /// What its dependencies produced.
        pub dependencies: Vec<DependencyResult>,
        /// True if the session held the task already.
        pub resumed: bool,
        /// True if something was left out for size.
        pub truncated: Option<bool>,
    }

    /// What a dependency produced.
    pub struct DependencyResult {
        /// The dependency.
        pub id: TaskId,
        /// Its title.
        pub title: Title,
        /// Its result, or the note that resolved it.
        pub summary: Option<Summary>,
        /// What backs the result up.
        pub evidence: EvidenceList,
    }

    /// How a task stands.
    pub struct TaskExecutionView {
        /// The task.
        pub task: Task,
        /// Its effective lease.
        pub lease: Option<Lease>,
        /// The task's latest checkpoint.
        pub latest_checkpoint: Option<Checkpoint>,
        /// Its dependencies that have not succeeded.
        pub waiting_on: Option<Vec<UnmetDependency>>,
    }

    /// A dependency that has not succeeded.
    pub struct UnmetDependency {
        /// The dependency.
        pub id: TaskId,
        /// Where it stands.
        pub status: TaskStatus,
    }

    /// How many tasks have each status.
    #[derive(Copy, Default)]
    pub struct TaskCounts {
        /// Tasks with an unmet dependency.
        pub pending: u64,
        /// Tasks that can be claimed.
        pub ready: u64,
        /// Tasks that were claimed.
        pub running: u64,
        /// Tasks that wait to be resumed.
        pub blocked: u64,
        /// Tasks that are done.
        pub succeeded: u64,
        /// Tasks that wait to be retried.
        pub failed: u64,
        /// Tasks that will not be done.
        pub cancelled: u64,
    }

    /// How work stands in a workspace, or in one goal.
    pub struct WorkspaceSummary {
        /// Tasks by status.
        pub tasks: TaskCounts,
        /// How many tasks are held.
        pub effective_leases: u64,
        /// How many permission requests wait for a human.
        pub pending_requests: u64,
        /// The sequence of the workspace's latest audit event.
        pub last_sequence: u64,
    }
}

/// What a `ClaimNextTask` found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum NextTask {
    /// A task, which the session now holds.
    Claimed(Box<Briefing>),
    /// Nothing that the session can claim.
    Nothing {
        /// The tasks in scope, by status.
        remaining: TaskCounts,
    },
}

impl TaskCounts {
    /// How many tasks have `status`.
    pub fn get(mut self, status: TaskStatus) -> u64 {
        *self.get_mut(status)
    }

    /// The count of tasks that have `status`.
    pub fn get_mut(&mut self, status: TaskStatus) -> &mut u64 {
        match status {
            TaskStatus::Pending => &mut self.pending,
            TaskStatus::Ready => &mut self.ready,
            TaskStatus::Running => &mut self.running,
            TaskStatus::Blocked => &mut self.blocked,
            TaskStatus::Succeeded => &mut self.succeeded,
            TaskStatus::Failed => &mut self.failed,
            TaskStatus::Cancelled => &mut self.cancelled,
        }
    }

    /// How many tasks there are.
    pub fn total(self) -> u64 {
        TaskStatus::ALL.iter().map(|status| self.get(*status)).sum()
    }

    /// How many tasks are unfinished.
    pub fn open(self) -> u64 {
        let open = TaskStatus::ALL.iter().filter(|status| status.is_open());
        open.map(|status| self.get(*status)).sum()
    }
}
