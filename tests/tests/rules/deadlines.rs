//! Each deadline just before, at and after its instant.

use crate::support::*;

/// Runs `check` with a time just short of `span`, `span` itself and just over, and with whether
/// that reaches the deadline.
fn around(span: Duration, check: impl Fn(Duration, bool)) {
    check(span - MILLISECOND, false);
    check(span, true);
    check(span + MILLISECOND, true);
}

fn either<'a>(is_due: bool, due: &'a str, not: &'a str) -> &'a str {
    if is_due { due } else { not }
}

fn a_lease_lapses_at_its_expiry_for_commands(w: &World) {
    let (worker, rival) = (w.worker(), w.worker());
    around(LEASE, |time, is_due| {
        let (own, wanted) = (worker.claim(&w.task()), worker.claim(&w.task()));
        // No timer gets in first: the commands meet the deadline in their own transaction.
        let hold = w.gather();
        let checkpoint = own.start(RecordCheckpoint, j!());
        let claim = rival.start(ClaimTask, j!("taskId": wanted.task, "sessionId": rival.session));
        w.pass(time);
        drop(hold);
        assert_eq!(checkpoint.answer().code(), either(is_due, "LEASE_EXPIRED", "OK"));
        assert_eq!(claim.answer().code(), either(is_due, "OK", "CONFLICT"));
    });
}

fn a_lease_lapses_at_its_expiry_for_queries(w: &World) {
    let worker = w.worker();
    around(LEASE, |time, is_due| {
        let held = worker.claim(&w.task());
        held.ask();
        w.pass(time);
        assert_eq!(w.status(&held.lease), either(is_due, "expired", "active"));
        let count = usize::from(!is_due);
        has(&w.summary(), j!("effectiveLeases": count, "pendingRequests": count));
        assert_eq!(w.admin.all(ListActiveLeases, j!()).len(), count);
        assert_eq!(w.admin.all(ListPendingHumanPermissions, j!()).len(), count);
        assert_eq!(w.view(&held.task).get("lease").is_none(), is_due);
        assert_eq!(worker.claimable().contains(&held.task), is_due);
        has(&w.get(&held.task), j!("status": "running", "revision": 2));
    });
}

fn an_extended_lease_lapses_at_its_new_expiry(w: &World) {
    let worker = w.worker();
    around(LEASE, |time, is_due| {
        let held = worker.claim(&w.task());
        w.pass(LEASE / 2);
        held.ok(RecordCheckpoint, j!());
        w.pass(time);
        assert_eq!(w.status(&held.lease), either(is_due, "expired", "active"));
    });
}

fn a_silent_session_expires_after_a_day_with_its_leases(w: &World) {
    around(DAY, |time, is_due| {
        let worker = w.worker().again_for(DAY);
        let held = worker.claim(&w.task());
        w.pass(time);
        assert_eq!(w.status(&worker.session), either(is_due, "expired", "active"));
        assert_eq!(held.call(RenewLease, j!()).code(), either(is_due, "SESSION_NOT_ACTIVE", "OK"));
    });
    w.restart_with(|settings| settings.session_timeout = LEASE / 2);
    around(LEASE / 2, |time, is_due| {
        let worker = w.worker();
        let held = worker.claim(&w.task());
        let end = w.time_in(LEASE / 2);
        w.pass(time);
        assert_eq!(w.status(&held.lease), either(is_due, "expired", "active"));
        assert_eq!(w.get(&worker.session)["endedAt"] == end, is_due);
    });
}

fn a_token_stops_working_at_its_expiry(w: &World) {
    around(LEASE, |time, is_due| {
        let (human, _) = w.issue("human", &json!("brief"), j!("expiresAt": w.time_in(LEASE)));
        // Used a moment before, so that anything which remembers it has the chance to.
        w.pass(time - 2 * MILLISECOND);
        human.ok(GetWorkspace, j!());
        w.pass(2 * MILLISECOND);
        for operation in [GetWorkspace, CreateGoal] {
            assert_eq!(human.call(operation, j!()).code(), either(is_due, "UNAUTHENTICATED", "OK"));
        }
    });
}

