//! Many clients at work on one goal, over one or more servers.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use mindrail_application::Secret;
use mindrail_client::Client;
use mindrail_protocol::*;
use serde_json::{from_value, json};
use tokio::{runtime::Runtime, task::JoinSet};

use super::{
    Entry, Evidence,
    worker::{Progress, Worker},
};
use crate::{ServerProcess, wait_until};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// A plan's task waits for the one this many places before it.
const PLAN_WIDTH: usize = 100;

/// What the workers do. Each task gets a claim, a checkpoint and a completion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Each creates a task before each claim, until the run is ended.
    Endless,
    /// They finish a plan of this many tasks, in chains of dependencies.
    Plan(usize),
}

/// Workers that run in the background. Its methods block.
pub struct Workload {
    /// The workers' token, with the client's usual retries.
    client: Client,
    goal_id: GoalId,
    progress: Arc<Progress>,
    workers: JoinSet<Vec<Entry>>,
    tokio: Runtime,
}

impl Workload {
    /// Starts `workers` sessions in an unused workspace, each taking the servers in turn.
    pub fn start(servers: &[ServerProcess], work: Work, workers: usize) -> io::Result<Self> {
        let tokio =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (client, first, sessions) =
            tokio.block_on(prepare(servers, work, workers)).map_err(io::Error::other)?;
        let (goal_id, progress) = (first.goal_id.clone(), first.progress.clone());
        let (mut history, mut workers) = (first.history.clone(), JoinSet::new());
        for (next_server, session) in sessions.into_iter().enumerate() {
            let history = std::mem::take(&mut history);
            let worker = Worker { next_server, history, ..first.clone() };
            workers.spawn_on(worker.run(session, work == Work::Endless), tokio.handle());
        }
        Ok(Self { client, goal_id, progress, workers, tokio })
    }

    /// How many completions have been acknowledged.
    pub fn completed(&self) -> usize {
        self.progress.completed.load(Relaxed)
    }

    /// Waits until `count` completions have been acknowledged, for as long as they keep coming.
    pub fn wait_for(&self, count: usize) -> io::Result<()> {
        let mut seen = self.completed();
        while seen < count {
            let more = || Some(self.completed()).filter(|now| *now > seen);
            seen = wait_until(&format!("more than {seen} tasks are complete"), more)?;
        }
        Ok(())
    }

    /// Ends the run, and reads the store through the first server, which must be up.
    pub fn finish(self) -> io::Result<Evidence> {
        let Self { client, goal_id, progress, workers, tokio } = self;
        progress.is_over.store(true, Relaxed);
        let gather = async {
            let history = workers.join_all().await.into_iter().flatten().collect();
            Evidence::gather(&client, goal_id, history).await
        };
        tokio.block_on(gather).map_err(io::Error::other)
    }
}

/// Makes the agent, its goal and its sessions. Returns a worker for the others to be copies of.
async fn prepare(
    servers: &[ServerProcess],
    work: Work,
    workers: usize,
) -> Result<(Client, Worker, Vec<SessionId>), AnyError> {
    let first = servers.first().ok_or("there is no server")?;
    let admin = Client::new(first.url().parse()?, &first.admin_token().into(), None)?;
    let agent = admin.call(from_value::<RegisterAgent>(json!({"displayName": "Worker"}))?).await?;
    let token = Secret::generate()?;
    let subject = json!({"type": "agent", "id": agent.id});
    let register = json!({"name": "Worker", "subject": subject, "sha256": token.sha256()});
    admin.call(from_value::<RegisterToken>(register)?).await?;

    let client = admin.with_token(&token)?;
    let goal = json!({"title": "Chaos", "objective": "Lose nothing.", "successCriteria": ["Done"]});
    let goal_id = client.call(from_value::<CreateGoal>(goal)?).await?.id;
    let mut sessions = Vec::new();
    for _ in 0..workers {
        sessions.push(client.call(StartSession::default()).await?.id);
    }

    let connect = |server: &ServerProcess| {
        Ok(Client::new(server.url().parse()?, &token, None)?.with_patience(Duration::ZERO))
    };
    let servers = servers.iter().map(connect).collect::<Result<_, AnyError>>()?;
    let (progress, history) = Default::default();
    let mut worker = Worker { servers, next_server: 0, goal_id, progress, history };
    if let Work::Plan(size) = work {
        let id = uuid::Uuid::now_v7().to_string();
        let plan = plan(&worker.goal_id, &id, size)?;
        worker.send_as(&id, true, plan).await.ok_or("the plan was not accepted")?;
    }
    Ok((client, worker, sessions))
}

fn plan(goal: &GoalId, title: &str, size: usize) -> serde_json::Result<CreateTasks> {
    let task = |number: usize| {
        let before = Vec::from_iter(number.checked_sub(PLAN_WIDTH).map(|it| it.to_string()));
        json!({
            "key": number.to_string(), "dependencyKeys": before,
            "title": title, "objective": "Outlive the server.", "acceptanceCriteria": ["Done"],
        })
    };
    from_value(json!({"goalId": goal, "tasks": Vec::from_iter((0..size).map(task))}))
}
