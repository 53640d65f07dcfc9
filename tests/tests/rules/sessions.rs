//! Agents and their sessions.

use crate::support::*;

fn a_session_starts_with_its_defaults(w: &World) {
    let worker = w.worker();
    has(
        &worker.ok(StartSession, j!()),
        j!("agentId": worker.agent, "status": "active",
        "leaseSeconds": 3600, "lastSeenAt": w.now(), "endedAt": null, "revision": 1),
    );
    has(&w.system().ok(StartSession, j!("agentId": worker.agent)), j!("agentId": "agent-1"));
    says(&w.admin.call(StartSession, j!()).refused("INVALID_INPUT"), "agentId");
    w.admin.call(StartSession, j!("agentId": "agent-9")).refused("NOT_FOUND");
}

fn ending_a_session_revokes_its_leases_and_frees_their_tasks(w: &World) {
    let worker = w.worker();
    let (sibling, tasks) = (worker.again(), [w.task(), w.task()]);
    let kept = sibling.claim(&w.task());
    let leases =
        tasks.each_ref().map(|task| j!("id": worker.claim(task).lease, "status": "revoked"));
    w.pass(SECOND);
    let session = j!("status": "ended", "endedAt": w.now(), "revision": 2);
    has(&worker.send(EndSession, j!()).ok(), j!("session": session, "leases": leases));
    assert_eq!(sibling.claimable(), tasks);
    assert_eq!(w.status(&kept.lease), "active");
    for command in [EndSession, HeartbeatSession, ClaimNextTask, ListClaimableTasks] {
        has(
            &worker.send(command, j!()).refused("SESSION_NOT_ACTIVE"),
            j!("details": { "status": "ended" }),
        );
    }
}

fn revising_an_agent_changes_what_it_can_claim(w: &World) {
    let (worker, task) = (w.worker(), w.task_with(j!("requiredCapabilities": ["gpu"])));
    let revise = |fields| w.admin.ok(ReviseAgent, merged(&j!("agentId": worker.agent), fields));
    assert!(worker.claimable().is_empty());
    has(&revise(j!("capabilities": ["gpu"])), j!("displayName": "Agent", "revision": 2));
    has(&revise(j!("displayName": "New")), j!("capabilities": ["gpu"], "revision": 3));
    has(&revise(j!("displayName": "New")), j!("revision": 3));
    assert_eq!(worker.claimable(), [task]);
    has(&revise(j!("capabilities": [])), j!("capabilities": [], "revision": 4));
}

fn disabling_an_agent_is_final_and_takes_all_it_has(w: &World) {
    let (worker, other) = (w.worker(), w.worker());
    let (second, held) = (worker.again(), worker.claim(&w.task()));
    let (spare, _) = w.issue("agent", &worker.agent, j!());
    spare.ok(GetWorkspace, j!());
    let agent = j!("agentId": worker.agent);
    has(&w.admin.ok(DisableAgent, agent.clone()), j!("status": "disabled", "revision": 2));
    assert_eq!([w.status(&worker.session), w.status(&second.session)], ["ended", "ended"]);
    assert_eq!(w.status(&held.lease), "revoked");
    held.call(CompleteTask, j!()).refused("UNAUTHENTICATED");
    spare.call(GetWorkspace, j!()).refused("UNAUTHENTICATED");
    for command in [DisableAgent, ReviseAgent, StartSession] {
        w.admin.call(command, agent.clone()).refused("INVALID_STATE_TRANSITION");
    }
    let token = j!("subject": { "type": "agent", "id": worker.agent }, "sha256": "a".repeat(64));
    w.admin.call(RegisterToken, token).refused("INVALID_STATE_TRANSITION");
    other.finish(&held.task);
}

/// Two databases with the same history stand for one before and after a backup was restored.
#[test]
fn session_and_lease_ids_from_another_history_name_nothing() {
    let [(old, old_hold), (new, new_hold)] = [(); 2].map(|()| {
        let w = World::on(ScratchStore::sqlite());
        w.restart_with(|settings| settings.seed = None);
        let held = w.worker().claim(&w.task());
        (w, held)
    });
    assert_eq!(old_hold.task, new_hold.task);
    let lease = old.get(&old_hold.lease);
    new.admin.call(GetLease, j!("leaseId": lease["id"])).refused("NOT_FOUND");
    new.admin.call(GetSession, j!("sessionId": lease["sessionId"])).refused("NOT_FOUND");
}

on_both_stores!(
    a_session_starts_with_its_defaults,
    ending_a_session_revokes_its_leases_and_frees_their_tasks,
    revising_an_agent_changes_what_it_can_claim,
    disabling_an_agent_is_final_and_takes_all_it_has,
);
