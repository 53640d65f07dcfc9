//! How goals end, and come back.

use crate::support::*;

fn close(w: &World, outcome: &str) -> Answer {
    w.admin.call(CloseGoal, j!("goalId": w.goal, "outcome": outcome))
}

fn a_key_that_is_taken_returns_its_goal_unchanged(w: &World) {
    let first = w.admin.ok(CreateGoal, j!("key": "release"));
    has(&first, j!("id": "goal-2", "status": "active", "revision": 1, "statusReason": null));
    let sequence = w.sequence();
    assert_eq!(w.admin.ok(CreateGoal, j!("key": "release", "title": "Other")), first);
    assert_eq!(w.sequence(), sequence);
    for key in ["releas", "release-2", "Release"] {
        assert_ne!(w.admin.ok(CreateGoal, j!("key": key))["id"], first["id"]);
    }
}

fn a_goal_succeeds_by_itself_only_when_all_its_tasks_have(w: &World) {
    let (worker, [failed, cancelled, done]) = (w.worker(), [w.task(), w.task(), w.task()]);
    worker.claim(&failed).ok(FailTask, j!());
    w.control(CancelTask, &cancelled, j!()).ok();
    worker.finish(&done);
    w.control(RetryTask, &failed, j!()).ok();
    worker.finish(&failed);
    has(&w.get(&w.goal), j!("status": "active", "revision": 1));
    has(&w.control(ResolveTask, &cancelled, j!()).ok(), j!("statusReason": null, "note": "A note"));
    has(&w.get(&w.goal), j!("status": "succeeded", "revision": 2));
}

fn a_goal_that_succeeded_by_itself_reopens_on_request(w: &World) {
    let worker = w.worker();
    worker.finish(&w.task_with(j!("key": "old")));
    says(&w.create(j!()).refused("INVALID_STATE_TRANSITION"), "reopenGoal");
    says(&w.import([keyed("new", j!())]).refused("INVALID_STATE_TRANSITION"), "reopenGoal");

    // Without a new task there is nothing to reopen it for.
    let reopening = w.admin.with(j!("goalId": w.goal, "reopenGoal": true));
    reopening.ok(CreateTask, j!("key": "old"));
    reopening.ok(CreateTasks, j!("tasks": [keyed("old", j!())]));
    let bad = [keyed("new", j!("dependencyKeys": ["new"]))];
    reopening.call(CreateTasks, j!("tasks": bad)).refused("INVALID_INPUT");
    has(&w.get(&w.goal), j!("status": "succeeded", "revision": 2));

    worker.finish(&reopening.ok(CreateTask, j!())["id"]);
    has(&w.get(&w.goal), j!("status": "succeeded", "revision": 4));
    reopening.ok(CreateTasks, j!("tasks": [keyed("a", j!()), keyed("b", j!())]));
    has(&w.get(&w.goal), j!("status": "active", "revision": 5));
}

fn a_goal_that_a_controller_ended_stays_ended(w: &World) {
    for status in ["succeeded", "failed", "cancelled"] {
        let w = w.with_new_goal();
        let cancel = || w.admin.call(CancelGoal, j!("goalId": w.goal));
        let ended = if status == "cancelled" { cancel() } else { close(&w, status) }.ok();
        has(&ended["goal"], j!("status": status, "statusReason": { "code": "some.reason" }));
        let reopening = w.create(j!("reopenGoal": true));
        for answer in [reopening, cancel(), close(&w, "failed"), close(&w, "succeeded")] {
            has(&answer.refused("INVALID_STATE_TRANSITION"), j!("details": { "status": status }));
        }
        assert_eq!(w.admin.all(ListGoals, j!("status": status)), [ended["goal"].clone()]);
    }
    assert_eq!(each(&w.admin.all(ListGoals, j!("status": "active")), "id"), ["goal-1"]);
}

fn closing_as_succeeded_needs_every_task_to_be_finished(w: &World) {
    let (worker, [failed, blocked, done]) = (w.worker(), [w.task(), w.task(), w.task()]);
    worker.claim(&failed).ok(FailTask, j!());
    worker.claim(&blocked).ok(BlockTask, j!());
    worker.finish(&done);
    close(w, "succeeded").refused("INVALID_STATE_TRANSITION");
    w.control(CancelTask, &blocked, j!()).ok();
    has(&close(w, "succeeded").ok(), j!("tasks": [], "leases": [], "cancelledTaskCount": 0));
    assert_eq!(w.status(&failed), "failed");
}

fn closing_as_failed_cancels_the_open_tasks_of_that_goal_alone(w: &World) {
    let (worker, elsewhere) = (w.worker(), w.with_new_goal().task());
    let (held, done) = (worker.claim(&w.task()), w.task());
    let pending = w.task_with(j!("dependencyTaskIds": [held.task]));
    worker.finish(&done);
    held.ask();
    let cancelled =
        |id: &Value| j!("id": id, "status": "cancelled", "statusReason": { "code": "some.reason" });
    has(
        &close(w, "failed").ok(),
        j!("cancelledTaskCount": 2,
        "tasks": [cancelled(&held.task), cancelled(&pending)],
        "leases": [{ "id": held.lease, "status": "revoked" }]),
    );
    assert_eq!(worker.claimable(), [elsewhere]);
    has(
        &w.admin.ok(GetWorkspaceSummary, j!("goalId": w.goal)),
        j!("effectiveLeases": 0,
        "pendingRequests": 0, "tasks": { "cancelled": 2, "succeeded": 1, "ready": 0 }),
    );
}

fn a_large_cancellation_counts_all_and_lists_what_fits(w: &World) {
    w.import((0..300).map(|key| keyed(key, j!()))).ok();
    let held = w.worker().claim(&json!("task-300"));
    let answer = w.admin.call(CancelGoal, j!("goalId": w.goal));
    assert!(answer.0.to_string().len() <= PAGE_BYTES);
    has(answer.outcome(), j!("cancelledTaskCount": 300, "leases": [{ "id": held.lease }]));
    assert!((50..300).contains(&list(&answer.outcome()["tasks"]).len()));
    has(&w.summary(), j!("tasks": { "cancelled": 300 }));
}

on_both_stores!(
    a_key_that_is_taken_returns_its_goal_unchanged,
    a_goal_succeeds_by_itself_only_when_all_its_tasks_have,
    a_goal_that_succeeded_by_itself_reopens_on_request,
    a_goal_that_a_controller_ended_stays_ended,
    closing_as_succeeded_needs_every_task_to_be_finished,
    closing_as_failed_cancels_the_open_tasks_of_that_goal_alone,
    a_large_cancellation_counts_all_and_lists_what_fits,
);
