//! Task cycles a second: create, claim and complete, as three durable requests.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use mindrail_protocol::Operation::*;
use mindrail_testkit::postgres::{Cluster, Durability};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    baseline::bare_queue,
    bed::{Bed, Worker, task},
    report::{self, median},
    usage,
    wire::{Door, members},
};

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Baseline,
    Sqlite(Door),
    Postgres,
}

/// Each with its number of clients, and after the baseline that it is compared with.
const CONTENDERS: &[(&str, Contender, usize)] = &[
    ("bare PostgreSQL queue", Contender::Baseline, 64),
    ("HTTP on SQLite", Contender::Sqlite(Door::Http), 64),
    ("MCP on SQLite, handshake era", Contender::Sqlite(Door::McpHandshake), 64),
    ("MCP on SQLite, 2026-07-28", Contender::Sqlite(Door::Mcp2026), 64),
    ("HTTP on PostgreSQL", Contender::Postgres, 64),
    ("bare PostgreSQL queue", Contender::Baseline, 1),
    ("HTTP on SQLite, alone", Contender::Sqlite(Door::Http), 1),
];

/// One timed run.
pub(super) struct Run {
    pub(super) per_second: f64,
    /// Of the whole machine, the load generator included.
    pub(super) cpu_per_cycle: Duration,
}

pub(super) async fn compare(
    binary: &Path,
    rounds: usize,
    length: Duration,
    only: Option<&str>,
) -> Result<()> {
    let is_named = |name: &str| only.is_none_or(|text| name.contains(text));
    let is_wanted = |(name, contender, clients): &&(&str, Contender, usize)| match contender {
        Contender::Baseline => CONTENDERS.iter().any(|it| it.2 == *clients && is_named(it.0)),
        _ => is_named(name),
    };
    let mut results: Vec<_> = CONTENDERS.iter().filter(is_wanted).map(|it| (it, vec![])).collect();
    let postgres = Cluster::start(Durability::Full)?;
    for _ in 0..rounds {
        for &mut (&(_, contender, clients), ref mut runs) in &mut results {
            runs.push(match contender {
                Contender::Baseline => bare_queue(&postgres.database()?, clients, length)?,
                Contender::Sqlite(door) => {
                    drive(&mut Bed::start(binary, &[]).await?, door, clients, length).await?
                }
                Contender::Postgres => {
                    let database = postgres.database()?;
                    let flags = ["--database-url", database.url()];
                    drive(&mut Bed::start(binary, &flags).await?, Door::Http, clients, length)
                        .await?
                }
            });
        }
    }

    let columns = "Contender | Clients | Cycles/s | Range | × baseline | CPU per cycle";
    report::table(&format!("Cycles (median of {rounds} runs of {length:?})"), columns);
    let mut baseline = 0.0;
    for ((name, contender, clients), runs) in results {
        let rates = runs.iter().map(|run| run.per_second);
        let rate = median(rates.clone());
        if *contender == Contender::Baseline {
            baseline = rate;
        }
        let (low, high) = (rates.clone().fold(rate, f64::min), rates.fold(rate, f64::max));
        let cpu = report::time(median(runs.iter().map(|run| run.cpu_per_cycle)));
        let ratio = rate / baseline;
        report::row(format!(
            "{name} | {clients} | {rate:.0} | {low:.0}–{high:.0} | {ratio:.2} | {cpu}"
        ));
    }
    Ok(())
}

/// Has `clients` agents run cycles in one goal, and checks the store's count of them.
pub(super) async fn drive(
    bed: &mut Bed,
    door: Door,
    clients: usize,
    length: Duration,
) -> Result<Run> {
    let goal = bed.open_goal().await?;
    let mut workers = Vec::new();
    for _ in 0..clients {
        let token = bed.agent(&[]).await?;
        workers.push(bed.worker(door, &token).await?);
    }

    let (start, cpu) = (Instant::now(), usage::machine_cpu()?);
    let working = workers.into_iter().map(|worker| work(worker, goal.clone(), start + length));
    let counts = working.collect::<tokio::task::JoinSet<_>>().join_all().await;
    let (elapsed, cpu) = (start.elapsed(), usage::machine_cpu()? - cpu);
    let cycles = counts.into_iter().sum::<Result<u32>>()?;

    bed.reconnect().await?;
    let summary = bed.admin.call(GetWorkspaceSummary, &json!({ "goalId": goal })).await?;
    ensure!(summary["tasks"]["succeeded"] == cycles, "{cycles} cycles ran, but: {summary}");
    Ok(Run { per_second: f64::from(cycles) / elapsed.as_secs_f64(), cpu_per_cycle: cpu / cycles })
}

#[derive(Deserialize)]
struct Claimed {
    lease: Held,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Held {
    id: String,
    task_id: String,
    fencing_token: u64,
}

async fn work(Worker { mut wire, session }: Worker, goal: Value, until: Instant) -> Result<u32> {
    let create = members(&task(json!({ "goalId": goal })));
    let claim = members(&json!({ "sessionId": session, "goalId": goal }));
    let report = members(&json!({ "sessionId": session, "summary": "Done" }));
    let mut cycles = 0;
    while Instant::now() < until {
        wire.send(CreateTask, &create).await?;
        wire.receive::<IgnoredAny>().await?;
        wire.send(ClaimNextTask, &claim).await?;
        let Held { id, task_id, fencing_token } = wire.receive::<Claimed>().await?.lease;
        let complete = format!(
            r#"{report},"taskId":"{task_id}","leaseId":"{id}","fencingToken":{fencing_token}"#
        );
        wire.send(CompleteTask, &complete).await?;
        wire.receive::<IgnoredAny>().await?;
        cycles += 1;
    }
    Ok(cycles)
}
