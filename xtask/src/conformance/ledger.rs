//! Compares what the workers were told with what the server holds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use mindrail_protocol::Operation::*;
use serde_json::{Value, json};

use super::{
    caller::Caller,
    worker::{Acknowledged, Job, Worker},
};

/// Checks a finished job. `events` is the workspace's trail since just before it began.
pub(super) async fn check(
    reader: &mut Caller,
    job: &Job<'_>,
    workers: &[Worker],
    events: &[Value],
) -> Result<()> {
    let goal = json!({"goalId": job.goal_id});
    let status = &reader.call(GetGoal, goal.clone()).await?["status"];
    ensure!(status == "succeeded", "the goal is {status}");
    let tasks = reader.list(ListGoalTasks, goal).await?;
    ensure!(tasks.len() == job.plan.tasks.len(), "the goal has {} tasks", tasks.len());

    for worker in workers {
        nothing_is_lost(worker).await?;
    }
    let history: Vec<&Acknowledged> = workers.iter().flat_map(|it| &it.history).collect();
    for task in &tasks {
        let checked = nothing_is_applied_twice(reader, task, &history).await;
        checked.with_context(|| format!("task {}", task["key"]))?;
    }
    ran_once_and_in_order(job, &tasks, events)
}

/// Each acknowledged command still has its receipt, which answers over the other transport.
async fn nothing_is_lost(worker: &Worker) -> Result<()> {
    let mut caller = Caller::http(&worker.login)?;
    for Acknowledged { operation, body, result } in &worker.history {
        let again = caller.send(*operation, body).await?;
        let is_same = again["replayed"] == true && again["result"] == *result;
        ensure!(is_same, "{operation} {body} was acknowledged, and now answers {again}");
    }
    Ok(())
}

/// The task had one lease, and has exactly the checkpoints that were acknowledged.
async fn nothing_is_applied_twice(
    reader: &mut Caller,
    task: &Value,
    history: &[&Acknowledged],
) -> Result<()> {
    let about_task = history.iter().filter(|it| it.body["taskId"] == task["id"]);
    let told: Vec<&Value> = about_task
        .filter_map(|it| match it.operation {
            RecordCheckpoint => Some(&it.result),
            _ => it.result.get("checkpoint"),
        })
        .collect();
    let stored = reader.list(ListTaskCheckpoints, json!({"taskId": task["id"]})).await?;
    ensure!(stored.iter().eq(told.clone()), "it has {}, not {}", json!(stored), json!(told));
    ensure!(stored.len() == 2, "it has {} checkpoints, not 2", stored.len());
    ensure!(stored.iter().all(|it| it["fencingToken"] == 1), "it was claimed more than once");
    Ok(())
}

fn ran_once_and_in_order(job: &Job<'_>, tasks: &[Value], events: &[Value]) -> Result<()> {
    let sequence = |event: &Value| event["sequence"].as_u64().unwrap_or_default();
    for pair in events.windows(2) {
        ensure!(sequence(&pair[0]) + 1 == sequence(&pair[1]), "a gap follows event {}", pair[0]);
    }

    let mut spans = BTreeMap::new();
    for task in tasks {
        let became = |status: &str| {
            let changes = events.iter().filter(|event| {
                event["subject"]["id"] == task["id"] && event["transition"]["to"] == status
            });
            let moments: Vec<u64> = changes.map(sequence).collect();
            ensure!(moments.len() == 1, "{} became {status} at {moments:?}", task["key"]);
            Ok(moments[0])
        };
        let key = task["key"].as_str().unwrap_or_default();
        spans.insert(key, became("running")?..became("succeeded")?);
    }
    let span = |key: &str| spans.get(key).with_context(|| format!("the goal lost {key}"));
    for (key, needs) in &job.plan.tasks {
        for needed in needs {
            ensure!(span(needed)?.end < span(key)?.start, "{key} began before {needed} ended");
        }
    }
    Ok(())
}
