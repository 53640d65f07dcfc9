//! Plans of awkward shapes and sizes.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use mindrail_protocol::Operation::*;
use serde_json::{Value, json};

use super::{
    bed::{Bed, fence, joined, task, timed},
    report::{self, growth, median, row, time},
    wire::Door,
};

const SAMPLES: usize = 201;
const SIZES: [usize; 2] = [1000, 90_000];

type Fields = fn(usize) -> Value;

fn keys(numbers: impl IntoIterator<Item = usize>) -> Value {
    let keys: Vec<String> = numbers.into_iter().map(|n| format!("t{n}")).collect();
    json!({ "dependencyKeys": keys })
}

/// The capabilities that the bits of `n` select, out of 16.
fn skills(n: usize) -> Vec<String> {
    (0..16).filter(|bit| n >> bit & 1 == 1).map(|bit| format!("skill-{bit}")).collect()
}

/// What the tasks of a large goal need. The agent that claims has all 16 skills and no more.
const BACKLOGS: &[(&str, Fields)] = &[
    ("nothing", |_| json!({})),
    ("a capability that the caller lacks", |_| json!({ "requiredCapabilities": ["gpu"] })),
    ("each another that it lacks", |n| json!({ "requiredCapabilities": [format!("tool-{n}")] })),
    ("each another set that it has", |n| json!({ "requiredCapabilities": skills(n * 7 + 1) })),
];

const PLANS: &[(&str, usize, Fields)] = &[
    ("10,000 tasks, 30,000 edges", 10_000, |n| {
        keys((1..=3).filter_map(|it| n.checked_sub(it * it)))
    }),
    ("a chain of 10,000, pointing forwards", 10_000, |n| keys((n < 9999).then_some(n + 1))),
    ("one task that 9,999 need", 10_000, |n| keys((n > 0).then_some(0))),
    ("10 tasks that each need the same 1,000", 1010, |n| keys(0..if n < 1000 { 0 } else { 1000 })),
    (
        "300 tasks with the longest texts",
        300,
        |_| json!({ "objective": "x".repeat(8000), "acceptanceCriteria": vec!["y".repeat(1000); 32] }),
    ),
];

pub(super) async fn measure(binary: &Path) -> Result<()> {
    let columns = format!("Ready tasks need | Operation | {} | {} | Ratio", SIZES[0], SIZES[1]);
    report::table(&format!("Tasks in one goal (median of {SAMPLES})"), &columns);
    for (needs, fields) in BACKLOGS {
        let small = in_goal(binary, SIZES[0], *fields).await?;
        let large = in_goal(binary, SIZES[1], *fields).await?;
        let names = ["ClaimNextTask", "CompleteTask", "GetWorkspaceSummary", "a list's last page"];
        for (name, (small, large)) in names.iter().zip(small.into_iter().zip(large)) {
            row(format!("{needs} | {name} | {}", growth(small, large)));
        }
    }

    let columns = "Plan | CreateTasks | The same again | First claim | Its completion | CancelGoal";
    report::table("Whole plans", columns);
    for (name, count, fields) in PLANS {
        let times = whole_plan(binary, *count, *fields).await?;
        row(format!("{name} | {}", times.map(time).join(" | ")));
    }
    Ok(())
}

async fn in_goal(binary: &Path, size: usize, fields: Fields) -> Result<[Duration; 4]> {
    let mut bed = Bed::start(binary, &[]).await?;
    let goal = bed.open_goal().await?;
    bed.fill(&goal, size, fields).await?;
    let token = bed.agent(&skills(usize::MAX)).await?;
    let mut worker = bed.worker(Door::Http, &token).await?;

    let in_goal = json!({ "goalId": goal });
    let mut last_page = in_goal.clone();
    for _ in 0..size / 50 {
        let page = joined(last_page.clone(), json!({ "limit": 50 }));
        last_page["cursor"] = bed.admin.call(ListGoalTasks, &page).await?["nextCursor"].take();
    }
    ensure!(last_page["cursor"].is_string(), "the list ended early");

    let mut times: [Vec<Duration>; 4] = Default::default();
    for _ in 0..SAMPLES {
        times[2].push(timed(&mut bed.admin, GetWorkspaceSummary, &in_goal).await?.1);
        times[3].push(timed(&mut bed.admin, ListGoalTasks, &last_page).await?.1);
    }
    for _ in 0..SAMPLES {
        // The newest and least urgent task, so that a claim must get past all the others to it.
        bed.admin.call(CreateTask, &task(json!({ "goalId": goal, "priority": 4 }))).await?;
        let claim = json!({ "sessionId": worker.session });
        let (claimed, time) = timed(&mut worker.wire, ClaimNextTask, &claim).await?;
        times[0].push(time);
        let done = joined(fence(&claimed), json!({ "summary": "Done" }));
        times[1].push(timed(&mut worker.wire, CompleteTask, &done).await?.1);
    }
    Ok(times.map(median))
}

async fn whole_plan(binary: &Path, count: usize, fields: Fields) -> Result<[Duration; 5]> {
    let mut bed = Bed::start(binary, &[]).await?;
    let goal = bed.open_goal().await?;
    let (first, again) =
        (bed.fill(&goal, count, fields).await?, bed.fill(&goal, count, fields).await?);
    let token = bed.agent(&[]).await?;
    let mut worker = bed.worker(Door::Http, &token).await?;
    let claim = json!({ "sessionId": worker.session });
    let (claimed, claim) = timed(&mut worker.wire, ClaimNextTask, &claim).await?;
    let done = joined(fence(&claimed), json!({ "summary": "Done" }));
    let complete = timed(&mut worker.wire, CompleteTask, &done).await?.1;
    let cancel = json!({ "goalId": goal, "reason": { "code": "bench", "summary": "Measured" } });
    Ok([first, again, claim, complete, timed(&mut bed.admin, CancelGoal, &cancel).await?.1])
}
