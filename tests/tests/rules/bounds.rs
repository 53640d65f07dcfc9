//! Overload and shutdown.

use crate::support::*;

#[track_caller]
fn is_turned_away(mut pending: Pending) {
    assert!(pending.is_answered(), "the refusal is not immediate");
    let refusal = pending.answer().refused("UNAVAILABLE");
    has(&refusal, j!("retryable": true));
    let advice = ". Try again shortly; when you repeat a command, keep its commandId.";
    assert!(refusal["message"].as_str().unwrap().ends_with(advice), "{refusal}");
}

fn a_full_queue_refuses_at_once_and_only_in_its_workspace(w: &World) {
    let other = w.with_new_workspace("other");
    w.restart_with(|settings| settings.max_queued = 5);
    w.settle();
    other.task();
    let create = |id: usize| w.admin.start(CreateGoal, j!("commandId": id.to_string()));
    let hold = w.gather();
    let queued: Vec<_> = (0..5).map(create).collect();
    is_turned_away(create(5));
    let elsewhere = other.admin.start(CreateGoal, j!());
    w.admin.ok(GetWorkspace, j!());
    drop(hold);
    queued.into_iter().chain([elsewhere]).for_each(|it| drop(it.answer().ok()));
    has(&create(5).answer().0, j!("replayed": false, "result": { "id": "goal-7" }));
}

fn queued_queries_are_bounded_in_each_workspace(w: &World) {
    let other = w.with_new_workspace("other");
    w.restart_with(|settings| settings.max_queued = 2);
    let held = w.worker().claim(&w.task());
    // With a lapse due, a query has to wait for the writer.
    let hold = w.gather();
    w.pass(LEASE);
    let read = || w.admin.start(GetLease, j!("leaseId": held.lease));
    let queued = [read(), read()];
    is_turned_away(read());
    other.summary();
    drop(hold);
    queued.into_iter().for_each(|it| has(&it.answer().ok(), j!("status": "expired")));
}

fn waiters_are_bounded_in_each_workspace(w: &World) {
    let other = w.with_new_workspace("other");
    w.restart_with(|settings| settings.max_waiters = 2);
    let worker = w.worker();
    let (first, _second) = (w.waiter(&worker.again(), j!()), w.waiter(&worker.again(), j!()));
    let claim = j!("commandId": "third", "waitSeconds": 30);
    has(&worker.send(ClaimNextTask, claim.clone()).refused("UNAVAILABLE"), j!("retryable": true));
    w.admin
        .call(ListAuditEvents, j!("afterSequence": 999, "waitSeconds": 30))
        .refused("UNAVAILABLE");
    // A call that need not wait needs no place.
    w.admin.ok(ListAuditEvents, j!("waitSeconds": 30));
    worker.next();
    let _elsewhere = w.waiter(&other.worker(), j!());

    w.task();
    first.answer().ok();
    w.waiter(&worker, claim);
}

fn shutdown_answers_the_waiters_and_finishes_what_is_queued(w: &World) {
    let (worker, busy) = (w.worker(), w.worker());
    let held = busy.claim(&w.task());
    let asked = held.ask();
    let waiting = [
        w.waiter(&worker, j!()),
        w.parked(|| held.start_await(&asked, 30)),
        w.parked(|| w.admin.start(ListAuditEvents, j!("afterSequence": 999, "waitSeconds": 30))),
    ];
    let hold = w.gather();
    let queued = w.admin.start(CreateGoal, j!());
    let about_to_wait =
        worker.start(ClaimNextTask, j!("sessionId": worker.session, "waitSeconds": 30));
    let runtime = w.runtime();
    let stopping = w.tokio().spawn(async move { runtime.shutdown().await });
    let is_closed = || w.admin.start(ResumeTask, j!("taskId": "none")).is_answered().then_some(());
    mindrail_testkit::wait_until("the runtime takes no more", is_closed).unwrap();
    is_turned_away(w.admin.start(CreateGoal, j!()));
    assert!(!stopping.is_finished());
    drop(hold);

    w.run(stopping).unwrap();
    for pending in waiting.into_iter().chain([about_to_wait]) {
        pending.answer().refused("UNAVAILABLE");
    }
    let goal = queued.answer().ok();
    w.admin.call(GetWorkspace, j!()).refused("UNAVAILABLE");
    w.restart();
    assert_eq!(w.admin.all(ListGoals, j!())[1..], [goal]);
    held.ok(CompleteTask, j!());
}

on_both_stores!(
    a_full_queue_refuses_at_once_and_only_in_its_workspace,
    queued_queries_are_bounded_in_each_workspace,
    waiters_are_bounded_in_each_workspace,
    shutdown_answers_the_waiters_and_finishes_what_is_queued,
);
