//! A retry gets the first answer, and does nothing.

use crate::support::*;

fn results_and_refusals_replay_after_a_restart(w: &World) {
    let (worker, rival) = (w.worker(), w.worker());
    let held = worker.claim(&w.task());
    let pending = w.task_with(j!("dependencyTaskIds": [held.task]));
    let special = w.task_with(j!("requiredCapabilities": ["gpu"]));
    let asked = held.ask();
    let claim = |task: &Value| j!("taskId": task, "sessionId": rival.session);
    // Between them, these have every kind of details that a rule gives.
    let calls: [(&Caller, Operation, Value, &str); 12] = [
        (&w.admin, CreateGoal, j!(), "OK"),
        (&w.admin, ResumeTask, j!("taskId": "task-9"), "NOT_FOUND"),
        (&w.admin, StartSession, j!(), "INVALID_INPUT"),
        (&rival, ClaimTask, claim(&held.task), "CONFLICT"),
        (&rival, ClaimTask, claim(&pending), "DEPENDENCY_UNSATISFIED"),
        (&rival, ClaimTask, claim(&special), "CAPABILITY_MISMATCH"),
        (&held, DeferTask, j!("dependencyTaskIds": [pending]), "INVALID_INPUT"),
        (&held, RenewLease, j!("expectedLeaseRevision": 5), "REVISION_MISMATCH"),
        (&w.admin, RecordPermissionDecision, verdict(&asked, "DENY"), "OK"),
        (&w.admin, RecordPermissionDecision, verdict(&asked, "ALLOW"), "CONFLICT"),
        (&held, FailTask, j!(), "OK"),
        (&held, FailTask, j!(), "INVALID_STATE_TRANSITION"),
    ];
    let send_all = |correlation: &str| {
        let send =
            |(id, (caller, command, body, code)): (usize, &(&Caller, Operation, Value, &str))| {
                let ids = j!("commandId": id.to_string(), "correlationId": correlation);
                let answer = caller.call(*command, merged(body, ids.clone()));
                assert_eq!(answer.code(), *code, "{command}");
                has(&answer.0, merged(&ids, j!("replayed": correlation == "retry")));
                answer.outcome().clone()
            };
        calls.iter().enumerate().map(send).collect::<Vec<_>>()
    };
    let first = send_all("first");
    w.control(ResolveTask, &held.task, j!()).ok();
    let sequence = w.sequence();
    assert_eq!(send_all("retry"), first);
    w.restart();
    assert_eq!(send_all("retry"), first);
    assert_eq!(w.sequence(), sequence);
}

fn the_fingerprint_covers_the_operation_the_actor_and_the_input(w: &World) {
    let (task, human) = (w.task(), w.human());
    let body = j!("commandId": "key", "taskId": task);
    w.admin.call(ResumeTask, body.clone()).refused("INVALID_STATE_TRANSITION");
    for (caller, command, change) in [
        (&w.admin, RetryTask, j!()),
        (&human, ResumeTask, j!()),
        (&w.admin, ResumeTask, j!("note": "Other")),
        (&w.admin, ResumeTask, j!("expectedTaskRevision": 1)),
    ] {
        let answer = caller.call(command, merged(&body, change));
        has(&answer.0, j!("replayed": false, "error": { "code": "IDEMPOTENCY_CONFLICT" }));
    }
    assert!(w.admin.call(ResumeTask, body).is_replay());

    let held = w.worker().claim(&task);
    held.ok(RenewLease, j!("commandId": "fenced"));
    held.call(RenewLease, j!("commandId": "fenced", "fencingToken": 2))
        .refused("IDEMPOTENCY_CONFLICT");
}

