//! Commands that take, work on and give up a task.

use crate::{decode::or_default, values::*};

string_enum! {
    /// The kinds of checkpoint that leave a task running.
    #[derive(Default)]
    ProgressKind {
        /// Work goes on.
        #[default]
        Progress = "progress",
        /// Notes for whoever goes on with the task.
        Handoff = "handoff",
    }
}

objects! { closed:
    /// Claim one particular task. To take whatever is next without racing others, use
    /// ClaimNextTask.
    pub struct ClaimTask {
        /// The task.
        pub task_id: TaskId,
        /// The session.
        pub session_id: SessionId,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Get your next task, with its lease and briefing, waiting for one if asked. If you hold a
    /// task already you get it back, so call this again after losing context.
    pub struct ClaimNextTask {
        /// The session.
        pub session_id: SessionId,
        /// Take only tasks of this goal.
        pub goal_id: Option<GoalId>,
        /// How long to wait for an answer, up to 50.
        #[serde(default, deserialize_with = "or_default")]
        pub wait_seconds: WaitSeconds,
    }

    /// Extend your lease during long silent work. Any other call under the lease does so too.
    #[derive(Default)]
    pub struct RenewLease {
        /// Refuse unless the lease has this revision.
        pub expected_lease_revision: Option<Revision>,
    }

    /// Give up your task unfinished, so that another session can claim it.
    #[derive(Default)]
    pub struct ReleaseLease {
        /// Refuse unless the lease has this revision.
        pub expected_lease_revision: Option<Revision>,
    }

    /// Take a task from its holder now, when that agent is stuck or gone.
    pub struct RevokeLease {
        /// The task.
        pub task_id: TaskId,
        /// Why.
        pub reason: Reason,
    }

    /// Save your progress after each step, so that anyone can go on from it. Extends your lease.
    pub struct RecordCheckpoint {
        /// progress, or handoff for notes to a successor.
        #[serde(default, deserialize_with = "or_default")]
        pub kind: ProgressKind,
        /// What is done and what is next.
        pub summary: Summary,
        /// Files, commits or URLs that back it up.
        #[serde(default, deserialize_with = "or_default")]
        pub evidence: EvidenceList,
        /// 0 to 100.
        pub progress_percent: Option<Percent>,
    }

    /// Finish your task once its acceptance criteria are met.
    pub struct CompleteTask {
        /// The result, for the tasks that depend on it.
        pub summary: Summary,
        /// Files, commits or URLs that back it up.
        #[serde(default, deserialize_with = "or_default")]
        pub evidence: EvidenceList,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Give up on your task when it cannot be done. A controller may retry it.
    pub struct FailTask {
        /// Why.
        pub reason: Reason,
        /// What you did and found; the reason's summary by default.
        pub summary: Option<Summary>,
        /// Files, commits or URLs that back it up.
        #[serde(default, deserialize_with = "or_default")]
        pub evidence: EvidenceList,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Set your task aside when it needs something from a person. A controller resumes it.
    pub struct BlockTask {
        /// Why.
        pub reason: Reason,
        /// What you did and found; the reason's summary by default.
        pub summary: Option<Summary>,
        /// Files, commits or URLs that back it up.
        #[serde(default, deserialize_with = "or_default")]
        pub evidence: EvidenceList,
        /// Refuse unless the task has this revision.
        pub expected_task_revision: Option<Revision>,
    }

    /// Put your task back until other tasks have succeeded, such as ones that you just created.
    pub struct DeferTask {
        /// The tasks to wait for.
        pub dependency_task_ids: Set<TaskId, 1, MAX_DEPENDENCIES>,
        /// Notes for whoever goes on with it.
        pub summary: Summary,
        /// Files, commits or URLs that back it up.
        #[serde(default, deserialize_with = "or_default")]
        pub evidence: EvidenceList,
    }
}
