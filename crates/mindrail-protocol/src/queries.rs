//! The inputs of the queries. Each doc comment is also what tools and the reference say.

use crate::{decode::or_default, records::*, values::*};

objects! { closed:
    /// Read the workspace that you are working in.
    #[derive(Default)]
    pub struct GetWorkspace {}

    /// Find out who you are: your actor, role and workspace.
    #[derive(Default)]
    pub struct GetPrincipal {}

    /// See at a glance how work stands: tasks by status, leases and pending requests.
    #[derive(Default)]
    pub struct GetWorkspaceSummary {
        /// Count only this goal.
        pub goal_id: Option<GoalId>,
    }

    /// Read one goal, to see what its tasks are for.
    pub struct GetGoal {
        /// The goal.
        pub goal_id: GoalId,
    }

    /// Read one task. To see who holds it or why it waits, use GetTaskExecutionView.
    pub struct GetTask {
        /// The task.
        pub task_id: TaskId,
    }

    /// See how a task stands: who holds it, its last checkpoint and what it waits on.
    pub struct GetTaskExecutionView {
        /// The task.
        pub task_id: TaskId,
    }

    /// Read one agent, to see what it can do.
    pub struct GetAgent {
        /// The agent.
        pub agent_id: AgentId,
    }

    /// Read one session, to see whether it is active and whose it is.
    pub struct GetSession {
        /// The session.
        pub session_id: SessionId,
    }

    /// Read one lease, to see whether it is active and until when.
    pub struct GetLease {
        /// The lease.
        pub lease_id: LeaseId,
    }

    /// Read what a permission request asked for. To act on one, use AwaitPermission.
    pub struct GetPermissionRequest {
        /// The permission request.
        pub request_id: RequestId,
    }

    /// Read the workspace's policy.
    #[derive(Default)]
    pub struct GetPolicy {}

    /// List goals, oldest first, to find one by key or title.
    #[derive(Default)]
    pub struct ListGoals {
        /// Only goals with this status.
        pub status: Option<GoalStatus>,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List a goal's tasks, oldest first, to review the plan or find what is stuck.
    pub struct ListGoalTasks {
        /// The goal.
        pub goal_id: GoalId,
        /// Only tasks with this status.
        pub status: Option<TaskStatus>,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List what a session could claim, in claim order. Others may be quicker: to take a task,
    /// use ClaimNextTask.
    pub struct ListClaimableTasks {
        /// The session.
        pub session_id: SessionId,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List a task's checkpoints, oldest first, to learn what earlier attempts did.
    pub struct ListTaskCheckpoints {
        /// The task.
        pub task_id: TaskId,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List a permission request's decisions, oldest first, to see who answered and why.
    pub struct ListPermissionDecisions {
        /// The permission request.
        pub request_id: RequestId,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List the permission requests that wait for a human, to decide them.
    #[derive(Default)]
    pub struct ListPendingHumanPermissions {
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List audit events in order, to follow changes. Can wait for the next one.
    #[derive(Default)]
    pub struct ListAuditEvents {
        /// Only events after this sequence.
        #[serde(default, deserialize_with = "or_default")]
        pub after_sequence: Count,
        /// Only events about this task.
        pub task_id: Option<TaskId>,
        /// How long to wait for an answer, up to 50.
        #[serde(default, deserialize_with = "or_default")]
        pub wait_seconds: WaitSeconds,
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List agents, oldest first, to see what the fleet can do.
    #[derive(Default)]
    pub struct ListAgents {
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List effective leases, oldest first, to see who holds what.
    #[derive(Default)]
    pub struct ListActiveLeases {
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List the tokens that you may administer, oldest first.
    #[derive(Default)]
    pub struct ListTokens {
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }

    /// List all workspaces, oldest first.
    #[derive(Default)]
    pub struct ListWorkspaces {
        /// The most items to return, up to 100.
        #[serde(default, deserialize_with = "or_default")]
        pub limit: PageLimit,
        /// The nextCursor of the page before.
        pub cursor: Option<Cursor>,
    }
}
