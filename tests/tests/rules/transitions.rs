//! Every command against every status of a task.

use crate::support::*;

/// A running task is `held` while it has an effective lease, and `loose` without one.
const STATES: [&str; 8] =
    ["pending", "ready", "held", "loose", "blocked", "succeeded", "failed", "cancelled"];

const NO: &str = "INVALID_STATE_TRANSITION";
const UNMET: &str = "DEPENDENCY_UNSATISFIED";
const GONE: &str = "LEASE_NOT_ACTIVE";
const HELD: &str = "CONFLICT";

/// For each of [`STATES`], the status that the command leads to, or its refusal.
#[rustfmt::skip]
const TABLE: [(Operation, [&str; 8]); 16] = [
    (ClaimTask,         [UNMET, "running", HELD, "running", NO, NO, NO, NO]),
    (CompleteTask,      [NO, NO, "succeeded", GONE, NO, NO, NO, NO]),
    (FailTask,          [NO, NO, "failed", GONE, NO, NO, NO, NO]),
    (BlockTask,         [NO, NO, "blocked", GONE, NO, NO, NO, NO]),
    (DeferTask,         [NO, NO, "pending", GONE, NO, NO, NO, NO]),
    (ReleaseLease,      [NO, NO, "running", GONE, NO, NO, NO, NO]),
    (RenewLease,        [NO, NO, "running", GONE, NO, NO, NO, NO]),
    (RecordCheckpoint,  [NO, NO, "running", GONE, NO, NO, NO, NO]),
    (RequestPermission, [NO, NO, "running", GONE, NO, NO, NO, NO]),
    (RevokeLease,       [GONE, GONE, "running", GONE, GONE, GONE, GONE, GONE]),
    (ResumeTask,        [NO, NO, NO, NO, "ready", NO, NO, NO]),
    (RetryTask,         [NO, NO, NO, NO, NO, NO, "ready", NO]),
    (ReviseTask,        ["pending", "pending", HELD, "pending", "blocked", NO, "failed", NO]),
    (CancelTask,        ["cancelled", "cancelled", "cancelled", "cancelled", "cancelled", NO, NO, NO]),
    (CancelGoal,        ["cancelled", "cancelled", "cancelled", "cancelled", "cancelled", "succeeded", "failed", "cancelled"]),
    (ResolveTask,       ["succeeded", "succeeded", "succeeded", "succeeded", "succeeded", NO, "succeeded", "succeeded"]),
];

/// A task in one state, the last hold that anyone had on it, and an open task beside it.
struct Case {
    w: World,
    held: Held,
    other: Value,
}

impl Case {
    fn new(w: &World, worker: &Worker, state: &str) -> Self {
        let w = w.with_new_goal();
        let (other, held) = (w.task(), worker.claim(&w.task()));
        let _ = match state {
            "pending" => held.ok(DeferTask, j!("dependencyTaskIds": [w.task()])),
            "ready" | "blocked" => held.ok(BlockTask, j!()),
            "loose" => held.ok(ReleaseLease, j!()),
            "succeeded" => held.ok(CompleteTask, j!()),
            "failed" => held.ok(FailTask, j!()),
            "cancelled" => w.control(CancelTask, &held.task, j!()).ok(),
            _ => Value::Null,
        };
        if state == "ready" {
            w.control(ResumeTask, &held.task, j!()).ok();
        }
        let status = if matches!(state, "held" | "loose") { "running" } else { state };
        assert_eq!(w.status(&held.task), status);
        Self { w, held, other }
    }

    fn send(&self, command: Operation, rival: &Worker) -> Answer {
        let Self { w, held, other } = self;
        match command {
            ClaimTask => rival.try_claim(&held.task),
            CancelGoal => w.admin.call(CancelGoal, j!("goalId": w.goal)),
            ReviseTask => w.control(command, &held.task, j!("addDependencyTaskIds": [other])),
            _ if FENCED.contains(&command) => held.any(command, other, &Value::Null),
            _ => w.control(command, &held.task, j!()),
        }
    }
}

fn each_command_does_what_the_table_says(w: &World) {
    let (worker, rival) = (w.worker(), w.worker());
    for (column, state) in STATES.into_iter().enumerate() {
        let mut case = Case::new(w, &worker, state);
        for (command, row) in TABLE {
            let (before, sequence) = (w.view(&case.held.task), w.sequence());
            let answer = case.send(command, &rival);
            let after = w.view(&case.held.task);
            if answer.code() != "OK" {
                assert_eq!(answer.code(), row[column], "{command} when {state}");
                assert_eq!((after, w.sequence()), (before, sequence), "{command} when {state}");
                continue;
            }
            let (was, is) = (&before["task"], &after["task"]);
            assert_eq!(is["status"], row[column], "{command} when {state}");
            let rise = u64::from(was["status"] != is["status"] || command == ReviseTask);
            assert_eq!(is["revision"], was["revision"].as_u64().unwrap() + rise, "{command}");
            let keeps =
                matches!(command, ClaimTask | RenewLease | RecordCheckpoint | RequestPermission);
            assert_eq!(after.get("lease").is_some(), keeps, "{command} when {state}");
            case = Case::new(w, &worker, state);
        }
    }
}

fn nothing_changes_under_a_goal_that_has_ended(w: &World) {
    let worker = w.worker();
    for state in STATES {
        let case = Case::new(w, &worker, state);
        case.send(CancelGoal, &worker).ok();
        let sequence = w.sequence();
        for (command, _) in TABLE {
            let code = if command == RevokeLease { GONE } else { NO };
            assert_eq!(case.send(command, &worker).code(), code, "{command} when {state}");
        }
        assert_eq!(w.sequence(), sequence);
    }
}

