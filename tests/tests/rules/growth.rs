//! A goal's size does not slow its tasks, up to the size that it may have.

use crate::support::*;

const MOST_OPEN: usize = 100_000;

/// Adds tasks that the worker of these tests cannot take, with several sets of needs.
fn fill(w: &World, keys: std::ops::Range<usize>) {
    let task =
        |key: usize| keyed(key, j!("requiredCapabilities": ["rust", format!("rare-{}", key % 50)]));
    for first in keys.clone().step_by(10_000) {
        w.import((first..keys.end.min(first + 10_000)).map(task)).ok();
    }
}

/// Store calls and keys read, from a cold start, for each operation that must stay cheap.
fn costs(w: &World, worker: &Worker) -> Vec<(Operation, usize, usize)> {
    let mut costs = Vec::new();
    let mut measure = |caller: &Caller, operation, input| {
        w.restart();
        w.settle();
        w.store().take_usage();
        let result = caller.ok(operation, input);
        let usage = w.store().take_usage();
        costs.push((operation, usage.calls, usage.keys_read));
        result
    };
    let task = w.task_with(j!("requiredCapabilities": ["rust"], "priority": 4));
    let session = j!("sessionId": worker.session);
    has(&measure(worker, ListClaimableTasks, session.clone()), j!("items": [{ "id": task }]));
    let claimed = measure(worker, ClaimNextTask, session.clone());
    assert_eq!(claimed["task"]["id"], task);
    measure(&worker.holding(&claimed), CompleteTask, j!());
    has(&measure(worker, ClaimNextTask, session), j!("task": null));
    measure(worker, GetWorkspaceSummary, j!("goalId": w.goal));
    measure(worker, ListAuditEvents, j!("afterSequence": w.sequence() - 10));

    let mut page = j!("goalId": w.goal, "limit": 100);
    while let Some(cursor) = worker.ok(ListGoalTasks, page.clone()).get("nextCursor") {
        page["cursor"] = cursor.clone();
    }
    measure(worker, ListGoalTasks, page);
    costs
}

fn the_stores_work_does_not_grow_with_the_goal(w: &World) {
    let worker = w.worker_with(&["rust", "go"]);
    fill(w, 0..250);
    let small = costs(w, &worker);
    fill(w, 250..5049);
    for ((operation, calls, keys), (_, calls_then, keys_then)) in
        costs(w, &worker).into_iter().zip(small)
    {
        // A page asks once for each status that the goal has, and a start-up sweep may run late.
        assert!(calls <= calls_then + 4, "{operation}: {calls_then} calls, then {calls}");
        assert!(
            keys <= keys_then + keys_then / 2 + 8,
            "{operation}: {keys_then} keys, then {keys}"
        );
    }
}

/// The rule is the same on every store, and filling a goal takes a while.
#[test]
fn a_goal_holds_at_most_a_hundred_thousand_unfinished_tasks() {
    let w = World::on(ScratchStore::sqlite());
    let (worker, failed) = (w.worker(), w.task());
    worker.claim(&failed).ok(FailTask, j!());
    for first in (0..MOST_OPEN - 1).step_by(10_000) {
        w.import((first..(MOST_OPEN - 1).min(first + 10_000)).map(|key| keyed(key, j!()))).ok();
    }
    says(&w.import([keyed("a", j!()), keyed("b", j!())]).refused("INVALID_INPUT"), "100000");
    let last = w.task();
    w.create(j!()).refused("INVALID_INPUT");
    w.control(RetryTask, &failed, j!()).refused("INVALID_INPUT");
    w.create(j!("key": "0")).ok();
    w.with_new_goal().task();
    worker.finish(&last);
    w.control(RetryTask, &failed, j!()).ok();
}

/// Otherwise turning a chain around, link by link, would take time by the square of its length.
fn a_task_that_nothing_needs_any_longer_gains_a_dependency_without_a_search(w: &World) {
    let link = |key: usize| keyed(key, j!("dependencyKeys": [(key - 1).to_string()]));
    let chain = w.import([keyed(0, j!())].into_iter().chain((1..300).map(link))).ok();
    let task = w.task();
    let dependent = w.task_with(j!("dependencyTaskIds": [task]));
    w.control(ReviseTask, &dependent, j!("removeDependencyTaskIds": [task])).ok();
    w.restart();
    w.settle();
    w.store().take_usage();
    w.control(ReviseTask, &task, j!("addDependencyTaskIds": [chain["tasks"][299]["id"]])).ok();
    let keys = w.store().take_usage().keys_read;
    assert!(keys < 30, "it read {keys} keys");
}

on_both_stores!(
    the_stores_work_does_not_grow_with_the_goal,
    a_task_that_nothing_needs_any_longer_gains_a_dependency_without_a_search
);
