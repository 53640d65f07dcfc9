//! Nothing is read or written across workspaces.

use crate::support::*;

fn a_workspace_is_created_once(w: &World) {
    let create =
        |id: &str| w.admin.call(CreateWorkspace, j!("workspaceId": "team", "commandId": id));
    let team = w.admin.with(j!("workspaceId": "team"));
    team.call(GetWorkspace, j!()).refused("NOT_FOUND");
    team.call(CreateGoal, j!("commandId": "early")).refused("NOT_FOUND");
    let workspace = create("first").ok();
    assert_eq!(
        workspace,
        j!("id": "team", "name": "A name", "status": "active", "revision": 1,
        "createdAt": w.now(), "updatedAt": w.now())
    );
    assert!(create("first").is_replay());
    create("second").refused("CONFLICT");
    w.restart();
    assert_eq!(team.ok(GetWorkspace, j!()), workspace);
    assert_eq!(each(&w.admin.all(ListWorkspaces, j!("limit": 1)), "id"), ["default", "team"]);
    has(&team.ok(CreateGoal, j!("commandId": "early")), j!("id": "goal-1", "workspaceId": "team"));
}

fn another_workspaces_records_are_not_found_or_listed(w: &World) {
    // The numbers of what is named here stay above those that the other workspace reaches.
    let (worker, busy) = (w.worker(), w.with_new_goal().with_new_goal());
    let held = worker.claim(&busy.task());
    busy.task();
    let (lease, asked) = (w.get(&held.lease), held.ask());
    for _ in 0..3 {
        w.worker();
    }
    let empty = w.with_new_workspace("other");
    empty.admin.ok(RegisterAgent, j!());
    let outsider = empty.worker();
    let state = || {
        (w.events_after(0), w.view(&held.task), w.get(&worker.session), w.admin.ok(GetPolicy, j!()))
    };
    let before = state();
    w.pass(SECOND);

    for &operation in
        Operation::ALL.iter().filter(|it| !matches!(it, ListWorkspaces | CreateWorkspace))
    {
        let mut input = sample(operation, &busy, &lease, &asked);
        for (field, id) in [("agentId", "agent-4"), ("tokenId", "token-4")] {
            input.get_mut(field).into_iter().for_each(|it| *it = json!(id));
        }
        let is_agents =
            FENCED.contains(&operation) || matches!(operation, ClaimTask | ClaimNextTask);
        let answer =
            if is_agents { &outsider.caller } else { &empty.admin }.call(operation, input.clone());
        let names_a_record = input.as_object().unwrap().keys().any(|field| field.ends_with("Id"));
        assert_eq!(answer.code(), if names_a_record { "NOT_FOUND" } else { "OK" }, "{operation}");
        assert!(!answer.0.to_string().contains(r#""default""#), "{}", answer.0);

        let claiming = outsider.call(operation, merged(&input, j!("workspaceId": "default")));
        assert_eq!(claiming.code(), "ACTOR_NOT_AUTHORIZED", "{operation}");
    }
    has(&outsider.next(), j!("remaining": { "ready": 0, "running": 0 }));
    assert_eq!(state(), before);
}

fn the_same_ids_and_keys_are_different_records(w: &World) {
    let both = [w.clone(), w.with_new_workspace("other")];
    let workers = both.each_ref().map(World::worker);
    let mut waiting = w.waiter(&workers[0], j!());
    let create =
        |w: &World, title: &str| w.create(j!("commandId": "same", "key": "same", "title": title));
    has(&create(&both[1], "Theirs").0, j!("replayed": false, "result": { "id": "task-1" }));
    w.still_waits(&mut waiting);
    has(&create(w, "Ours").0, j!("replayed": false, "result": { "id": "task-1" }));
    has(&waiting.answer().ok()["task"], j!("title": "Ours"));

    // Here the agent, the task and the token have the same ids, and only the fence is foreign.
    let ours = w.view(&json!("task-1"));
    workers[1].claim(&json!("task-1"));
    workers[1].holding(&ours).call(CompleteTask, j!()).refused("NOT_FOUND");
    both[1].admin.ok(DisableAgent, j!("agentId": "agent-1"));
    workers[0].holding(&ours).ok(CompleteTask, j!());
    has(&both[1].get(&json!("task-1")), j!("title": "Theirs", "status": "running"));
}

fn many_workspaces_at_once_keep_their_own_state(w: &World) {
    let all: Vec<_> = (0..40).map(|number| w.with_new_workspace(&format!("w{number}"))).collect();
    for round in 1..=3 {
        let sent: Vec<_> =
            all.iter().map(|w| w.admin.start(CreateTask, j!("goalId": w.goal))).collect();
        for (number, pending) in sent.into_iter().enumerate() {
            has(
                &pending.answer().ok(),
                j!("id": format!("task-{round}"), "workspaceId": format!("w{number}")),
            );
        }
    }
    all.iter().for_each(|w| has(&w.summary(), j!("tasks": { "ready": 3 }, "lastSequence": 5)));
}

on_both_stores!(
    a_workspace_is_created_once,
    another_workspaces_records_are_not_found_or_listed,
    the_same_ids_and_keys_are_different_records,
    many_workspaces_at_once_keep_their_own_state,
);
