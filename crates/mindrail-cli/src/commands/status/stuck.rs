//! Which tasks will not move without a person, and why.

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;
use serde::Serialize;

use super::overview::Progress;
use crate::{
    output::words,
    requests::{tasks_of, together},
};

/// How many tasks of one goal are shown for each cause.
const SHOWN: usize = 5;

#[derive(Serialize)]
pub(super) struct Stuck {
    pub(super) task: Task,
    pub(super) why: String,
}

pub(super) async fn find(client: &Client, goals: &[Progress]) -> Result<Vec<Stuck>, ClientError> {
    let active = goals.iter().filter(|it| it.goal.status == GoalStatus::Active);
    let agents = tokio::sync::OnceCell::new();
    let found = together(active.map(|progress| {
        let search = Search { client, progress, agents: &agents };
        async move {
            let (blocked, failed, orphaned, unclaimable) = tokio::try_join!(
                search.stopped(TaskStatus::Blocked),
                search.stopped(TaskStatus::Failed),
                search.behind_cancelled(),
                search.beyond_every_agent(),
            )?;
            Ok::<_, ClientError>([blocked, failed, orphaned, unclaimable])
        }
    }));
    Ok(found.await?.into_iter().flatten().flatten().collect())
}

struct Search<'a> {
    client: &'a Client,
    progress: &'a Progress,
    agents: &'a tokio::sync::OnceCell<Vec<Agent>>,
}

impl Search<'_> {
    async fn first(&self, status: TaskStatus, limit: usize) -> Result<Vec<Task>, ClientError> {
        if self.progress.tasks.get(status) == 0 {
            return Ok(Vec::new());
        }
        let limit = PageLimit::clamped(limit as u64);
        let query = ListGoalTasks { limit, ..tasks_of(&self.progress.goal.id, Some(status)) };
        Ok(self.client.call(query).await?.items)
    }

    async fn stopped(&self, status: TaskStatus) -> Result<Vec<Stuck>, ClientError> {
        let why =
            |task: &Task| Some(words::optional(task.status_reason.as_ref().map(words::reason)));
        Ok(explain(self.first(status, SHOWN).await?, why))
    }

    async fn behind_cancelled(&self) -> Result<Vec<Stuck>, ClientError> {
        let TaskCounts { pending, cancelled, .. } = self.progress.tasks;
        if pending == 0 || cancelled == 0 {
            return Ok(Vec::new());
        }
        let (pending, cancelled) = tokio::try_join!(
            self.first(TaskStatus::Pending, 100),
            self.first(TaskStatus::Cancelled, 100),
        )?;
        Ok(explain(pending, |task| {
            let need = cancelled.iter().find(|it| task.dependency_task_ids.contains(&it.id))?;
            Some(format!("needs {}, which was cancelled", words::task(need)))
        }))
    }

    async fn beyond_every_agent(&self) -> Result<Vec<Stuck>, ClientError> {
        let mut ready = self.first(TaskStatus::Ready, 20).await?;
        ready.retain(|task| !task.required_capabilities.is_empty());
        if ready.is_empty() {
            return Ok(Vec::new());
        }
        let agents = self.agents.get_or_try_init(|| self.client.all(ListAgents::default())).await?;
        Ok(explain(ready, |task| {
            let needed = &task.required_capabilities;
            let mut active = agents.iter().filter(|agent| agent.status == AgentStatus::Active);
            let is_covered =
                active.any(|it| needed.iter().all(|can| it.capabilities.contains(can)));
            (!is_covered).then(|| format!("no agent has: {}", words::commas(needed.iter())))
        }))
    }
}

fn explain(tasks: Vec<Task>, why: impl Fn(&Task) -> Option<String>) -> Vec<Stuck> {
    tasks
        .into_iter()
        .filter_map(|task| Some(Stuck { why: why(&task)?, task }))
        .take(SHOWN)
        .collect()
}
