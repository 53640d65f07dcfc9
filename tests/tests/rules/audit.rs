//! The audit trail.

use crate::support::*;

/// The types of the events that `act` causes.
fn caused<T>(w: &World, act: impl FnOnce() -> T) -> String {
    let sequence = w.sequence();
    act();
    let types = each(&w.events_after(sequence), "eventType");
    types.iter().map(text).collect::<Vec<_>>().join(" ")
}

fn every_change_emits_its_events(w: &World) {
    assert_eq!(each(&w.events_after(0), "eventType"), ["workspace.created", "goal.created"]);
    assert_eq!(caused(w, || w.worker()), "agent.registered token.registered session.started");
    let (worker, task) = (w.worker(), w.task());
    assert_eq!(caused(w, || w.task_with(j!("dependencyTaskIds": [task]))), "task.created");
    assert_eq!(caused(w, || worker.claim(&task)), "lease.granted task.claimed");
    let held = worker.claim(&task);
    assert_eq!(caused(w, || held.ok(RenewLease, j!())), "lease.renewed");
    assert_eq!(caused(w, || held.ask()), "permission.requested permission.escalated");
    assert_eq!(caused(w, || w.decide(&held.ask(), "DENY", j!()).ok()), "permission.denied");
    assert_eq!(
        caused(w, || held.ok(CompleteTask, j!())),
        "checkpoint.recorded lease.released task.completed task.ready"
    );
    worker.next();
    assert_eq!(caused(w, || w.pass(LEASE)), "lease.expired");
    assert_eq!(caused(w, || worker.next()), "lease.granted task.claimed");
    assert_eq!(
        caused(w, || w.admin.ok(DisableAgent, j!("agentId": worker.agent))),
        "agent.disabled session.ended lease.revoked token.revoked"
    );
    assert_eq!(
        caused(w, || w.control(ResolveTask, &json!("task-2"), j!()).ok()),
        "task.resolved goal.succeeded"
    );
    assert_eq!(caused(w, || w.task_with(j!("reopenGoal": true))), "goal.reopened task.created");
    assert_eq!(caused(w, || w.admin.ok(SetPolicy, j!("defaultOutcome": "DENY"))), "policy.set");
    assert_eq!(caused(w, || w.pass(DAY)), "session.expired");
    let sequences: Vec<u64> = (1..=w.sequence()).collect();
    assert_eq!(each(&w.events_after(0), "sequence"), sequences);
}

fn an_event_says_who_did_what_and_why(w: &World) {
    let (worker, task) = (w.worker(), w.task());
    let last = || w.events_after(w.sequence() - 1).remove(0);
    w.pass(SECOND);
    worker
        .send(
            ClaimNextTask,
            j!("commandId": "cmd", "correlationId": "trace", "causationId": "cause"),
        )
        .ok();
    has(
        &last(),
        j!("eventType": "task.claimed", "workspaceId": "default", "createdAt": w.now(),
        "actor": { "type": "agent", "id": worker.agent }, "subject": { "type": "task", "id": task },
        "taskId": task, "correlationId": "trace", "causationId": "cause",
        "transition": { "from": "ready", "to": "running" }),
    );
    w.admin.ok(CreateGoal, j!("commandId": "goal"));
    has(
        &last(),
        j!("correlationId": "goal", "causationId": null, "taskId": null, "transition": null),
    );

    let sequence = w.sequence();
    worker.again();
    worker.holding(&worker.next()).ok(BlockTask, j!());
    let minted = each(&w.events_after(sequence), "correlationId");
    assert!(minted[0] != minted[1] && minted[1] == minted[3], "{minted:?}");
}

fn a_lapse_is_not_blamed_on_whoever_came_next(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    let (sequence, hold) = (w.sequence(), w.gather());
    let next = worker.start(CreateGoal, j!("correlationId": "innocent"));
    w.pass(LEASE);
    drop(hold);
    next.answer().ok();
    let events = w.events_after(sequence);
    has(
        &events[0],
        j!("eventType": "lease.expired", "actor": { "type": "system" }, "taskId": held.task),
    );
    assert_eq!(each(&events, "correlationId").iter().position(|it| it == "innocent"), Some(1));
}

fn reading_resumes_at_any_sequence_for_all_or_one_task(w: &World) {
    let (worker, tasks) = (w.worker(), [w.task(), w.task()]);
    for task in [&tasks[0], &tasks[1], &tasks[0]] {
        let held = worker.claim(task);
        held.ask();
        held.ok(BlockTask, j!());
        w.control(ResumeTask, task, j!()).ok();
    }
    let all = w.events_after(0);
    for after in 0..all.len() + 2 {
        let rest = all.get(after..).unwrap_or_default();
        let from = j!("afterSequence": after, "limit": 1 + after % 5);
        assert_eq!(w.admin.all(ListAuditEvents, from.clone()), rest);
        let own: Vec<_> = rest.iter().filter(|it| it["taskId"] == tasks[0]).cloned().collect();
        assert_eq!(w.admin.all(ListAuditEvents, merged(&from, j!("taskId": tasks[0]))), own);
    }
}

fn a_reader_waits_for_the_next_event_that_it_asked_for(w: &World) {
    let (task, human) = (w.task(), w.human());
    let follow = |fields: Value| {
        let input = merged(&j!("afterSequence": w.sequence(), "waitSeconds": 30), fields);
        w.parked(|| human.start(ListAuditEvents, input))
    };
    let (any, mut one) = (follow(j!()), follow(j!("taskId": task)));
    let other = w.task();
    has(&any.answer().ok(), j!("items": [{ "taskId": other }]));
    w.still_waits(&mut one);
    w.control(CancelTask, &task, j!()).ok();
    has(&one.answer().ok(), j!("items": [{ "eventType": "task.cancelled" }]));

    let in_vain = follow(j!());
    w.pass(30 * SECOND);
    assert_eq!(in_vain.answer().ok(), j!("items": []));
    drop(follow(j!()));
    w.await_waiters(0);
    let revoked = follow(j!());
    w.admin.ok(RevokeToken, j!("tokenId": "token-1"));
    revoked.answer().refused("UNAUTHENTICATED");
}

on_both_stores!(
    every_change_emits_its_events,
    an_event_says_who_did_what_and_why,
    a_lapse_is_not_blamed_on_whoever_came_next,
    reading_resumes_at_any_sequence_for_all_or_one_task,
    a_reader_waits_for_the_next_event_that_it_asked_for,
);