fn a_receipt_lasts_thirty_days(w: &World) {
    around(30 * DAY, |time, is_due| {
        let command = j!("commandId": format!("after-{}", time.as_millis()));
        let first = w.admin.ok(CreateGoal, command.clone());
        w.pass(time);
        let second = w.admin.call(CreateGoal, command.clone());
        assert_eq!((second.is_replay(), *second.outcome() == first), (!is_due, !is_due));
        assert_eq!(w.admin.call(CreateGoal, command).outcome(), second.outcome());
    });
}

fn deadlines_are_stored_and_not_recomputed_from_settings(w: &World) {
    let worker = w.worker();
    w.admin.ok(CreateGoal, j!("commandId": "old"));
    w.restart_with(|settings| {
        (settings.session_timeout, settings.receipt_retention) = (SECOND, SECOND)
    });
    w.pass(DAY - MILLISECOND);
    assert_eq!(w.status(&worker.session), "active");
    assert!(w.admin.call(CreateGoal, j!("commandId": "old")).is_replay());
    w.restart_with(|settings| settings.session_timeout = 9 * DAY);
    w.pass(MILLISECOND);
    assert_eq!(w.status(&worker.session), "expired");
}

fn a_lapse_that_was_seen_is_final(w: &World) {
    let held = w.worker().claim(&w.task());
    w.pass(LEASE);
    assert_eq!(w.status(&held.lease), "expired");
    w.clock().rewind(LEASE);
    w.restart();
    has(&w.get(&held.lease), j!("status": "expired", "revision": 2));
    held.call(RenewLease, j!()).refused("LEASE_EXPIRED");
}

fn time_never_runs_backwards_within_a_workspace(w: &World) {
    let (worker, latest, expiry) = (w.worker(), w.now(), w.time_in(LEASE));
    w.clock().rewind(DAY);
    assert_eq!(w.create(j!()).ok()["createdAt"], latest);
    w.restart();
    has(&worker.next()["lease"], j!("createdAt": latest, "expiresAt": expiry));
}

fn a_timer_records_a_lapse_that_nobody_asks_about(w: &World) {
    for restarts in [false, true] {
        let held = w.worker().claim(&w.task());
        if restarts {
            w.restart();
        }
        w.settle();
        w.store().take_usage();
        w.pass(LEASE);
        let is_written = || (!w.store().take_usage().written.is_empty()).then_some(());
        mindrail_testkit::wait_until("the lapse is written", is_written).unwrap();
        w.clock().rewind(LEASE);
        w.settle();
        assert_eq!(w.status(&held.lease), "expired");
        w.pass(LEASE);
    }
}

fn the_fifth_lapse_blocks_a_task_and_a_restart_of_it_clears_the_count(w: &World) {
    let (worker, task) = (w.worker(), w.task());
    let lapse = |times| {
        for _ in 0..times {
            worker.claim(&task);
            w.pass(LEASE);
        }
    };
    // Only lapses count.
    worker.claim(&task).ok(ReleaseLease, j!());
    worker.claim(&task);
    w.control(RevokeLease, &task, j!()).ok();
    lapse(4);
    worker.claim(&task).ok(FailTask, j!());
    w.control(RetryTask, &task, j!()).ok();
    for _ in 0..2 {
        lapse(4);
        assert_eq!(w.status(&task), "running");
        lapse(1);
        let reason = j!("code": "lease.lapsed-repeatedly");
        has(&w.get(&task), j!("status": "blocked", "statusReason": reason));
        assert!(worker.claimable().is_empty());
        w.control(ResumeTask, &task, j!()).ok();
    }
}

on_both_stores!(
    a_lease_lapses_at_its_expiry_for_commands,
    a_lease_lapses_at_its_expiry_for_queries,
    an_extended_lease_lapses_at_its_new_expiry,
    a_silent_session_expires_after_a_day_with_its_leases,
    a_token_stops_working_at_its_expiry,
    a_receipt_lasts_thirty_days,
    deadlines_are_stored_and_not_recomputed_from_settings,
    a_lapse_that_was_seen_is_final,
    time_never_runs_backwards_within_a_workspace,
    a_timer_records_a_lapse_that_nobody_asks_about,
    the_fifth_lapse_blocks_a_task_and_a_restart_of_it_clears_the_count,
);
