//! What comes with a claimed task.

use crate::support::*;

fn a_briefing_has_the_checkpoint_the_goal_and_each_dependencys_result(w: &World) {
    let worker = w.worker();
    let (built, waived) = (w.task_with(j!("title": "Build")), w.task_with(j!("title": "Sign")));
    let task = w.task_with(j!("dependencyTaskIds": [built, waived]));
    let evidence = json!([{ "uri": "out/app" }]);
    let building = worker.claim(&built);
    building.ok(RecordCheckpoint, j!("summary": "Half way"));
    building.ok(CompleteTask, j!("summary": "Built", "evidence": evidence));
    // A failure's report must not pass for the result of work that a person then did.
    worker.claim(&waived).ok(FailTask, j!("evidence": evidence));
    w.control(ResolveTask, &waived, j!("note": "Signed offline")).ok();

    let first = worker.next();
    let dependencies = json!([
        { "id": built, "title": "Build", "summary": "Built", "evidence": evidence },
        { "id": waived, "title": "Sign", "summary": "Signed offline", "evidence": [] },
    ]);
    let expected = j!("task": w.get(&task), "lease": w.view(&task)["lease"], "goal": w.get(&w.goal),
        "dependencies": dependencies, "resumed": false);
    assert_eq!(first, expected);

    let held = worker.holding(&first);
    let handoff = held.ok(RecordCheckpoint, j!("kind": "handoff", "progressPercent": 40));
    has(&handoff, j!("kind": "handoff", "progressPercent": 40, "evidence": []));
    held.ok(ReleaseLease, j!());
    has(&w.worker().next(), j!("latestCheckpoint": handoff, "resumed": false));
}

fn dependencies_are_added_while_they_fit(w: &World) {
    let worker = w.worker();
    let ids = each(list(&w.import((0..70).map(|key| keyed(key, j!()))).ok()["tasks"]), "id");
    w.task_with(j!("dependencyTaskIds": ids));
    for id in &ids {
        w.control(ResolveTask, id, j!("note": "é\"".repeat(170))).ok();
    }
    let longest = j!("commandId": "c".repeat(128), "correlationId": "c".repeat(128));
    let answer = worker.send(ClaimNextTask, longest);
    let size = answer.0.to_string().len();
    assert!((PAGE_BYTES - 2048..=PAGE_BYTES).contains(&size), "{size}");
    let briefing = answer.ok();
    has(&briefing, j!("truncated": true, "goal": { "id": w.goal }));
    let given = each(list(&briefing["dependencies"]), "id");
    assert_eq!(given, ids[..given.len()]);
}

fn the_task_is_always_whole_and_the_rest_comes_in_order(w: &World) {
    let (worker, met) = (w.worker(), w.task());
    let (objective, criteria) = ("🚂".repeat(8000), vec!["🚂".repeat(1000); 32]);
    let fields = j!("objective": objective, "dependencyTaskIds": [met]);
    let huge = w.task_with(merged(&fields, j!("acceptanceCriteria": criteria)));
    let large = w.task_with(fields);
    worker.finish(&met);

    let briefing = worker.again().next();
    has(&briefing, j!("task": w.get(&huge), "goal": null, "dependencies": [], "truncated": true));
    assert_eq!(briefing["task"]["acceptanceCriteria"], json!(criteria));

    let held = worker.claim(&large);
    has(
        &worker.next(),
        j!("goal": { "id": w.goal }, "dependencies": [{ "id": met }], "truncated": null),
    );
    held.ok(
        RecordCheckpoint,
        j!("summary": "🚂".repeat(4000), "evidence": [{ "uri": "u".repeat(2048) }]),
    );
    has(
        &worker.next(),
        j!("latestCheckpoint": null, "goal": null, "dependencies": [], "truncated": true),
    );
}

on_both_stores!(
    a_briefing_has_the_checkpoint_the_goal_and_each_dependencys_result,
    dependencies_are_added_while_they_fit,
    the_task_is_always_whole_and_the_rest_comes_in_order,
);