fn a_new_task_has_the_documented_fields(w: &World) {
    let words = " \"Quoted\"\r\n\t\u{202e}é\u{301}🚂\\ ";
    let task = w.create(j!("objective": words)).ok();
    let expected = j!("id": "task-1", "workspaceId": "default", "goalId": "goal-1", "title": "Task",
        "objective": words, "acceptanceCriteria": ["Done"], "requiredCapabilities": [],
        "dependencyTaskIds": [], "priority": 2, "createdBy": { "type": "human", "id": "admin" },
        "status": "ready", "createdAt": w.now(), "updatedAt": w.now(), "revision": 1);
    assert_eq!(task, expected);
    w.restart();
    assert_eq!(w.get(&task["id"]), expected);
}

fn letting_go_writes_a_checkpoint_and_releases_the_lease(w: &World) {
    let (worker, reason) = (w.worker(), j!("code": "tests.red", "summary": "Two fail"));
    let evidence = json!([{ "uri": "target/log.txt", "sizeBytes": 3 }]);
    for (command, fields, kind, summary, why) in [
        (CompleteTask, j!("summary": "Built"), "result", "Built", Value::Null),
        (FailTask, j!("reason": reason), "result", "Two fail", reason.clone()),
        (BlockTask, j!("reason": reason, "summary": "Stuck"), "blocked", "Stuck", reason.clone()),
        (DeferTask, j!("dependencyTaskIds": [w.task()]), "handoff", "A summary", Value::Null),
    ] {
        let held = worker.claim(&w.task());
        w.pass(SECOND);
        let result = held.ok(command, merged(&j!("evidence": evidence), fields));
        has(&result["task"], j!("statusReason": why, "revision": 3, "updatedAt": w.now()));
        has(&result["lease"], j!("status": "released", "revision": 2, "updatedAt": w.now()));
        has(&result["checkpoint"], j!("kind": kind, "summary": summary, "evidence": evidence));
        has(&result["checkpoint"], fence_of(&result["lease"]));
        has(
            &w.view(&held.task),
            j!("task": result["task"], "latestCheckpoint": result["checkpoint"]),
        );
        assert_eq!(w.get(&held.lease), result["lease"]);
    }
}

fn a_task_comes_back_as_its_dependencies_stand(w: &World) {
    let (worker, met, unmet) = (w.worker(), w.task(), w.task());
    worker.finish(&met);
    for (stop, restart) in [(BlockTask, ResumeTask), (FailTask, RetryTask)] {
        for (dependency, status) in [(&met, "ready"), (&unmet, "pending")] {
            let task = w.task();
            worker.claim(&task).ok(stop, j!());
            w.control(ReviseTask, &task, j!("addDependencyTaskIds": [dependency])).ok();
            let back = w.control(restart, &task, j!("note": "Mind the gap")).ok();
            has(&back, j!("status": status, "statusReason": null, "note": "Mind the gap"));
        }
    }
    let deferred = worker.claim(&w.task()).ok(DeferTask, j!("dependencyTaskIds": [met]));
    has(&deferred["task"], j!("status": "ready", "dependencyTaskIds": [met]));

    let loose = worker.claim(&w.task());
    loose.ok(ReleaseLease, j!());
    let revised = w.control(ReviseTask, &loose.task, j!("addDependencyTaskIds": [met])).ok();
    assert_eq!(revised["status"], "running");
}

fn every_expected_revision_is_checked_when_given(w: &World) {
    let worker = w.worker();
    let check = |caller: &Caller, command, field: &str, id: &Value| {
        let actual = w.get(id)["revision"].as_u64().unwrap();
        let error = caller.call(command, j!(field: actual + 1)).refused("REVISION_MISMATCH");
        has(
            &error,
            j!("retryable": false, "details": { "expected": actual + 1, "actual": actual }),
        );
        caller.ok(command, j!(field: actual));
    };
    for command in [CompleteTask, FailTask, BlockTask] {
        let held = worker.claim(&w.task());
        check(&held, command, "expectedTaskRevision", &held.task);
        w.task_with(j!("reopenGoal": true));
    }
    let (failed, blocked, fresh) = (json!("task-3"), json!("task-5"), w.task());
    let about = |task: &Value| w.admin.with(j!("taskId": task));
    check(&about(&failed), RetryTask, "expectedTaskRevision", &failed);
    check(&about(&blocked), ResumeTask, "expectedTaskRevision", &blocked);
    check(&about(&fresh), ReviseTask, "expectedTaskRevision", &fresh);
    check(&about(&failed), CancelTask, "expectedTaskRevision", &failed);

    let through = worker.with(j!("sessionId": worker.session));
    check(&through.with(j!("taskId": fresh)), ClaimTask, "expectedTaskRevision", &fresh);
    let held = worker.claim(&fresh);
    check(&held, RenewLease, "expectedLeaseRevision", &held.lease);
    check(&held, ReleaseLease, "expectedLeaseRevision", &held.lease);
    check(&through, HeartbeatSession, "expectedSessionRevision", &worker.session);
    check(&through, EndSession, "expectedSessionRevision", &worker.session);
    check(&w.admin.with(j!("goalId": w.goal)), CancelGoal, "expectedGoalRevision", &w.goal);
}

on_both_stores!(
    each_command_does_what_the_table_says,
    nothing_changes_under_a_goal_that_has_ended,
    a_new_task_has_the_documented_fields,
    letting_go_writes_a_checkpoint_and_releases_the_lease,
    a_task_comes_back_as_its_dependencies_stand,
    every_expected_revision_is_checked_when_given,
);
