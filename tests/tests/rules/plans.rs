//! Dependencies, imports and changes to a plan.

use crate::support::*;

fn needing(key: &str, keys: &[&str]) -> Value {
    keyed(key, j!("dependencyKeys": keys))
}

fn a_task_is_ready_once_its_last_dependency_has_succeeded(w: &World) {
    let (worker, [a, b, c]) = (w.worker(), [w.task(), w.task(), w.task()]);
    worker.finish(&a);
    assert_eq!(w.create(j!("dependencyTaskIds": [a])).ok()["status"], "ready");
    let task = w.task_with(j!("dependencyTaskIds": [a, b, c]));
    worker.claim(&b).ok(FailTask, j!());
    w.control(CancelTask, &c, j!()).ok();
    let unmet = json!([{ "id": b, "status": "failed" }, { "id": c, "status": "cancelled" }]);
    has(&w.view(&task), j!("waitingOn": unmet, "task": { "status": "pending" }));
    assert_eq!(
        worker.try_claim(&task).refused("DEPENDENCY_UNSATISFIED")["details"]["waitingOn"],
        unmet
    );

    w.control(ResolveTask, &b, j!()).ok();
    has(&w.get(&task), j!("status": "pending", "revision": 1));
    w.control(ResolveTask, &c, j!()).ok();
    has(&w.view(&task), j!("waitingOn": null, "task": { "status": "ready", "revision": 2 }));
}

fn a_success_moves_only_the_dependents_that_are_pending(w: &World) {
    let (worker, first) = (w.worker(), w.task());
    let [cancelled, resolved, freed, blocked] = [(); 4].map(|()| w.task());
    worker.claim(&blocked).ok(BlockTask, j!());
    for task in [&cancelled, &resolved, &freed, &blocked] {
        w.control(ReviseTask, task, j!("addDependencyTaskIds": [first])).ok();
    }
    w.control(CancelTask, &cancelled, j!()).ok();
    w.control(ResolveTask, &resolved, j!()).ok();
    let removal = w.control(ReviseTask, &freed, j!("removeDependencyTaskIds": [first])).ok();
    has(&removal, j!("status": "ready", "dependencyTaskIds": []));
    let before = [&cancelled, &resolved, &freed, &blocked].map(|task| w.get(task));
    worker.finish(&first);
    assert_eq!([&cancelled, &resolved, &freed, &blocked].map(|task| w.get(task)), before);
    assert_eq!(w.control(ResumeTask, &blocked, j!()).ok()["status"], "ready");
}

fn dependencies_exist_and_stay_inside_one_goal(w: &World) {
    let (foreign, task) = (w.with_new_goal().task(), w.task());
    let held = w.worker().claim(&w.task());
    for (id, code) in [(foreign, "INVALID_INPUT"), (json!("task-4"), "NOT_FOUND")] {
        let needs = j!("dependencyTaskIds": [id]);
        for answer in [
            w.create(needs.clone()),
            w.import([keyed("new", needs.clone())]),
            held.call(DeferTask, needs.clone()),
            w.control(ReviseTask, &task, j!("addDependencyTaskIds": [id])),
        ] {
            says(&answer.refused(code), text(&id));
        }
    }
}

fn a_cycle_is_refused_by_name(w: &World) {
    let a = w.task();
    let b = w.task_with(j!("dependencyTaskIds": [a]));
    let c = w.task_with(j!("dependencyTaskIds": [b]));
    // A path through a task that has succeeded is still a path.
    w.control(ResolveTask, &b, j!()).ok();
    let ring = "task-1 -> task-3 -> task-2 -> task-1";
    says(
        &w.control(ReviseTask, &a, j!("addDependencyTaskIds": [c])).refused("INVALID_INPUT"),
        ring,
    );
    let own = w.control(ReviseTask, &c, j!("addDependencyTaskIds": [c]));
    says(&own.refused("INVALID_INPUT"), "task-3 -> task-3");
    let held = w.worker().claim(&a);
    let before = w.view(&a);
    says(&held.call(DeferTask, j!("dependencyTaskIds": [c])).refused("INVALID_INPUT"), ring);
    assert_eq!(w.view(&a), before);

    let tasks =
        [needing("in", &["x"]), needing("x", &["y"]), needing("y", &["z"]), needing("z", &["x"])];
    let error = w.import(tasks).refused("INVALID_INPUT");
    assert_eq!(error["details"]["cycle"], json!(["x", "y", "z", "x"]));
}

fn revising_changes_only_what_is_given(w: &World) {
    let (old, new) = (w.task(), w.task());
    let task = w.task_with(j!("dependencyTaskIds": [old], "requiredCapabilities": ["gpu"]));
    let mut expected = w.get(&task);
    for (revision, change) in (2..).zip([
        j!("title": "New"),
        j!("objective": "New"),
        j!("acceptanceCriteria": ["New"]),
        j!("requiredCapabilities": []),
        j!("priority": 0),
    ]) {
        expected = merged(&expected, merged(&change, j!("revision": revision)));
        assert_eq!(w.control(ReviseTask, &task, change.clone()).ok(), expected);
        assert_eq!(w.control(ReviseTask, &task, change).ok(), expected);
    }
    let swap = j!("addDependencyTaskIds": [new], "removeDependencyTaskIds": [old]);
    has(&w.control(ReviseTask, &task, swap).ok(), j!("dependencyTaskIds": [new], "revision": 7));
    has(&w.control(ReviseTask, &task, j!("addDependencyTaskIds": [new])).ok(), j!("revision": 7));
    let both = j!("addDependencyTaskIds": [old], "removeDependencyTaskIds": [old]);
    w.control(ReviseTask, &task, both).refused("INVALID_INPUT");
    w.control(ResolveTask, &new, j!()).ok();
    assert_eq!(w.status(&task), "ready");
}