fn defaults_tracing_and_wait_seconds_are_outside_the_fingerprint(w: &World) {
    let worker = w.worker();
    let same = |caller: &Caller, command: Operation, body: Value, spelt_out: Value| {
        let body = merged(&body, j!("commandId": command.name()));
        let first = caller.ok(command, body.clone());
        let traced = merged(&spelt_out, j!("correlationId": "other", "causationId": "cause"));
        has(&caller.call(command, merged(&body, traced)).0, j!("replayed": true, "result": first));
    };
    let defaults = j!("priority": 2, "dependencyTaskIds": [], "key": null, "reopenGoal": false,
        "workspaceId": "default", "actor": { "type": "human", "id": "admin" });
    same(&w.admin, CreateTask, j!("goalId": w.goal), defaults);
    same(&worker, StartSession, j!(), j!("agentId": worker.agent, "leaseSeconds": 3600));
    same(&worker, ClaimNextTask, j!("sessionId": worker.session), j!("waitSeconds": 9));
    let held = worker.holding(&worker.next());
    same(&held, RecordCheckpoint, j!(), j!("kind": "progress", "evidence": []));
    same(&held, BlockTask, j!(), j!("summary": "A reason"));
    same(&worker.claim(&w.task()), FailTask, j!(), j!("summary": "A reason"));
}

fn without_a_command_id_there_is_no_receipt(w: &World) {
    for id in ["task-1", "task-2"] {
        has(&w.create(j!()).0, j!("commandId": null, "replayed": false, "result": { "id": id }));
    }
    has(&w.admin.call(GetWorkspace, j!()).0, j!("protocolVersion": "0.1", "replayed": null));
}

fn answers_for_the_time_being_leave_no_receipt(w: &World) {
    let worker = w.worker();
    let fresh = |answer: Answer, code: &str| {
        assert_eq!((answer.code(), answer.is_replay()), (code, false), "{}", answer.0);
        answer
    };
    // Refusals before dispatch.
    fresh(w.create(j!("commandId": "a", "title": "")), "INVALID_INPUT");
    fresh(worker.call(RegisterAgent, j!("commandId": "a")), "ACTOR_NOT_AUTHORIZED");
    fresh(w.admin.call(CreateGoal, j!("commandId": "a")), "OK");

    let claim = || fresh(worker.send(ClaimNextTask, j!("commandId": "b")), "OK").ok();
    assert!(claim().get("remaining").is_some());
    w.task();
    let held = worker.holding(&claim());

    let asked = held.ask();
    let check =
        || held.call(AwaitPermission, j!("commandId": "c", "requestId": asked["request"]["id"]));
    fresh(check(), "HUMAN_DECISION_REQUIRED");
    w.decide(&asked, "ALLOW", j!()).ok();
    fresh(check(), "OK");
    held.ok(ReleaseLease, j!());
    fresh(check(), "LEASE_NOT_ACTIVE");
    fresh(check(), "LEASE_NOT_ACTIVE");
}

fn old_receipts_are_pruned_in_small_steps(w: &World) {
    const OLD: usize = 2500;
    let refused =
        |id: usize| w.admin.start(ResumeTask, j!("taskId": "none", "commandId": id.to_string()));
    let sent: Vec<_> = (0..OLD).map(refused).collect();
    sent.into_iter().for_each(|it| drop(it.answer().refused("NOT_FOUND")));
    w.pass(2 * DAY);
    refused(OLD).answer();
    w.restart();
    w.store().take_usage();

    w.pass(29 * DAY);
    let mut steps = Vec::new();
    let all_gone = || {
        steps.extend(w.store().take_usage().deletions);
        (steps.iter().sum::<usize>() >= OLD).then_some(())
    };
    mindrail_testkit::wait_until("the old receipts are gone", all_gone).unwrap();
    assert_eq!(steps.iter().sum::<usize>(), OLD);
    assert!(steps.iter().all(|step| *step < OLD / 2), "{steps:?}");
    assert!(refused(OLD).answer().is_replay());
    assert!(!refused(0).answer().is_replay());
}

on_both_stores!(
    results_and_refusals_replay_after_a_restart,
    the_fingerprint_covers_the_operation_the_actor_and_the_input,
    defaults_tracing_and_wait_seconds_are_outside_the_fingerprint,
    without_a_command_id_there_is_no_receipt,
    answers_for_the_time_being_leave_no_receipt,
    old_receipts_are_pruned_in_small_steps,
);
