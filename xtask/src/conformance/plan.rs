//! The graphs of tasks that agents are given.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, MetadataCommand, PackageId};
use mindrail_protocol::Operation;
use serde_json::{Value, json};

use super::caller::{Caller, fresh_id};
use crate::project;

/// Quotes, markup, control characters and the far planes, which must all come back unchanged.
pub(super) const AWKWARD_TEXT: &str = "Say \"hi\" \\ <b>\r\n\t\u{1b} é e\u{301} \u{2028} 🦀 ";

pub(super) struct Plan {
    /// Each task's key, and the keys of its dependencies.
    pub(super) tasks: BTreeMap<String, Vec<String>>,
    /// The task whose agent must ask for a permission.
    pub(super) guarded: Option<&'static str>,
}

impl Plan {
    /// One task for each package that this workspace is built from.
    pub(super) fn of_workspace() -> Result<Self> {
        let metadata = MetadataCommand::new().current_dir(project::root()).exec()?;
        let key = |id: &PackageId| match &metadata[id] {
            member if member.source.is_none() => member.name.to_string(),
            package => format!("{}:{}", package.name, package.version).replace('+', "_"),
        };
        let nodes = &metadata.resolve.as_ref().context("cargo resolved no graph")?.nodes;
        let tasks = nodes.iter().map(|node| {
            // What only tests use may form a cycle.
            let needed = node.deps.iter().filter(|edge| {
                edge.dep_kinds.iter().any(|usage| usage.kind != DependencyKind::Development)
            });
            (key(&node.id), needed.map(|edge| key(&edge.pkg)).collect())
        });
        Ok(Self { tasks: tasks.collect(), guarded: Some("mindrail-server") })
    }

    /// Four tasks, created in an order in which they cannot be done.
    pub(super) fn diamond(is_guarded: bool) -> Self {
        let tasks = [("deploy", "lint test"), ("lint", "write"), ("test", "write"), ("write", "")];
        let tasks = tasks.map(|(key, needs)| {
            (key.to_owned(), needs.split_whitespace().map(str::to_owned).collect())
        });
        Self { tasks: tasks.into(), guarded: is_guarded.then_some("deploy") }
    }

    /// Creates a goal of these tasks, and returns its id.
    pub(super) async fn create(&self, planner: &mut Caller) -> Result<Value> {
        let mut goal = planner.call(Operation::CreateGoal, new_goal()).await?;
        let tasks = self.tasks.iter().map(|(key, needs)| {
            let mut task = new_task(key);
            task["dependencyKeys"] = json!(needs);
            task
        });
        let tasks = json!({"goalId": goal["id"], "tasks": tasks.collect::<Value>()});
        planner.call(Operation::CreateTasks, tasks).await?;
        Ok(goal["id"].take())
    }
}

pub(super) fn new_goal() -> Value {
    json!({
        "key": format!("conformance-{}", fresh_id()),
        "title": "Conformance",
        "objective": "Check that this server keeps to the protocol. There is no real work here.",
        "successCriteria": ["Every task has succeeded."],
    })
}

pub(super) fn new_task(key: &str) -> Value {
    json!({"key": key, "title": key, "objective": AWKWARD_TEXT, "acceptanceCriteria": ["Done."]})
}