fn a_task_has_at_most_a_thousand_dependencies(w: &World) {
    let ids = each(list(&w.import((0..1001).map(|key| keyed(key, j!()))).ok()["tasks"]), "id");
    let task = w.task_with(j!("dependencyTaskIds": ids[1..]));
    w.control(ReviseTask, &task, j!("addDependencyTaskIds": [ids[0]])).refused("INVALID_INPUT");
    let with = |key: &str| {
        w.import([keyed(
            format!("with-{key}"),
            j!("dependencyTaskIds": ids[1..], "dependencyKeys": [key]),
        )])
    };
    says(&with("0").refused("INVALID_INPUT"), "1000");
    with("1").ok();
    assert_eq!(list(&w.view(&task)["waitingOn"]).len(), 1000);
}

fn a_tasks_key_is_its_goals_own(w: &World) {
    let first = w.create(j!("key": "build")).ok();
    assert_eq!(w.create(j!("key": "build", "title": "Other")).ok(), first);
    assert_ne!(w.with_new_goal().task_with(j!("key": "build")), first["id"]);
}

fn keys_point_forwards_and_at_existing_tasks(w: &World) {
    let (done, open) = (w.task_with(j!("key": "done")), w.task());
    w.worker().finish(&done);
    let by_both = keyed("b", j!("dependencyKeys": ["done"], "dependencyTaskIds": [open, done]));
    let tasks = [
        needing("a", &["c", "b"]),
        keyed("done", j!("title": "Other")),
        by_both,
        needing("c", &["done"]),
    ];
    let mut expected = j!("tasks": [
        { "key": "a", "id": "task-3", "status": "pending", "created": true },
        { "key": "done", "id": done, "status": "succeeded", "created": false },
        { "key": "b", "id": "task-4", "status": "pending", "created": true },
        { "key": "c", "id": "task-5", "status": "ready", "created": true },
    ]);
    assert_eq!(w.import(tasks.clone()).ok(), expected);
    has(&w.get(&json!("task-3")), j!("dependencyTaskIds": ["task-5", "task-4"], "revision": 1));
    has(&w.get(&json!("task-4")), j!("dependencyTaskIds": [open, done]));
    has(&w.get(&done), j!("title": "Task"));

    w.admin.ok(CancelGoal, j!("goalId": w.goal));
    for position in [0, 2, 3] {
        let task = &mut expected["tasks"][position];
        (task["status"], task["created"]) = (json!("cancelled"), json!(false));
    }
    let sequence = w.sequence();
    assert_eq!((w.import(tasks).ok(), w.sequence()), (expected, sequence));
}

fn an_import_is_all_or_nothing(w: &World) {
    let before = w.summary();
    for (bad, words) in [
        (needing("b", &["a", "typo"]), "typo"),
        (needing("a", &[]), "tasks[1].key"),
        (needing("b", &["b"]), "b -> b"),
        (keyed("b", j!("title": "")), "tasks[1].title"),
    ] {
        says(&w.import([needing("a", &[]), bad]).refused("INVALID_INPUT"), words);
        assert_eq!(w.summary(), before);
    }
    has(&w.import([needing("a", &[])]).ok(), j!("tasks": [{ "id": "task-1", "created": true }]));
}

fn a_chain_ten_thousand_deep_overflows_no_stack(w: &World) {
    const DEPTH: usize = 10_000;
    let link = |key: usize| needing(&key.to_string(), &[&((key + 1) % DEPTH).to_string()]);
    let ring = w.import((0..DEPTH).map(link)).refused("INVALID_INPUT");
    says(&ring, "0 -> 1 -> 2");
    assert!(text(&ring["message"]).chars().count() <= 500 && ring.to_string().len() < PAGE_BYTES);

    w.import((0..DEPTH - 1).map(link).chain([keyed(DEPTH - 1, j!())])).ok();
    let (top, bottom) = (json!("task-1"), json!(format!("task-{DEPTH}")));
    let closing = w.control(ReviseTask, &bottom, j!("addDependencyTaskIds": [top]));
    says(&closing.refused("INVALID_INPUT"), "cycle");
    w.worker().finish(&bottom);
    has(&w.summary(), j!("tasks": { "succeeded": 1, "ready": 1, "pending": DEPTH - 2 }));
    has(&w.admin.ok(CancelGoal, j!("goalId": w.goal)), j!("cancelledTaskCount": DEPTH - 1));
}

on_both_stores!(
    a_task_is_ready_once_its_last_dependency_has_succeeded,
    a_success_moves_only_the_dependents_that_are_pending,
    dependencies_exist_and_stay_inside_one_goal,
    a_cycle_is_refused_by_name,
    revising_changes_only_what_is_given,
    a_task_has_at_most_a_thousand_dependencies,
    a_tasks_key_is_its_goals_own,
    keys_point_forwards_and_at_existing_tasks,
    an_import_is_all_or_nothing,
    a_chain_ten_thousand_deep_overflows_no_stack,
);
