//! From what people type to the records that they mean. An id always means that record.

use anyhow::{Context, bail};
use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use crate::{
    output::words,
    requests::{tasks_of, together},
};

/// The goal with this id, or else this key.
pub(crate) async fn goal(client: &Client, name: &str) -> anyhow::Result<Goal> {
    if let Some(goal) = by_id(client, name, |goal_id| GetGoal { goal_id }).await? {
        return Ok(goal);
    }
    let found = goal_by_key(client, name).await?;
    found.with_context(|| format!("no goal has the id or key `{name}`; see `mindrail goal list`"))
}

/// The goal with this key, if there is one.
pub(crate) async fn goal_by_key(client: &Client, key: &str) -> Result<Option<Goal>, ClientError> {
    client.find(ListGoals::default(), |goal| is_key(goal.key.as_ref(), key)).await
}

/// The task named by `GOAL/KEY`, by its id, or by a key that only one goal has. Goals that have
/// ended count only if no active one has the key.
pub(crate) async fn task(client: &Client, name: &str) -> anyhow::Result<Task> {
    if let Some((goal_name, key)) = name.split_once('/') {
        let found = task_by_key(client, &goal(client, goal_name).await?.id, key).await?;
        return found.with_context(|| format!("`{goal_name}` has no task with the key `{key}`"));
    }
    if let Some(task) = by_id(client, name, |task_id| GetTask { task_id }).await? {
        return Ok(task);
    }
    let goals = client.all(ListGoals::default()).await?;
    let (active, ended): (Vec<_>, _) = goals.iter().partition(|it| it.status == GoalStatus::Active);
    for goals in [active, ended] {
        let tasks = together(goals.iter().map(|goal| task_by_key(client, &goal.id, name))).await?;
        let found: Vec<_> =
            goals.iter().zip(tasks).filter_map(|(goal, task)| Some((goal, task?))).collect();
        match &found[..] {
            [] => {}
            [(_, task)] => return Ok(task.clone()),
            several => {
                let names = several.iter().map(|(goal, _)| format!("{}/{name}", words::goal(goal)));
                bail!("several goals have a task `{name}`; say which: {}", words::commas(names));
            }
        }
    }
    bail!("no task has the id or key `{name}`; see `mindrail task list`")
}

/// The ids of the tasks of one goal that have these ids, or else these keys.
pub(crate) async fn tasks_in(
    client: &Client,
    goal: &GoalId,
    names: &[String],
) -> anyhow::Result<Dependencies> {
    let find = async |name: &String| {
        let task = match by_id(client, name, |task_id| GetTask { task_id }).await? {
            Some(task) if task.goal_id == *goal => Some(task),
            _ => task_by_key(client, goal, name).await?,
        };
        task.map(|task| task.id).with_context(|| format!("{goal} has no task `{name}`"))
    };
    Dependencies::new(together(names.iter().map(find)).await?).context("the dependencies")
}

/// The agent with this id, or else the one active agent with this name.
pub(crate) async fn agent(client: &Client, name: &str) -> anyhow::Result<Agent> {
    if let Some(agent) = by_id(client, name, |agent_id| GetAgent { agent_id }).await? {
        return Ok(agent);
    }
    let mut agents = client.all(ListAgents::default()).await?;
    agents.retain(|it| it.status == AgentStatus::Active && it.display_name.as_str() == name);
    match &agents[..] {
        [agent] => Ok(agent.clone()),
        [] => bail!("no active agent has the id or name `{name}`; see `mindrail agent list`"),
        several => {
            let ids = words::commas(several.iter().map(|agent| &agent.id));
            bail!("several agents are named `{name}`; say which: {ids}")
        }
    }
}

/// The agent whose session this is.
pub(crate) async fn agent_of(client: &Client, session: &SessionId) -> Result<Agent, ClientError> {
    let session = client.call(GetSession { session_id: session.clone() }).await?;
    client.call(GetAgent { agent_id: session.agent_id }).await
}

/// Parses `TYPE:ID`.
pub(crate) fn resource(text: &str) -> Result<Resource, String> {
    let (kind, id) = text.split_once(':').ok_or("must be TYPE:ID, such as branch:main")?;
    Ok(Resource {
        kind: kind.parse().map_err(|rule| format!("its type {rule}"))?,
        id: id.parse().map_err(|rule| format!("its id {rule}"))?,
    })
}

async fn task_by_key(
    client: &Client,
    goal: &GoalId,
    key: &str,
) -> Result<Option<Task>, ClientError> {
    client.find(tasks_of(goal, None), |task| is_key(task.key.as_ref(), key)).await
}

async fn by_id<I: std::str::FromStr, Q: Input>(
    client: &Client,
    name: &str,
    query: impl FnOnce(I) -> Q,
) -> Result<Option<Q::Output>, ClientError> {
    let Ok(id) = name.parse() else { return Ok(None) };
    match client.call(query(id)).await {
        Err(error) if error.code() == Some(ErrorCode::NotFound) => Ok(None),
        found => found.map(Some),
    }
}

fn is_key(key: Option<&Id>, name: &str) -> bool {
    key.is_some_and(|key| key.as_str() == name)
}
