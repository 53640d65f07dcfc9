//! The same work on a store of 10,000 tasks and on a far larger one.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use mindrail_protocol::Operation;
use serde_json::json;

use super::{
    bed::Bed,
    cycles,
    report::{self, growth, median, row, time},
    tour::Tour,
    usage,
    wire::Door,
};

const SMALL: usize = 10_000;
/// Both stores spread their tasks over this many goals, so that they list the same number.
const GOALS: usize = 20;
const TOURS: usize = 101;
const RUNS: usize = 11;

const COMMANDS: &[&str] = &[
    "status",
    "inbox",
    "goal list",
    "goal show goal-1",
    "task show task-5",
    "agent list",
    "token list",
    "policy show",
];

pub(super) async fn compare(binary: &Path, large: usize, length: Duration) -> Result<()> {
    let idle = usage::memory(Bed::start(binary, &[]).await?.server.pid())?;
    let sizes = [SMALL, large];
    let large_bed = filled(binary, large).await?;
    let mut beds = [filled(binary, SMALL).await?, large_bed];
    beds[1].reconnect().await?;
    let columns = format!("{SMALL} tasks | {large} tasks | Ratio");

    let http = tours(&mut beds, sizes, Door::Http).await?;
    let mcp = tours(&mut beds, sizes, Door::McpHandshake).await?;
    let both = format!("Operation | HTTP, {columns} | MCP, {columns}");
    report::table(&format!("Every operation (median of {TOURS} tours)"), &both);
    for operation in Operation::ALL {
        let cells = |tours: &[Tour]| match tours
            .iter()
            .map(|it| &it.times[operation])
            .collect::<Vec<_>>()[..]
        {
            [small, large] if !small.is_empty() => {
                growth(median(small.clone()), median(large.clone()))
            }
            _ => " |  | ".to_owned(),
        };
        row(format!("{operation} | {} | {}", cells(&http), cells(&mcp)));
    }

    report::table(&format!("The command line (median of {RUNS})"), &format!("Command | {columns}"));
    for words in COMMANDS {
        row(format!(
            "`{words}` | {}",
            growth(command(&beds[0], words)?, command(&beds[1], words)?)
        ));
    }

    report::table("The server", &format!("Measure | Empty | {SMALL} tasks | {large} tasks"));
    let (mut rates, mut memories, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for bed in &mut beds {
        bed.reconnect().await?;
        rates.push(format!("{:.0}", cycles::drive(bed, Door::Http, 64, length).await?.per_second));
        memories.push(usage::memory(bed.server.pid())?);
        starts.push(time(restart(bed).await?));
    }
    row(format!("cycles/s, 64 clients | | {}", rates.join(" | ")));
    row(format!("memory, after all of the above | {idle} | {}", memories.join(" | ")));
    row(format!("start to first answer, after SIGKILL | | {}", starts.join(" | ")));
    Ok(())
}

async fn filled(binary: &Path, tasks: usize) -> Result<Bed> {
    let mut bed = Bed::start(binary, &[]).await?;
    for _ in 0..GOALS {
        let goal = bed.open_goal().await?;
        bed.fill(&goal, tasks / GOALS, |n| json!({ "priority": n % 5 })).await?;
    }
    Ok(bed)
}

/// The stores take turns, so that the machine's moods fall on both alike.
async fn tours(beds: &mut [Bed], sizes: [usize; 2], door: Door) -> Result<Vec<Tour>> {
    let mut tours = Vec::new();
    for bed in beds {
        tours.push(Tour::new(bed, door).await?);
    }
    for _ in 0..TOURS {
        for (tour, size) in tours.iter_mut().zip(sizes) {
            tour.run(&format!("task-{}", fastrand::usize(1..size))).await?;
        }
    }
    Ok(tours)
}

fn command(bed: &Bed, words: &str) -> Result<Duration> {
    let once = |_| {
        let start = Instant::now();
        let output = bed.server.command().args(words.split(' ')).output()?;
        ensure!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed())
    };
    Ok(median((0..RUNS).map(once).collect::<Result<Vec<_>>>()?))
}

async fn restart(bed: &mut Bed) -> Result<Duration> {
    bed.server.kill()?;
    let start = Instant::now();
    bed.server.restart()?;
    bed.reconnect().await?;
    bed.admin.call(Operation::GetWorkspaceSummary, &json!({})).await?;
    Ok(start.elapsed())
}
