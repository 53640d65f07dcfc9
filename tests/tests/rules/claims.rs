//! Who gets which task.

use crate::support::*;

fn the_holder_gets_its_lease_back_and_another_session_a_conflict(w: &World) {
    let (worker, task) = (w.worker(), w.task());
    let first = worker.try_claim(&task).ok();
    has(&first["task"], j!("status": "running", "revision": 2));
    has(
        &first["lease"],
        j!("status": "active", "fencingToken": 1, "attempt": 1, "revision": 1,
        "sessionId": worker.session, "expiresAt": w.time_in(LEASE)),
    );
    let sequence = w.sequence();
    assert_eq!((worker.try_claim(&task).ok(), w.sequence()), (first.clone(), sequence));
    let holder =
        j!("sessionId": worker.session, "agentId": worker.agent, "expiresAt": w.time_in(LEASE));
    assert_eq!(worker.again().try_claim(&task).refused("CONFLICT")["details"], holder);
    assert_eq!(w.control(ReviseTask, &task, j!()).refused("CONFLICT")["details"], holder);
}

fn capabilities_match_by_exact_name(w: &World) {
    let task = w.task_with(j!("requiredCapabilities": ["repo.write", "rust"]));
    let near = w.worker_with(&["repo", "repo.write.all", "repo-write", "rust"]);
    has(
        &near.try_claim(&task).refused("CAPABILITY_MISMATCH"),
        j!("details": { "missing": ["repo.write"] }),
    );
    has(&near.next(), j!("task": null, "remaining": { "ready": 1 }));
    assert_eq!(w.worker_with(&["rust", "go", "repo.write"]).next()["task"]["id"], task);
}

fn the_best_priority_goes_first_and_then_the_oldest(w: &World) {
    let (worker, other) = (w.worker(), w.with_new_goal());
    let tasks = [(w, 2), (&other, 4), (&other, 0), (w, 0), (&other, 2), (w, 3)]
        .map(|(w, priority)| w.task_with(j!("priority": priority)));
    // A task that comes back keeps its place, and one that is revised takes its new one.
    worker.claim(&tasks[0]).ok(ReleaseLease, j!());
    w.control(ReviseTask, &tasks[5], j!("priority": 1)).ok();
    let order = [2, 3, 5, 0, 4, 1].map(|position| tasks[position].clone());
    assert_eq!(worker.claimable(), order);
    assert_eq!(order.each_ref().map(|_| worker.again().next()["task"]["id"].take()), order);
}

fn a_goal_narrows_the_claim_and_what_remains(w: &World) {
    let (worker, other) = (w.worker(), w.with_new_goal());
    let (first, own) = (other.task_with(j!("priority": 0)), w.task());
    w.task_with(j!("dependencyTaskIds": [own]));
    let within = |goal: &Value| worker.again().send(ClaimNextTask, j!("goalId": goal));
    assert_eq!(within(&w.goal).ok()["task"]["id"], own);
    let counts = j!("pending": 1, "ready": 0, "running": 1, "blocked": 0, "succeeded": 0,
        "failed": 0, "cancelled": 0);
    assert_eq!(within(&w.goal).ok(), j!("remaining": counts));
    assert_eq!(within(&other.goal).ok()["task"]["id"], first);
    assert_eq!(worker.next(), j!("remaining": merged(&counts, j!("running": 2))));
    within(&json!("goal-9")).refused("NOT_FOUND");
}

fn a_session_that_holds_tasks_gets_its_oldest_lease_back(w: &World) {
    let (worker, other) = (w.worker(), w.with_new_goal());
    let (early, late) = (w.task(), w.task());
    other.task_with(j!("priority": 0));
    let (oldest, newer) = (worker.claim(&late), worker.claim(&early));
    w.pass(SECOND);
    for goal in [Value::Null, other.goal.clone(), json!("goal-9")] {
        let lease = j!("id": oldest.lease, "fencingToken": 1, "expiresAt": w.time_in(LEASE));
        has(
            &worker.send(ClaimNextTask, j!("goalId": goal)).ok(),
            j!("resumed": true, "lease": lease),
        );
    }
    oldest.ok(CompleteTask, j!());
    has(&worker.next(), j!("resumed": true, "lease": { "id": newer.lease }));
    w.pass(LEASE);
    has(&worker.next(), j!("resumed": false, "task": { "goalId": other.goal }));
}

/// The queue is searched in more than one way, by how much an agent can take, so the agents here
/// range from no capability to all.
fn claims_and_lists_agree_with_a_search_of_every_task(w: &World) {
    const NAMES: usize = 10;
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut subset = |size: usize| {
        let mut names: Vec<_> = (0..NAMES).map(|name| format!("can-{name}")).collect();
        random.shuffle(&mut names);
        names.truncate(size);
        (names, random.u64(0..5))
    };
    let goals = [w.clone(), w.with_new_goal()];
    let mut open = Vec::new();
    for goal in &goals {
        let needs: Vec<_> =
            (0..120).map(|at| subset(if at % 40 == 0 { 0 } else { 1 + at % 4 })).collect();
        let new = needs.iter().enumerate().map(|(key, (names, priority))| {
            keyed(key, j!("requiredCapabilities": names, "priority": priority))
        });
        let ids = each(list(&goal.import(new).ok()["tasks"]), "id");
        open.extend(
            needs
                .into_iter()
                .zip(ids)
                .map(|((names, priority), id)| (priority, names, id, &goal.goal)),
        );
    }
    open.sort_by_key(|(priority, ..)| *priority);

    for round in 0..3 * (NAMES + 1) {
        let (names, _) = subset(round % (NAMES + 1));
        let worker = w.worker_with(&names);
        let can = |needs: &[String]| needs.iter().all(|need| names.contains(need));
        let expected: Vec<_> = open.iter().filter(|it| can(&it.1)).map(|it| it.2.clone()).collect();
        let listed =
            worker.all(ListClaimableTasks, j!("sessionId": worker.session, "limit": 3 + round));
        assert_eq!(each(&listed, "id"), expected, "{names:?}");
        for scope in [&Value::Null, &goals[0].goal, &goals[1].goal] {
            let best = open.iter().position(|it| can(&it.1) && (scope.is_null() || it.3 == scope));
            let claimed = worker.again().send(ClaimNextTask, j!("goalId": scope)).ok();
            let expected = best.map_or(Value::Null, |position| open.remove(position).2);
            assert_eq!(claimed["task"]["id"], expected, "{names:?} in {scope}");
        }
        if round % 10 == 9 {
            w.restart();
        }
    }
}

fn a_task_may_need_sixty_four_capabilities(w: &World) {
    let names: Vec<_> = (0..64).map(|name| format!("{name}-{}", "x".repeat(120))).collect();
    w.import((0..30).map(|key| keyed(key, j!("requiredCapabilities": ["other"])))).ok();
    let task = w.task_with(j!("requiredCapabilities": names));
    assert!(w.worker_with(&names[1..]).claimable().is_empty());
    assert_eq!(w.worker_with(&names).next()["task"]["id"], task);
}

on_both_stores!(
    the_holder_gets_its_lease_back_and_another_session_a_conflict,
    capabilities_match_by_exact_name,
    the_best_priority_goes_first_and_then_the_oldest,
    a_goal_narrows_the_claim_and_what_remains,
    a_session_that_holds_tasks_gets_its_oldest_lease_back,
    claims_and_lists_agree_with_a_search_of_every_task,
    a_task_may_need_sixty_four_capabilities,
);
