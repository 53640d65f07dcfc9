//! Agents that wait for work.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use mindrail_protocol::Operation::*;
use serde_json::{Value, json};

use super::{
    bed::{Bed, Worker, task},
    report::{self, median, row, time},
    usage,
    wire::{Door, members},
};

const WAKES: usize = 201;
const IDLE: Duration = Duration::from_secs(3);

pub(super) async fn measure(binary: &Path) -> Result<()> {
    let columns =
        format!("Waiters | CreateTask sent to task received | CPU in {IDLE:?} idle | Memory");
    report::table(&format!("Waiting (median of {WAKES} wakes)"), &columns);
    for count in [1000 + WAKES, 10_000] {
        let mut bed = Bed::start(binary, &[]).await?;
        let goal = bed.open_goal().await?;
        let mut waiters = park(&mut bed, count).await?;

        let pid = bed.server.pid();
        let cpu = usage::process_cpu(pid)?;
        tokio::time::sleep(IDLE).await;
        let (cpu, memory) = (usage::process_cpu(pid)? - cpu, usage::memory(pid)?);

        let create = members(&task(json!({ "goalId": goal })));
        let mut times = Vec::new();
        // Whoever has waited longest is woken, so it is known which connection to read.
        for Worker { wire, .. } in &mut waiters[..WAKES] {
            let start = Instant::now();
            bed.admin.send(CreateTask, &create).await?;
            let briefing = tokio::time::timeout(IDLE, wire.receive::<Value>());
            let briefing = briefing.await.context("the longest waiter was not woken")??;
            times.push(start.elapsed());
            let created = bed.admin.receive::<Value>().await?;
            ensure!(briefing["task"]["id"] == created["id"], "a waiter got {briefing}");
        }
        row(format!("{count} | {} | {} | {memory}", time(median(times)), time(cpu)));
    }
    Ok(())
}

async fn park(bed: &mut Bed, count: usize) -> Result<Vec<Worker>> {
    let token = bed.agent(&[]).await?;
    let mut waiters = Vec::new();
    for _ in 0..count {
        // Starting each session takes a commit, which keeps the claims in order.
        let mut worker = bed.worker(Door::Http, &token).await?;
        let claim = json!({ "sessionId": worker.session, "waitSeconds": 50 });
        worker.wire.send(ClaimNextTask, &members(&claim)).await?;
        waiters.push(worker);
    }
    bed.reconnect().await?;
    Ok(waiters)
}
