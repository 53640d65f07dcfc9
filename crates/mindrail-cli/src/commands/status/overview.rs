//! What `status` shows. It reads counts and first pages only, so its cost does not grow with the
//! number of tasks.

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;
use serde::Serialize;

use super::stuck::{self, Stuck};
use crate::{commands::goal, lookup, requests::together};

const ENDED_GOALS_SHOWN: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Overview {
    pub(super) summary: WorkspaceSummary,
    pub(super) goals: Vec<Progress>,
    pub(super) more_goals: bool,
    pub(super) held: Vec<Held>,
    pub(super) stuck: Vec<Stuck>,
    pub(super) waiting: Vec<PendingRequest>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Progress {
    pub(super) goal: Goal,
    pub(super) tasks: TaskCounts,
    pub(super) effective_leases: u64,
}

#[derive(Serialize)]
pub(super) struct Held {
    #[serde(flatten)]
    pub(super) view: TaskExecutionView,
    pub(super) agent: Agent,
}

impl Overview {
    pub(super) async fn load(client: &Client) -> Result<Self, ClientError> {
        // The summary goes first: whatever changes after it has a later sequence, which a watch
        // will see.
        let summary = client.call(GetWorkspaceSummary::default()).await?;
        let work = async {
            let (goals, more_goals) = goals(client).await?;
            let stuck = stuck::find(client, &goals).await?;
            Ok((goals, more_goals, stuck))
        };
        let ((goals, more_goals, stuck), held, waiting) = tokio::try_join!(
            work,
            held(client),
            client.call(ListPendingHumanPermissions::default())
        )?;
        Ok(Self { summary, goals, more_goals, held, stuck, waiting: waiting.items })
    }
}

/// The active goals and those that ended last, and whether there are others.
async fn goals(client: &Client) -> Result<(Vec<Progress>, bool), ClientError> {
    let (active, all) = tokio::try_join!(
        client.call(ListGoals { status: Some(GoalStatus::Active), ..ListGoals::default() }),
        client.call(ListGoals { limit: PageLimit::MAX, ..ListGoals::default() }),
    )?;
    let known = all.items.len();
    let mut ended = all.items;
    // Lists are oldest first, so only a complete one tells which goals ended last.
    ended.retain(|goal| goal.status != GoalStatus::Active && all.next_cursor.is_none());
    ended.sort_by_key(|goal| std::cmp::Reverse(goal.updated_at));
    ended.truncate(ENDED_GOALS_SHOWN);

    let progress = async |goal| {
        let WorkspaceSummary { tasks, effective_leases, .. } = goal::summary(client, &goal).await?;
        Ok::<_, ClientError>(Progress { goal, tasks, effective_leases })
    };
    let shown = together(active.items.into_iter().chain(ended).map(progress)).await?;
    let are_more = all.next_cursor.is_some() || shown.len() < known;
    Ok((shown, are_more))
}

async fn held(client: &Client) -> Result<Vec<Held>, ClientError> {
    let describe = async |lease: Lease| {
        let (view, agent) = tokio::try_join!(
            client.call(GetTaskExecutionView { task_id: lease.task_id }),
            lookup::agent_of(client, &lease.session_id),
        )?;
        let is_still_held = view.lease.as_ref().is_some_and(|now| now.id == lease.id);
        Ok::<_, ClientError>(is_still_held.then_some(Held { view, agent }))
    };
    let leases = client.call(ListActiveLeases::default()).await?.items;
    Ok(together(leases.into_iter().map(describe)).await?.into_iter().flatten().collect())
}
