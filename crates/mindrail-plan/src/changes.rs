//! What applying a plan does.

use std::collections::{HashMap, HashSet};

use mindrail_protocol::{
    Dependencies, Goal, Id, InvalidValue, List, MAX_NEW_TASKS, NewTask, ReviseTask, Task, TaskId,
};
use serde::Serialize;

/// A goal as the server has it.
#[derive(Debug, Clone)]
pub struct Existing {
    /// The goal.
    pub goal: Goal,
    /// All of its tasks.
    pub tasks: Vec<Task>,
    /// The tasks that have an effective lease.
    pub held: HashSet<TaskId>,
    /// The tasks that an agent has deferred, which keep their dependencies. Only those that would
    /// otherwise [lose one](Revision::drops_needs) matter.
    pub deferred: HashSet<TaskId>,
}

/// The commands that bring a goal in line with a plan, and what they leave as it is.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    /// The tasks for one `CreateTasks`, which goes first.
    pub new_tasks: Option<List<NewTask, 1, MAX_NEW_TASKS>>,
    /// The revisions. Those of one wave may go together, once the waves before it are done; in
    /// that order no step closes a cycle.
    pub waves: Vec<Vec<Revision>>,
    /// Tasks that differ from the file and cannot be revised.
    pub left_alone: Vec<LeftAlone>,
    /// How many tasks match the file.
    pub unchanged: usize,
    /// The goal's tasks that the file does not name.
    pub not_in_file: Vec<Task>,
    /// The goal's own fields that differ from the file. No command changes them.
    pub goal_fields: Vec<Field>,
}

/// A field of a plan file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the field of that name")]
pub enum Field {
    Title,
    Objective,
    SuccessCriteria,
    AcceptanceCriteria,
    Needs,
    Capabilities,
    Priority,
}

impl Field {
    /// Its name in a file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Objective => "objective",
            Self::SuccessCriteria => "success_criteria",
            Self::AcceptanceCriteria => "acceptance_criteria",
            Self::Needs => "needs",
            Self::Capabilities => "capabilities",
            Self::Priority => "priority",
        }
    }
}

impl Serialize for Field {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A change of one task.
#[derive(Debug, Clone)]
pub struct Revision {
    /// The task's key.
    pub key: Id,
    /// What changes.
    pub fields: Vec<Field>,
    pub(crate) command: ReviseTask,
    pub(crate) added_needs: Vec<Id>,
}

impl Revision {
    /// The task.
    pub fn task_id(&self) -> &TaskId {
        &self.command.task_id
    }

    /// Whether it removes a dependency.
    pub fn drops_needs(&self) -> bool {
        !self.command.remove_dependency_task_ids.is_empty()
    }

    /// The command, given the ids of the goal's tasks by key, the new ones included.
    ///
    /// It adds and removes dependencies in one step, so that a task whose edge only moves is never
    /// ready in between.
    pub fn command(&self, ids: &HashMap<Id, TaskId>) -> Result<ReviseTask, InvalidValue> {
        let added = self.added_needs.iter().filter_map(|key| ids.get(key).cloned());
        let add_dependency_task_ids = Dependencies::new(added.collect())?;
        Ok(ReviseTask { add_dependency_task_ids, ..self.command.clone() })
    }
}

/// A task that differs from the file and cannot be revised.
#[derive(Debug, Clone)]
pub struct LeftAlone {
    /// The revision that was not made.
    pub revision: Revision,
    /// Why not.
    pub obstacle: Obstacle,
}

/// Why a task cannot be revised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// It is done.
    #[error("it has succeeded")]
    Succeeded,
    /// It will not be done.
    #[error("it was cancelled")]
    Cancelled,
    /// It has an effective lease.
    #[error("an agent is working on it")]
    Held,
    /// Its goal is over.
    #[error("its goal has ended")]
    GoalEnded,
    /// Its dependencies may be an agent's rather than an earlier file's. Other fields are revised.
    #[error("an agent deferred it; to drop a need, use `task revise --drop-need`")]
    Deferred,
}
