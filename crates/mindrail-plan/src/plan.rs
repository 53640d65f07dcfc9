//! A plan file, checked as far as it can be without its goal's present state.

use std::{collections::HashMap, fmt::Display};

use mindrail_protocol::{
    Capabilities, CreateGoal, Criteria, Id, List, MAX_DEPENDENCIES, NewTask, Objective, Priority,
    Set, Title,
};
use serde::Deserialize;

use crate::{
    Document, Mistake,
    graph::{describe_cycle, needs_first},
    seek::Step,
};

/// The goal's fields stand either under `[goal]` or at the top.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a goal and its tasks")]
struct PlanFile {
    goal: Option<GoalTable>,
    #[serde(default)]
    task: List<TaskTable, 0, 100_000>,
    key: Option<Id>,
    title: Option<Title>,
    objective: Option<Objective>,
    success_criteria: Option<Criteria>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct GoalTable {
    key: Id,
    title: Title,
    objective: Option<Objective>,
    success_criteria: Option<Criteria>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskTable {
    key: Id,
    title: Title,
    objective: Option<Objective>,
    acceptance_criteria: Option<Criteria>,
    needs: Option<Set<Id, 0, MAX_DEPENDENCIES>>,
    capabilities: Option<Capabilities>,
    priority: Option<Priority>,
}

/// A goal and its tasks, as a file describes them, with the defaults filled in.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) document: Document,
    key: Id,
    goal: CreateGoal,
    tasks: Vec<NewTask>,
}

impl Plan {
    /// Checks the file's shape and limits, that keys are unique, and that `needs` form no cycle.
    pub fn parse(document: Document) -> Result<Self, Mistake> {
        let PlanFile { goal, task, key, title, objective, success_criteria } = document.parse()?;
        let goal = match (goal, key, title) {
            (Some(goal), None, None) if objective.is_none() && success_criteria.is_none() => goal,
            (None, Some(key), Some(title)) => GoalTable { key, title, objective, success_criteria },
            (Some(_), ..) => {
                let cause = "some of the goal's fields stand above [goal]; move them below it";
                return Err(document.mistake(&[Step::Field("goal")], cause));
            }
            (None, ..) => {
                let cause = "a plan starts with a [goal] that has a `key` and a `title`";
                return Err(document.mistake(&[], cause));
            }
        };
        let plan = Self {
            document,
            key: goal.key.clone(),
            goal: goal.into(),
            tasks: task.iter().cloned().map(NewTask::from).collect(),
        };
        plan.check_graph()?;
        Ok(plan)
    }

    /// The goal's key.
    pub fn key(&self) -> &Id {
        &self.key
    }

    /// The command that creates the goal.
    pub fn goal(&self) -> &CreateGoal {
        &self.goal
    }

    /// The tasks, in the file's order.
    pub fn tasks(&self) -> &[NewTask] {
        &self.tasks
    }

    fn check_graph(&self) -> Result<(), Mistake> {
        let mut places = HashMap::with_capacity(self.tasks.len());
        for (place, task) in self.tasks.iter().enumerate() {
            if let Some(first) = places.insert(&task.key, place) {
                let line = self.document.line_at(&path_of(first, "key")).unwrap_or(1);
                let cause = format!("`{}` is already the key of the task on line {line}", task.key);
                return Err(self.mistake(place, "key", cause));
            }
        }
        let needs_in_file = |task: &NewTask| {
            task.dependency_keys.iter().filter_map(|key| places.get(key).copied()).collect()
        };
        let needs: Vec<Vec<usize>> = self.tasks.iter().map(needs_in_file).collect();
        needs_first(&needs).map(drop).map_err(|cycle| {
            let keys = describe_cycle(&cycle, |place| self.tasks[place].key.as_str());
            self.mistake(cycle[0], "needs", format!("these tasks form a cycle: {keys}"))
        })
    }

    /// A mistake in one field of the task at `place`.
    pub(crate) fn mistake(
        &self,
        place: usize,
        field: &'static str,
        cause: impl Display,
    ) -> Mistake {
        self.document.mistake(&path_of(place, field), format!("{field}: {cause}"))
    }
}

pub(crate) fn path_of(place: usize, field: &'static str) -> [Step; 3] {
    [Step::Field("task"), Step::Item(place), Step::Field(field)]
}

impl From<GoalTable> for CreateGoal {
    fn from(GoalTable { key, title, objective, success_criteria }: GoalTable) -> Self {
        let (objective, success_criteria) = or_title(&title, objective, success_criteria);
        Self { key: Some(key), title, objective, success_criteria }
    }
}

impl From<TaskTable> for NewTask {
    fn from(task: TaskTable) -> Self {
        let (objective, acceptance_criteria) =
            or_title(&task.title, task.objective, task.acceptance_criteria);
        Self {
            key: task.key,
            title: task.title,
            objective,
            acceptance_criteria,
            required_capabilities: task.capabilities.unwrap_or_default(),
            dependency_task_ids: Set::default(),
            priority: task.priority.unwrap_or_default(),
            dependency_keys: task.needs.unwrap_or_default(),
        }
    }
}

/// An objective and criteria, with the title in place of whichever is missing.
pub fn or_title(
    title: &Title,
    objective: Option<Objective>,
    criteria: Option<Criteria>,
) -> (Objective, Criteria) {
    (
        objective.unwrap_or_else(|| title.clone().widen()),
        criteria.unwrap_or_else(|| Criteria::one(title.clone().widen())),
    )
}
