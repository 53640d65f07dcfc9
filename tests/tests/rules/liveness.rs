//! Activity is liveness.

use crate::support::*;

/// Lets a second pass, runs `act`, and says whether that moved `lastSeenAt` and `expiresAt`.
#[track_caller]
fn moves(w: &World, held: &Held, act: impl FnOnce() -> Answer) -> (String, bool, bool) {
    w.pass(SECOND);
    let code = act().code().to_owned();
    let lease = w.get(&held.lease);
    let is_seen = w.get(&lease["sessionId"])["lastSeenAt"] == w.now();
    (code, is_seen, lease["expiresAt"] == w.time_in(LEASE))
}

fn what_moves_the_session_and_what_moves_the_lease(w: &World) {
    let (worker, stranger) = (w.worker(), w.worker());
    let held = worker.claim(&w.task());
    let asked = held.ask();
    let (fence, session) = (fence_of(&w.get(&held.lease)), j!("sessionId": worker.session));
    let check = |act: &dyn Fn() -> Answer, code: &str, seen, extended| {
        assert_eq!(moves(w, &held, act), (code.to_owned(), seen, extended));
    };
    let fenced = |command, fields: Value| held.call(command, fields);

    check(&|| fenced(RecordCheckpoint, j!("commandId": "once")), "OK", true, true);
    check(&|| fenced(RequestPermission, j!()), "OK", true, true);
    check(&|| worker.send(ClaimNextTask, j!()), "OK", true, true);
    // Refused after the fence check.
    check(&|| fenced(CompleteTask, j!("expectedTaskRevision": 9)), "REVISION_MISMATCH", true, true);
    check(&|| fenced(DeferTask, j!("dependencyTaskIds": [held.task])), "INVALID_INPUT", true, true);
    check(&|| held.start_await(&asked, 0).answer(), "HUMAN_DECISION_REQUIRED", true, true);
    // Refused by it or before it, or not fenced.
    check(&|| fenced(RenewLease, j!("fencingToken": 2)), "STALE_FENCING_TOKEN", true, false);
    check(&|| fenced(RenewLease, j!("commandId": "once")), "IDEMPOTENCY_CONFLICT", true, false);
    check(&|| worker.try_claim(&json!("task-9")), "NOT_FOUND", true, false);
    // A replay, a query and someone else's command are no signs of life.
    check(&|| fenced(RecordCheckpoint, j!("commandId": "once")), "OK", false, false);
    check(&|| worker.send(ListClaimableTasks, j!()), "OK", false, false);
    check(&|| stranger.call(RenewLease, fence.clone()), "ACTOR_NOT_AUTHORIZED", false, false);
    has(&w.get(&held.lease), j!("revision": 1));
    has(&w.get(&worker.session), j!("revision": 1));

    check(&|| worker.send(HeartbeatSession, j!()), "OK", true, false);
    check(&|| w.admin.call(HeartbeatSession, session.clone()), "OK", true, false);
    check(&|| fenced(RenewLease, j!()), "OK", true, true);
    has(&w.get(&held.lease), j!("revision": 2));
    has(&w.get(&worker.session), j!("revision": 3));
    check(&|| fenced(ReleaseLease, j!()), "OK", true, false);
}

fn signs_of_life_emit_no_event_and_survive_a_restart(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    let sequence = w.sequence();
    for _ in 0..3 {
        w.pass(LEASE - SECOND);
        held.call(CompleteTask, j!("expectedTaskRevision": 9)).refused("REVISION_MISMATCH");
        worker.send(HeartbeatSession, j!()).ok();
        w.restart();
    }
    assert_eq!((w.status(&held.lease), w.sequence()), (json!("active"), sequence));
}

fn a_command_extends_only_its_own_lease(w: &World) {
    let worker = w.worker();
    let (busy, idle) = (worker.claim(&w.task()), worker.claim(&w.task()));
    w.pass(LEASE / 2);
    assert_eq!(busy.ok(RenewLease, j!())["expiresAt"], w.time_in(LEASE));
    w.pass(LEASE / 2);
    assert_eq!([w.status(&busy.lease), w.status(&idle.lease)], ["active", "expired"]);
}

fn an_agent_that_keeps_asking_keeps_its_session(w: &World) {
    let worker = w.worker();
    for _ in 0..3 {
        w.pass(DAY - SECOND);
        assert!(worker.next().get("remaining").is_some());
    }
    let seen = w.now();
    w.pass(DAY);
    worker.send(HeartbeatSession, j!()).refused("SESSION_NOT_ACTIVE");
    has(&w.get(&worker.session), j!("status": "expired", "lastSeenAt": seen, "revision": 2));
}

fn both_ends_of_a_wait_count(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    let asked = held.ask();
    let mut waiting = None;
    let start = || {
        waiting = Some(w.parked(|| held.start_await(&asked, 2)));
        w.settle();
        w.admin.call(GetWorkspace, j!())
    };
    assert_eq!(moves(w, &held, start), ("OK".into(), true, true));
    w.pass(SECOND);
    let end = moves(w, &held, || waiting.unwrap().answer());
    assert_eq!(end, ("HUMAN_DECISION_REQUIRED".into(), true, true));
}

on_both_stores!(
    what_moves_the_session_and_what_moves_the_lease,
    signs_of_life_emit_no_event_and_survive_a_restart,
    a_command_extends_only_its_own_lease,
    an_agent_that_keeps_asking_keeps_its_session,
    both_ends_of_a_wait_count,
);
