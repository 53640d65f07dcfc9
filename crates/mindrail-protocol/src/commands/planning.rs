//! Commands that make and change a plan.

use crate::{decode::or_default, values::*};

string_enum! {
    /// How a controller closes a goal.
    GoalOutcome {
        /// It is met, and none of its tasks is open.
        Succeeded = "succeeded",
        /// It will not be met; its open tasks are cancelled.
        Failed = "failed",
    }
}

/// The most tasks that one `CreateTasks` takes.
pub const MAX_NEW_TASKS: usize = 10_000;

objects! { closed:
    /// Create a goal, to hold a graph of tasks. If the key is taken, that goal comes back unchanged.
    pub struct CreateGoal {
        /// A short name.
        pub title: Title,
        /// What it is for.
        pub objective: Objective,
        /// What must be true when it is done.
        pub success_criteria: Criteria,
        /// Your own unique name for it, which makes a retry harmless.
        pub key: Option<Id>,
    }

    /// Add a task to a goal when you find more work. If the goal has the key already, that task
    /// comes back unchanged.
    pub struct CreateTask {
        /// The goal.
        pub goal_id: GoalId,
        /// A short name.
        pub title: Title,
        /// What to do.
        pub objective: Objective,
        /// What must be true when it is done.
        pub acceptance_criteria: Criteria,
        /// What an agent needs to claim it.
        #[serde(default, deserialize_with = "or_default")]
        pub required_capabilities: Capabilities,
        /// Tasks of the same goal that must succeed first.
        #[serde(default, deserialize_with = "or_default")]
        pub dependency_task_ids: Dependencies,
        /// 0 (first) to 4.
        #[serde(default, deserialize_with = "or_default")]
        pub priority: Priority,
        /// Your own name for it, unique in the goal, which makes a retry harmless.
        pub key: Option<Id>,
        /// Reopen the goal if it has already succeeded.
        #[serde(default, deserialize_with = "or_default")]
        pub reopen_goal: bool,
    }

    /// Add many tasks to a goal in one step, all or none. Use it to import a plan; keys that
    /// exist already are left unchanged.
    pub struct CreateTasks {
        /// The goal.
        pub goal_id: GoalId,
        /// Reopen the goal if it has already succeeded.
        #[serde(default, deserialize_with = "or_default")]
        pub reopen_goal: bool,
        /// The tasks.
        pub tasks: List<NewTask, 1, MAX_NEW_TASKS>,
    }

    /// One task of a CreateTasks.
    pub struct NewTask {
        /// Your own name for it, unique in the goal.
        pub key: Id,
        /// A short name.
        pub title: Title,
        /// What to do.
        pub objective: Objective,
        /// What must be true when it is done.
        pub acceptance_criteria: Criteria,
        /// What an agent needs to claim it.
        #[serde(default, deserialize_with = "or_default")]
        pub required_capabilities: Capabilities,
        /// Tasks of the same goal that must succeed first.
        #[serde(default, deserialize_with = "or_default")]
        pub dependency_task_ids: Dependencies,
        /// 0 (first) to 4.
        #[serde(default, deserialize_with = "or_default")]
        pub priority: Priority,
        /// Keys of tasks, in this list or already in the goal, that must succeed first.
        #[serde(default, deserialize_with = "or_default")]
        pub dependency_keys: Set<Id, 0, MAX_DEPENDENCIES>,
    }

    /// Change a task that nobody holds, when the plan has changed. Fields left out stay as they are.
    pub struct ReviseTask {
        /// The task.
        pub task_id: TaskId,
        /// A new short name.
        pub title: Option<Title>,
        /// A new objective.
        pub objective: Option<Objective>,
        /// New criteria, in place of the old.
        pub acceptance_criteria: Option<Criteria>,
        /// New capabilities, in place of the old.
        pub required_capabilities: Option<Capabilities>,
        /// 0 (first) to 4.
        pub priority: Option<Priority>,
        /// Dependencies to add.
        #[serde(default, deserialize_with = "or_default")]
        pub add_dependency_task_ids: Dependencies,
        /// Dependencies to remove.
        #[serde(default, deserialize_with = "or_default")]
        pub remove_dependency_task_ids: Dependencies,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Put a blocked task back in the queue, once its obstacle is gone.
    pub struct ResumeTask {
        /// The task.
        pub task_id: TaskId,
        /// A word to whoever works on it next.
        pub note: Option<Summary>,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Put a failed task back in the queue, for another attempt.
    pub struct RetryTask {
        /// The task.
        pub task_id: TaskId,
        /// A word to whoever works on it next.
        pub note: Option<Summary>,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Mark a task as succeeded when a person did the work or waived it. Revokes its lease.
    pub struct ResolveTask {
        /// The task.
        pub task_id: TaskId,
        /// What was done, for the tasks that depend on it.
        pub note: Summary,
    }

    /// Cancel a task that should not be done. Revokes its lease; its dependents stay pending.
    pub struct CancelTask {
        /// The task.
        pub task_id: TaskId,
        /// Why.
        pub reason: Reason,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Cancel a goal that is no longer wanted, with all of its open tasks and their leases.
    pub struct CancelGoal {
        /// The goal.
        pub goal_id: GoalId,
        /// Why.
        pub reason: Reason,
        /// Refuse unless the goal has this revision.
        pub expected_goal_revision: Option<Revision>,
    }

    /// End a goal that will not succeed by itself: as succeeded when no task is open, or as
    /// failed, which cancels the open ones.
    pub struct CloseGoal {
        /// The goal.
        pub goal_id: GoalId,
        /// How it ends.
        pub outcome: GoalOutcome,
        /// Why.
        pub reason: Reason,
    }
}
