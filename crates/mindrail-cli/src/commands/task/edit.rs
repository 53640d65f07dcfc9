//! `mindrail task add` and `mindrail task revise`.

use mindrail_client::Client;
use mindrail_protocol::*;

use super::Target;
use crate::{
    commands::{agent::capability_set, arguments::criteria},
    lookup, output,
};

#[derive(Debug, clap::Args)]
pub(super) struct Add {
    /// The goal's id or key; one that has succeeded is reopened
    goal: String,
    /// A short name
    title: Title,
    /// Your own name for it, unique in the goal
    #[arg(long)]
    key: Option<Id>,
    #[command(flatten)]
    content: Content,
}

#[derive(Debug, clap::Args)]
pub(super) struct Revise {
    #[command(flatten)]
    target: Target,
    /// A new short name
    #[arg(long, value_name = "TEXT")]
    title: Option<Title>,
    #[command(flatten)]
    content: Content,
    /// A task that it no longer needs; repeat for more
    #[arg(long, value_name = "TASK")]
    drop_need: Vec<String>,
}

#[derive(Debug, clap::Args)]
struct Content {
    /// What to do
    #[arg(long, value_name = "TEXT")]
    objective: Option<Objective>,
    /// What must be true when it is done; repeat for more
    #[arg(long = "criterion", value_name = "TEXT")]
    criteria: Vec<Text<1000>>,
    /// What an agent needs to claim it; repeat for more, or give no value for nothing
    #[arg(long = "capability", value_name = "NAME", num_args = 0..=1)]
    capabilities: Option<Vec<Name>>,
    /// From 0, which goes first, to 4
    #[arg(long, value_name = "N")]
    priority: Option<Priority>,
    /// A task that must succeed first; repeat for more
    #[arg(long, value_name = "TASK")]
    needs: Vec<String>,
}

impl Add {
    pub(super) async fn send(self, client: &Client) -> anyhow::Result<Task> {
        let Self { goal, title, key, content } = self;
        let goal_id = lookup::goal(client, &goal).await?.id;
        let (objective, acceptance_criteria) =
            mindrail_plan::or_title(&title, content.objective, criteria(content.criteria)?);
        let wanted = CreateTask {
            dependency_task_ids: lookup::tasks_in(client, &goal_id, &content.needs).await?,
            required_capabilities: capability_set(content.capabilities.unwrap_or_default())?,
            priority: content.priority.unwrap_or_default(),
            reopen_goal: true,
            goal_id,
            title,
            objective,
            acceptance_criteria,
            key,
        };
        let task = client.call(wanted.clone()).await?;
        if (&task.title, &task.objective) != (&wanted.title, &wanted.objective) {
            output::note("A task has that key already, and was left as it is.");
        }
        Ok(task)
    }
}

impl Revise {
    pub(super) async fn send(self, client: &Client) -> anyhow::Result<Task> {
        let Self { target, title, content, drop_need } = self;
        let Task { id, goal_id, .. } = target.find(client).await?;
        let revision = ReviseTask {
            task_id: id,
            title,
            objective: content.objective,
            acceptance_criteria: criteria(content.criteria)?,
            required_capabilities: content.capabilities.map(capability_set).transpose()?,
            priority: content.priority,
            add_dependency_task_ids: lookup::tasks_in(client, &goal_id, &content.needs).await?,
            remove_dependency_task_ids: lookup::tasks_in(client, &goal_id, &drop_need).await?,
            expected_task_revision: None,
        };
        Ok(client.call(revision).await?)
    }
}
