//! What `plan apply` did, or would do.

use std::collections::HashMap;

use mindrail_plan::{Changes, Existing, Field, Plan, Revision};
use mindrail_protocol::{CreatedTask, GoalId, GoalStatus, Id, TaskId, TaskStatus};
use serde::Serialize;

use crate::output::{Screen, words};

/// People see this many tasks of each kind; `--json` has them all.
const SHOWN: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    dry_run: bool,
    goal: GoalEntry,
    added: Vec<Entry>,
    revised: Vec<Entry>,
    left_alone: Vec<Entry>,
    not_in_file: Vec<Entry>,
    unchanged: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GoalEntry {
    key: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<GoalId>,
    created: bool,
    reopened: bool,
    left_alone: Vec<Field>,
}

#[derive(Default, Serialize)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<TaskStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Field>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Entry {
    fn of(revision: &Revision, reason: Option<String>) -> Self {
        let (key, id) = (Some(revision.key.clone()), Some(revision.task_id().clone()));
        Self { key, id, status: None, fields: revision.fields.clone(), reason }
    }

    fn row(&self, change: &str) -> [String; 4] {
        let detail = match (&self.reason, self.status) {
            (Some(reason), _) => format!("{}: {reason}", field_names(&self.fields)),
            (None, Some(status)) => status.to_string(),
            (None, None) => field_names(&self.fields),
        };
        [
            change.into(),
            words::optional(self.key.as_ref()),
            words::optional(self.id.as_ref()),
            detail,
        ]
    }
}

impl Report {
    /// What is expected to happen.
    pub(super) fn new(
        plan: &Plan,
        existing: Option<&Existing>,
        changes: &Changes,
        dry_run: bool,
    ) -> Self {
        let goal = existing.map(|existing| &existing.goal);
        let has_ended = goal.is_some_and(|goal| goal.status != GoalStatus::Active);
        let new_tasks = changes.new_tasks.iter().flat_map(|tasks| tasks.iter());
        Self {
            dry_run,
            goal: GoalEntry {
                key: plan.key().clone(),
                id: goal.map(|goal| goal.id.clone()),
                created: goal.is_none(),
                reopened: has_ended && changes.new_tasks.is_some(),
                left_alone: changes.goal_fields.clone(),
            },
            added: new_tasks
                .map(|task| Entry { key: Some(task.key.clone()), ..Entry::default() })
                .collect(),
            revised: changes.waves.iter().flatten().map(|it| Entry::of(it, None)).collect(),
            left_alone: (changes.left_alone.iter())
                .map(|it| Entry::of(&it.revision, Some(it.obstacle.to_string())))
                .collect(),
            not_in_file: (changes.not_in_file.iter())
                .map(|task| Entry {
                    key: task.key.clone(),
                    id: Some(task.id.clone()),
                    status: Some(task.status),
                    ..Entry::default()
                })
                .collect(),
            unchanged: changes.unchanged,
        }
    }

    pub(super) fn set_goal_id(&mut self, id: GoalId) {
        self.goal.id = Some(id);
    }

    /// Takes in the server's answer, in which a task that someone else just added is not new.
    pub(super) fn set_added(&mut self, tasks: &[CreatedTask]) {
        let entry = |task: &CreatedTask| Entry {
            key: Some(task.key.clone()),
            id: Some(task.id.clone()),
            status: Some(task.status),
            ..Entry::default()
        };
        self.added = tasks.iter().filter(|task| task.created).map(entry).collect();
        self.unchanged += tasks.len() - self.added.len();
    }

    /// Takes in the revisions that the server refused, with its reasons by key.
    pub(super) fn set_refused(&mut self, mut reasons: HashMap<Id, String>) {
        self.left_alone.extend(self.revised.extract_if(.., |entry| {
            entry.reason = entry.key.as_ref().and_then(|key| reasons.remove(key));
            entry.reason.is_some()
        }));
    }

    pub(super) fn draw(&self, screen: &mut Screen) {
        let tense = |would, did| if self.dry_run { would } else { did };
        let groups = [
            (tense("to add", "added"), &self.added),
            (tense("to revise", "revised"), &self.revised),
            ("left alone", &self.left_alone),
            ("not in the file", &self.not_in_file),
        ];
        let rows = groups.iter().flat_map(|(change, entries)| {
            let more = entries.len().saturating_sub(SHOWN);
            let rest = [(*change).into(), format!("… {more} more"), String::new(), String::new()];
            entries.iter().take(SHOWN).map(|it| it.row(change)).chain((more > 0).then_some(rest))
        });
        screen.table(["CHANGE", "KEY", "TASK", "DETAIL"], rows);

        let GoalEntry { key, id, created, reopened, left_alone } = &self.goal;
        let id = words::optional(id.as_ref().map(|id| format!(" ({id})")));
        let state = match (created, reopened) {
            (true, _) => tense(", to create", ", created"),
            (_, true) => tense(", to reopen", ", reopened"),
            _ => "",
        };
        let counts = groups.iter().filter(|(_, entries)| !entries.is_empty());
        let counts = counts.map(|(change, entries)| format!("{} {change}", entries.len()));
        let counts = words::commas(counts.chain([format!("{} unchanged", self.unchanged)]));
        screen.heading(format!("Goal {key}{id}{state}: {counts}"));
        if !left_alone.is_empty() {
            let fields = field_names(left_alone);
            screen.line(format!("A goal cannot be revised; left alone: {fields}"));
        }
    }
}

fn field_names(fields: &[Field]) -> String {
    words::commas(fields.iter().map(|field| field.name()))
}
