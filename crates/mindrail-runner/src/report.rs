//! What is left when a runner has nothing more to do, and why.

use std::collections::BTreeSet;

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;
use serde::Serialize;

use crate::runner::Runner;

/// The most tasks that a report names.
const MOST_NAMED: usize = 20;

/// Causes come before the tasks that merely wait on them.
const UNFINISHED: [TaskStatus; 6] = [
    TaskStatus::Failed,
    TaskStatus::Blocked,
    TaskStatus::Cancelled,
    TaskStatus::Ready,
    TaskStatus::Running,
    TaskStatus::Pending,
];

/// How the tasks in a runner's scope stand.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// All of them, by status.
    pub tasks: TaskCounts,
    /// The branches that hold the work of those that succeeded.
    pub branches: Vec<String>,
    /// The first of those that have not succeeded.
    pub unfinished: Vec<Unfinished>,
}

/// A task that has not succeeded.
#[derive(Debug, Clone, Serialize)]
pub struct Unfinished {
    /// The task.
    pub task: Task,
    /// Why not, in words.
    pub why: String,
}

impl Report {
    /// Whether every task has succeeded.
    pub fn is_success(&self) -> bool {
        self.tasks.succeeded == self.tasks.total()
    }

    /// Covers the goals that were `worked` for and, for a runner of all goals, the active ones.
    /// Goals that ended earlier are none of its business.
    pub(crate) async fn gather(
        runner: &Runner,
        worked: &BTreeSet<GoalId>,
    ) -> Result<Self, ClientError> {
        let client = &runner.client;
        let mut goals = worked.clone();
        if runner.goal_id.is_none() {
            let active = ListGoals { status: Some(GoalStatus::Active), ..ListGoals::default() };
            goals.extend(client.all(active).await?.into_iter().map(|goal| goal.id));
        }
        let mut report = Self::default();
        for goal_id in goals {
            let summary = GetWorkspaceSummary { goal_id: Some(goal_id.clone()) };
            let counts = client.call(summary).await?.tasks;
            for status in TaskStatus::ALL {
                *report.tasks.get_mut(*status) += counts.get(*status);
            }
            for status in UNFINISHED.into_iter().filter(|status| counts.get(*status) > 0) {
                report.name_tasks(client, &goal_id, status).await?;
            }
            if runner.repository.is_some() && counts.succeeded > 0 && worked.contains(&goal_id) {
                let goal = client.call(GetGoal { goal_id }).await?;
                report.branches.extend(runner.branch_of(&goal).await);
            }
        }
        Ok(report)
    }

    async fn name_tasks(
        &mut self,
        client: &Client,
        goal_id: &GoalId,
        status: TaskStatus,
    ) -> Result<(), ClientError> {
        let (goal_id, status, limit) = (goal_id.clone(), Some(status), PageLimit::default());
        let page = client.call(ListGoalTasks { goal_id, status, limit, cursor: None }).await?;
        for task in page.items.into_iter().take(MOST_NAMED - self.unfinished.len()) {
            let why = why(client, &task).await?;
            self.unfinished.push(Unfinished { task, why });
        }
        Ok(())
    }
}

async fn why(client: &Client, task: &Task) -> Result<String, ClientError> {
    if let Some(reason) = &task.status_reason {
        return Ok(reason.summary.to_string());
    }
    if task.status == TaskStatus::Pending {
        let view = client.call(GetTaskExecutionView { task_id: task.id.clone() }).await?;
        let unmet = view.waiting_on.iter().flatten().map(|it| format!("{} ({})", it.id, it.status));
        return Ok(format!("waits on {}", unmet.take(5).collect::<Vec<_>>().join(", ")));
    }
    let needs: Vec<_> = task.required_capabilities.iter().map(Name::as_str).collect();
    Ok(match needs.is_empty() {
        true => "came too late for this run".into(),
        false => format!("needs --capability {}", needs.join(" --capability ")),
    })
}
