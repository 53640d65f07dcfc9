//! Ways of calling the server that several commands share.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use mindrail_client::{Client, ClientError};
use mindrail_protocol::{GetPrincipal, GoalId, ListGoalTasks, Operation, PageLimit, TaskStatus};

use crate::output;

/// Enough for the server to commit many commands at once, and few enough to be polite.
const CALLS_AT_ONCE: usize = 16;

/// Runs a few of `calls` at a time. The results keep their order.
pub(crate) async fn together<T, E>(
    calls: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>,
) -> Result<Vec<T>, E> {
    stream::iter(calls).buffered(CALLS_AT_ONCE).try_collect().await
}

/// Runs `work`; if the server is away, says so once and waits for as long as it takes.
pub(crate) async fn through_outages<T>(
    client: &Client,
    work: impl AsyncFn(&Client) -> Result<T, ClientError>,
) -> Result<T, ClientError> {
    match work(&client.with_patience(Duration::from_secs(1))).await {
        Err(error) if error.is_transient() => {
            output::note(format!("The server at {} is away; waiting for it.", client.url()));
            work(&client.with_patience(Duration::MAX)).await
        }
        outcome => outcome,
    }
}

/// Refuses, before the first of several steps, a token whose role would fail a later one.
pub(crate) async fn check_role(client: &Client, operation: Operation) -> anyhow::Result<()> {
    Ok(client.call(GetPrincipal {}).await?.check_role(operation)?)
}

/// The query for a goal's tasks, from the first.
pub(crate) fn tasks_of(goal: &GoalId, status: Option<TaskStatus>) -> ListGoalTasks {
    ListGoalTasks { goal_id: goal.clone(), status, limit: PageLimit::default(), cursor: None }
}
