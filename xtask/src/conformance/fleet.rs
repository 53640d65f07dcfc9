//! Agents that work a goal to its end through the official SDKs.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use mindrail_protocol::Operation::{self, *};
use mindrail_testkit::ServerProcess;
use serde_json::json;
use tokio::sync::watch;

use super::{
    caller::Caller,
    clients::Clients,
    deployment::{Deployment, Login, Workspace},
    ledger,
    plan::Plan,
    sdk::{Sdk, TYPESCRIPT},
    worker::{Job, Worker},
};

const WORK_LOOP: &[Operation] =
    &[StartSession, ClaimNextTask, RecordCheckpoint, CompleteTask, EndSession];
const PLANNING: &[Operation] = &[CreateGoal, CreateTasks];
const CHECKING: &[Operation] =
    &[GetWorkspaceSummary, GetGoal, ListGoalTasks, ListTaskCheckpoints, ListAuditEvents];
const ASKING: &[Operation] = &[RequestPermission, AwaitPermission, RecordPermissionDecision];

/// Four TypeScript clients work this workspace's own dependency graph on a server of their own,
/// which is killed half way.
pub(super) async fn run(clients: &Clients) -> Result<String> {
    let mut server = ServerProcess::builder(&clients.program).start()?;
    let workspace = Workspace::create(server.url(), server.admin_token()).await?;
    let human = workspace.add_human().await?;
    let mut workers = Vec::new();
    for (number, sdk) in (1..=4).zip(TYPESCRIPT.into_iter().rev().cycle()) {
        let login = workspace.add_agent(&format!("agent {number}")).await?;
        workers.push(Worker::new(login.clone(), Caller::mcp(clients, &login, sdk).await?));
    }

    let plan = Plan::of_workspace()?;
    let mut planner = Caller::http(&human)?;
    let job = Job {
        patience: Duration::from_secs(60),
        ..new_job(&mut planner, &plan, Some(&human)).await?
    };
    let crash = async {
        job.completed.subscribe().wait_for(|done| *done >= plan.tasks.len() / 2).await?;
        server.kill()?;
        // The workers go on calling while it is down.
        let restart = tokio::task::spawn_blocking(move || server.restart().map(|()| server));
        Ok(restart.await??)
    };
    let work = try_join_all(workers.iter_mut().map(|worker| worker.work(&job)));
    let (_, _server) = tokio::try_join!(work, crash)?;

    let events = planner.list(ListAuditEvents, json!({})).await?;
    ledger::check(&mut planner, &job, &workers, &events).await?;
    let count = |worker: &Worker, operation| {
        worker.history.iter().filter(|it| it.operation == operation).count()
    };
    let shares: Vec<usize> = workers.iter().map(|it| count(it, CompleteTask)).collect();
    let grants: usize = workers.iter().map(|it| count(it, RequestPermission)).sum();
    ensure!(!shares.contains(&0), "an agent got no task: {shares:?}");
    ensure!(grants == 1, "{grants} permissions were granted, not 1");
    Ok(format!(
        "{} tasks, shared as {shares:?}\n{} acknowledged commands are all there, once; {} calls \
         went unanswered and were sent again",
        plan.tasks.len(),
        workers.iter().map(|it| it.history.len()).sum::<usize>(),
        workers.iter().map(|it| it.unanswered_calls).sum::<usize>(),
    ))
}

/// One client works a small goal.
pub(super) async fn one_agent(clients: &Clients, at: &Deployment, sdk: Sdk) -> Result<String> {
    let mut worker = Worker::new(at.agent.clone(), Caller::mcp(clients, &at.agent, sdk).await?);
    at.support.require(&[WORK_LOOP, PLANNING, CHECKING].concat())?;

    let human = at.human().ok().filter(|_| at.support.require(ASKING).is_ok());
    let plan = Plan::diamond(human.is_some());
    let mut planner = Caller::http(&at.agent)?;
    let summary = planner.call(GetWorkspaceSummary, json!({})).await?;
    let job = new_job(&mut planner, &plan, human).await?;
    worker.work(&job).await?;

    let since = json!({"afterSequence": summary["lastSequence"]});
    let events = planner.list(ListAuditEvents, since).await?;
    ledger::check(&mut planner, &job, &[worker], &events).await?;
    let permission = if human.is_some() { "and a human's grant" } else { "with no permission" };
    Ok(format!("{} tasks {permission}", plan.tasks.len()))
}

async fn new_job<'a>(
    planner: &mut Caller,
    plan: &'a Plan,
    human: Option<&'a Login>,
) -> Result<Job<'a>> {
    let goal_id = plan.create(planner).await?;
    Ok(Job { plan, goal_id, human, patience: Duration::ZERO, completed: watch::Sender::new(0) })
}
