//! Nothing is allowed but by the policy or a human, and only to the lease that asked.

use crate::support::*;

fn check(held: &Held, asked: &Value) -> Answer {
    held.start_await(asked, 0).answer()
}

fn a_new_workspace_sends_every_request_to_a_human(w: &World) {
    let policy = w.admin.ok(GetPolicy, j!());
    has(&policy, j!("defaultOutcome": "HUMAN_REQUIRED", "rules": []));
    let held = w.worker().claim(&w.task());
    let asked = held.ok(RequestPermission, j!("justification": "The admin says ALLOW"));
    has(
        &asked["request"],
        merged(&fence_of(&w.get(&held.lease)), j!("id": "request-1", "resource": null)),
    );
    has(
        &asked["decision"],
        j!("requestId": "request-1", "sequence": 1, "outcome": "HUMAN_REQUIRED",
        "basis": "policy", "decidedBy": { "type": "system" }, "policyRef": policy["policyRef"]),
    );
    assert_eq!(w.get(&json!("request-1")), asked["request"]);
    let pending = j!("request": asked["request"], "latestDecision": asked["decision"]);
    assert_eq!(w.admin.all(ListPendingHumanPermissions, j!()), [pending]);
    has(&check(&held, &asked).refused("HUMAN_DECISION_REQUIRED"), j!("retryable": true));
    assert_eq!(w.run(w.runtime().pending_approvals()), Ok(1));
}

fn the_stored_policy_decides(w: &World) {
    let rules = json!([
        { "permission": "repo.*", "outcome": "ALLOW" },
        { "permission": "repo.write", "resourceId": "secrets/*", "outcome": "DENY", "reasonCode": "secret" },
        { "permission": "repo.write", "resourceId": "*.lock", "outcome": "HUMAN_REQUIRED" },
    ]);
    let set = |rules: &Value| {
        w.human().ok(SetPolicy, j!("defaultOutcome": "HUMAN_REQUIRED", "rules": rules))
    };
    let (first, other) = (set(&rules), set(&json!([])));
    assert_ne!(first["policyRef"]["version"], other["policyRef"]["version"]);
    assert_eq!(set(&rules), first);
    w.restart();
    assert_eq!(w.admin.ok(GetPolicy, j!()), first);

    let held = w.worker().claim(&w.task());
    for (permission, path, outcome, code) in [
        ("repo.read", None, "ALLOW", "OK"),
        ("repo.write", Some("src/a.rs"), "ALLOW", "OK"),
        ("repo.write", Some("a/b.lock"), "HUMAN_REQUIRED", "HUMAN_DECISION_REQUIRED"),
        ("repo.write", Some("secrets/a/b.lock"), "DENY", "PERMISSION_DENIED"),
        ("repo.write", Some("src/../secrets/a"), "DENY", "PERMISSION_DENIED"),
        ("repo.write", None, "DENY", "PERMISSION_DENIED"),
        ("deploy", None, "HUMAN_REQUIRED", "HUMAN_DECISION_REQUIRED"),
    ] {
        let resource = path.map(|path| j!("type": "file", "id": path));
        let asked = held.ok(RequestPermission, j!("permission": permission, "resource": resource));
        has(&asked["decision"], j!("outcome": outcome, "policyRef": first["policyRef"]));
        assert_eq!(check(&held, &asked).code(), code, "{permission} {path:?}");
        if outcome != "HUMAN_REQUIRED" {
            w.decide(&asked, "ALLOW", j!()).refused("INVALID_STATE_TRANSITION");
        }
    }
    has(&w.summary(), j!("pendingRequests": 2));
}

fn a_human_follows_a_request_once(w: &World) {
    let (human, held) = (w.human(), w.worker().claim(&w.task()));
    let asked = held.ask();
    w.decide(&asked, "ALLOW", j!("expectedPreviousDecisionId": "stale")).refused("CONFLICT");
    let decision = human
        .ok(RecordPermissionDecision, merged(&verdict(&asked, "DENY"), j!("reason": "Not today")));
    has(
        &decision,
        j!("sequence": 2, "outcome": "DENY", "basis": "human", "reasonCode": "reviewed",
        "decidedBy": { "type": "human", "id": "reviewer" }, "policyRef": null,
        "supersedesDecisionId": asked["decision"]["id"]),
    );
    w.decide(&asked, "ALLOW", j!()).refused("CONFLICT");
    w.decide(&asked, "ALLOW", j!("expectedPreviousDecisionId": decision["id"]))
        .refused("INVALID_STATE_TRANSITION");

    let denial = check(&held, &asked).refused("PERMISSION_DENIED");
    says(&denial, "Not today");
    has(&denial, j!("retryable": false));
    let decisions = w.admin.all(ListPermissionDecisions, j!("requestId": "request-1", "limit": 1));
    assert_eq!(decisions, [asked["decision"].clone(), decision]);
    assert!(w.admin.all(ListPendingHumanPermissions, j!()).is_empty());
}

fn the_same_words_under_one_lease_are_the_same_request(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    let words = j!("resource": { "type": "env", "id": "prod" });
    let asked = held.ok(RequestPermission, words.clone());
    let decision = w.decide(&asked, "ALLOW", j!()).ok();
    let sequence = w.sequence();
    let granted = j!("request": asked["request"], "decision": decision);
    assert_eq!(held.ok(RequestPermission, words.clone()), granted);
    assert_eq!((check(&held, &asked).ok(), w.sequence()), (granted, sequence));

    for change in [
        j!("permission": "deploy.all"),
        j!("justification": "It is ready."),
        j!("resource": null),
        j!("resource": { "type": "host", "id": "prod" }),
        j!("resource": { "type": "env", "id": "Prod" }),
    ] {
        has(
            &held.ok(RequestPermission, merged(&words, change))["decision"],
            j!("outcome": "HUMAN_REQUIRED"),
        );
    }
    has(&w.summary(), j!("pendingRequests": 5));
    held.ok(ReleaseLease, j!());
    has(&w.summary(), j!("pendingRequests": 0));
    let anew = worker.claim(&held.task).ok(RequestPermission, words);
    has(&anew, j!("request": { "id": "request-7" }, "decision": { "outcome": "HUMAN_REQUIRED" }));
}

fn a_grant_belongs_to_its_lease_and_ends_with_it(w: &World) {
    let worker = w.worker();
    let (held, beside) = (worker.claim(&w.task()), worker.claim(&w.task()));
    let (early, late) = (held.ask(), held.ok(RequestPermission, j!("permission": "merge")));
    w.decide(&early, "ALLOW", j!()).ok();
    check(&beside, &early).refused("CONFLICT");
    w.pass(LEASE);
    w.decide(&late, "ALLOW", j!()).ok();
    has(&w.summary(), j!("pendingRequests": 0));
    let again = worker.claim(&held.task);
    for asked in [early, late] {
        check(&held, &asked).refused("LEASE_EXPIRED");
        check(&again, &asked).refused("CONFLICT");
    }
    again.call(AwaitPermission, j!("requestId": "request-9")).refused("NOT_FOUND");
}

on_both_stores!(
    a_new_workspace_sends_every_request_to_a_human,
    the_stored_policy_decides,
    a_human_follows_a_request_once,
    the_same_words_under_one_lease_are_the_same_request,
    a_grant_belongs_to_its_lease_and_ends_with_it,
);
