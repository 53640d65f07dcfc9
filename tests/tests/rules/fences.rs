//! Whoever has lost a task can change nothing about it.

use crate::support::*;

fn a_superseded_holder_is_refused_every_fenced_command(w: &World) {
    let (owner, rival, other) = (w.worker(), w.worker(), w.task());
    w.admin.ok(SetPolicy, j!("defaultOutcome": "ALLOW"));
    for (loss, code) in [
        ("lapse", "LEASE_EXPIRED"),
        ("release", "LEASE_NOT_ACTIVE"),
        ("revoke", "LEASE_NOT_ACTIVE"),
        ("end", "SESSION_NOT_ACTIVE"),
    ] {
        for successor in ["nobody", "a rival", "the same agent", "the same session"] {
            let worker = owner.again();
            let old = worker.claim(&w.task());
            let request = old.ask()["request"]["id"].take();
            match loss {
                "lapse" => w.pass(LEASE),
                "release" => drop(old.ok(ReleaseLease, j!())),
                "revoke" => drop(w.control(RevokeLease, &old.task, j!()).ok()),
                _ => drop(worker.send(EndSession, j!()).ok()),
            }
            let new = match (successor, loss) {
                ("nobody", _) | ("the same session", "end") => None,
                ("a rival", _) => Some(rival.claim(&old.task)),
                ("the same agent", _) => Some(owner.again().claim(&old.task)),
                _ => Some(worker.claim(&old.task)),
            };
            w.pass(SECOND);
            let before = (w.view(&old.task), w.get(&old.lease), w.sequence());
            for command in FENCED {
                let answer = old.any(command, &other, &request);
                assert_eq!(answer.code(), code, "{command} after a {loss}, then {successor}");
                says(answer.outcome(), "claim again");
            }
            assert_eq!((w.view(&old.task), w.get(&old.lease), w.sequence()), before);
            if let Some(new) = new {
                has(&new.ok(CompleteTask, j!())["lease"], j!("fencingToken": 2));
            }
        }
    }
}

fn each_part_of_a_fence_must_match(w: &World) {
    let (worker, other) = (w.worker(), w.task());
    let (held, second) = (worker.claim(&w.task()), worker.claim(&w.task()));
    let (sibling, stranger) = (worker.again(), w.worker());
    let request = held.ask()["request"]["id"].take();
    let mistyped = |id: &Value| format!("{}1", text(id));
    w.pass(SECOND);
    let before = (w.view(&held.task), w.view(&second.task), w.sequence());
    for (sender, change, code) in [
        (&worker, j!("fencingToken": 2), "STALE_FENCING_TOKEN"),
        (&worker, j!("id": second.lease), "LEASE_NOT_ACTIVE"),
        (&worker, j!("taskId": second.task), "LEASE_NOT_ACTIVE"),
        (&worker, j!("sessionId": sibling.session), "LEASE_NOT_ACTIVE"),
        (&stranger, j!("sessionId": stranger.session), "LEASE_NOT_ACTIVE"),
        (&stranger, j!(), "ACTOR_NOT_AUTHORIZED"),
        (&worker, j!("id": mistyped(&held.lease)), "NOT_FOUND"),
        (&worker, j!("id": "lease-1"), "NOT_FOUND"),
        (&worker, j!("sessionId": mistyped(&worker.session)), "NOT_FOUND"),
        (&worker, j!("taskId": "task-02"), "NOT_FOUND"),
    ] {
        let forged = sender.holding(&j!("lease": merged(&before.0["lease"], change.clone())));
        for command in FENCED {
            assert_eq!(forged.any(command, &other, &request).code(), code, "{command} {change}");
        }
    }
    assert_eq!((w.view(&held.task), w.view(&second.task), w.sequence()), before);
}

/// Each step adds a fault that is checked earlier than all those before it.
fn a_fenced_commands_checks_run_in_order(w: &World) {
    let (worker, stranger) = (w.worker(), w.worker());
    let held = worker.claim(&w.task());
    let mut body = merged(&fence_of(&w.get(&held.lease)), j!("expectedTaskRevision": 9));
    let complete = |body: &Value| worker.call(CompleteTask, body.clone());
    complete(&body).refused("REVISION_MISMATCH");
    body["fencingToken"] = json!(9);
    complete(&body).refused("STALE_FENCING_TOKEN");
    held.ok(ReleaseLease, j!());
    complete(&body).refused("LEASE_NOT_ACTIVE");
    worker.send(EndSession, j!()).ok();
    complete(&body).refused("SESSION_NOT_ACTIVE");
    let reason = j!("code": "obsolete", "summary": "No longer needed");
    w.control(CancelTask, &held.task, j!("reason": reason)).ok();
    let error = complete(&body).refused("INVALID_STATE_TRANSITION");
    assert_eq!(error["details"], j!("status": "cancelled", "reason": reason));
    stranger.call(CompleteTask, body.clone()).refused("ACTOR_NOT_AUTHORIZED");
    body["leaseId"] = json!("lease-0");
    complete(&body).refused("NOT_FOUND");
    body["commandId"] = json!("taken");
    w.admin.ok(CreateGoal, j!("commandId": "taken"));
    complete(&body).refused("IDEMPOTENCY_CONFLICT");
    w.admin.call(CompleteTask, body.clone()).refused("ACTOR_NOT_AUTHORIZED");
    body["summary"] = json!("");
    w.admin.call(CompleteTask, body).refused("INVALID_INPUT");
}

fn a_claims_checks_run_in_order(w: &World) {
    let (worker, holder, unable) = (w.worker_with(&["rust"]), w.worker_with(&["rust"]), w.worker());
    let task = w.task_with(j!("requiredCapabilities": ["rust"]));
    let claim = |who: &Worker| who.send(ClaimTask, j!("taskId": task, "expectedTaskRevision": 9));
    holder.claim(&task).ok(BlockTask, j!());
    worker.try_claim(&task).refused("INVALID_STATE_TRANSITION");
    claim(&worker).refused("REVISION_MISMATCH");
    w.control(ResumeTask, &task, j!()).ok();
    holder.claim(&task);
    claim(&worker).refused("CONFLICT");
    claim(&holder).ok();
    claim(&unable).refused("CAPABILITY_MISMATCH");
    unable.send(EndSession, j!()).ok();
    claim(&unable).refused("SESSION_NOT_ACTIVE");
    unable.try_claim(&json!("task-9")).refused("NOT_FOUND");
}

fn fencing_tokens_only_rise_and_attempts_start_again(w: &World) {
    let (worker, task, met) = (w.worker(), w.task(), w.task());
    worker.finish(&met);
    let mut token = 0;
    let mut claim = |attempt: u64| {
        token += 1;
        let held = worker.claim(&task);
        has(&w.get(&held.lease), j!("fencingToken": token, "attempt": attempt));
        held
    };
    claim(1).ok(ReleaseLease, j!());
    claim(2);
    w.pass(LEASE);
    claim(3).ok(BlockTask, j!());
    w.control(ResumeTask, &task, j!()).ok();
    claim(1).ok(FailTask, j!());
    w.control(RetryTask, &task, j!()).ok();
    w.restart();
    claim(1).ok(DeferTask, j!("dependencyTaskIds": [met]));
    claim(1);
}

on_both_stores!(
    a_superseded_holder_is_refused_every_fenced_command,
    each_part_of_a_fence_must_match,
    a_fenced_commands_checks_run_in_order,
    a_claims_checks_run_in_order,
    fencing_tokens_only_rise_and_attempts_start_again,
);
