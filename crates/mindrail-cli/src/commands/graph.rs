//! `mindrail graph`.

use std::{collections::HashMap, process::ExitCode};

use mindrail_protocol::{Task, TaskStatus};

use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{Output, safe},
    requests::tasks_of,
};

/// The arguments of `mindrail graph`.
#[derive(Debug, clap::Args)]
pub struct Graph {
    /// The goal's id or key
    goal: String,
}

impl Run for Graph {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        let goal = lookup::goal(client, &self.goal).await?;
        let tasks = client.all(tasks_of(&goal.id, None)).await?;
        let lines = mermaid(&tasks);
        let data = serde_json::json!({ "goal": goal, "tasks": tasks, "mermaid": lines.join("\n") });
        out.print(&data, |screen| lines.iter().for_each(|line| screen.line(line)))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A flowchart whose arrows lead from a task to those that need it.
fn mermaid(tasks: &[Task]) -> Vec<String> {
    let nodes: HashMap<_, _> = tasks.iter().map(|task| &task.id).zip(1..).collect();
    let mut lines = vec!["flowchart TD".to_owned()];
    for (task, node) in tasks.iter().zip(1..) {
        let name = label(task.key.as_ref().map_or(task.id.as_str(), |key| key.as_str()));
        let (title, status) = (label(task.title.as_str()), task.status);
        lines.push(format!("  t{node}[\"{title}<br>{name}, {status}\"]:::{status}"));
    }
    for (task, node) in tasks.iter().zip(1..) {
        let needs = task.dependency_task_ids.iter().filter_map(|id| nodes.get(id));
        lines.extend(needs.map(|need: &usize| format!("  t{need} --> t{node}")));
    }
    for status in TaskStatus::ALL.iter().filter(|it| tasks.iter().any(|task| task.status == **it)) {
        lines.push(format!("  classDef {status} fill:{},color:#000", fill(*status)));
    }
    lines
}

/// Text that stays text between quotes: any mark that could be Mermaid, Markdown or HTML syntax
/// becomes a numbered entity.
fn label(text: &str) -> String {
    let mut label = String::new();
    for c in safe(text).chars() {
        // Mermaid reads a line with `direction LR` anywhere in it as a statement.
        let is_after_keyword = c.is_whitespace() && label.ends_with("direction");
        if is_after_keyword || (c.is_ascii_punctuation() && !".,-/'()?".contains(c)) {
            label += &format!("#{};", u32::from(c));
        } else {
            label.push(c);
        }
    }
    label
}

fn fill(status: TaskStatus) -> &'static str {
    match status {
        TaskStatus::Pending => "#f3f4f6",
        TaskStatus::Ready => "#dbeafe",
        TaskStatus::Running => "#67e8f9",
        TaskStatus::Blocked => "#fde68a",
        TaskStatus::Succeeded => "#bbf7d0",
        TaskStatus::Failed => "#fecaca",
        TaskStatus::Cancelled => "#d1d5db",
    }
}
