//! What a changed file does to a goal that exists.

use mindrail_plan::{Changes, Field, Obstacle};

use crate::*;

fn waves(changes: &Changes) -> Vec<Vec<&str>> {
    changes.waves.iter().map(|wave| wave.iter().map(|it| it.key.as_str()).collect()).collect()
}

#[test]
fn the_order_of_needs_and_capabilities_is_no_change() {
    let file = |list: &str| {
        let tasks = "[[task]]\nkey='a'\ntitle='A'\n[[task]]\nkey='b'\ntitle='B'\n[[task]]\nkey='c'";
        parse("p", format!("{GOAL}{tasks}\ntitle='C'\nneeds={list}\ncapabilities={list}")).unwrap()
    };
    let changes = file("['b', 'a']").compare(Some(&applied(&file("['a', 'b']")))).unwrap();
    assert_eq!((changes.unchanged, changes.waves.len(), changes.new_tasks), (3, 0, None));
}

#[test]
fn a_moved_edge_is_one_command() {
    let changes =
        plan(["a", "b", "c:b"]).compare(Some(&applied(&plan(["a", "b", "c:a"])))).unwrap();
    assert_eq!(waves(&changes), [["c"]]);
    let command = changes.waves[0][0].command(&[("b".parse().unwrap(), id_of("b"))].into());
    let expected = json!({
        "taskId": "id-c", "addDependencyTaskIds": ["id-b"], "removeDependencyTaskIds": ["id-a"],
    });
    assert_eq!(json!(command.unwrap()), expected);
}

#[test]
fn a_reversed_edge_is_removed_before_it_is_added() {
    let changes = plan(["a:b", "b"]).compare(Some(&applied(&plan(["a", "b:a"])))).unwrap();
    assert_eq!(waves(&changes), [["b"], ["a"]]);
}

#[test]
fn a_cycle_through_a_task_that_cannot_be_revised_is_a_mistake() {
    let mut existing = applied(&plan(["a", "b:a"]));
    existing.held.insert(id_of("b"));
    let mistake = plan(["a:b", "b"]).compare(Some(&existing)).unwrap_err();
    assert_eq!(mistake.line, Some(7));
    assert!(mistake.cause.ends_with("a -> b -> a"), "{mistake}");
}

#[test]
fn only_tasks_that_can_still_be_revised_are() {
    let keys = ["done", "dropped", "held", "lapsed", "failed", "blocked"];
    let mut existing = applied(&plan(keys));
    use TaskStatus::*;
    let statuses = [Succeeded, Cancelled, Running, Running, Failed, Blocked];
    for (task, status) in existing.tasks.iter_mut().zip(statuses) {
        (task.status, task.priority) = (status, Priority::MAX);
    }
    existing.held.insert(id_of("held"));
    let changes = plan(keys).compare(Some(&existing)).unwrap();
    assert_eq!(waves(&changes), [["lapsed", "failed", "blocked"]]);
    assert_eq!(changes.waves[0][0].fields, [Field::Priority]);
    let obstacles: Vec<_> = changes.left_alone.iter().map(|it| it.obstacle).collect();
    assert_eq!(obstacles, [Obstacle::Succeeded, Obstacle::Cancelled, Obstacle::Held]);

    existing.goal.status = GoalStatus::Failed;
    let changes = plan(keys).compare(Some(&existing)).unwrap();
    assert!(changes.waves.is_empty());
    assert_eq!(changes.left_alone[4].obstacle, Obstacle::GoalEnded);
}

#[test]
fn an_edge_to_work_that_an_agent_found_outlives_the_file() {
    let mut existing = applied(&plan(["old", "found", "keyless", "a:old,found,keyless"]));
    existing.tasks[1].created_by.kind = ActorType::Agent;
    existing.tasks[2].key = None;
    let changes = plan(["a"]).compare(Some(&existing)).unwrap();
    let command = changes.waves[0][0].command(&[].into()).unwrap();
    assert_eq!(*command.remove_dependency_task_ids, [id_of("old")]);
    assert_eq!(changes.not_in_file.len(), 3);
}

#[test]
fn a_task_may_need_one_that_has_left_the_file() {
    let changes = plan(["b:a", "c:a"]).compare(Some(&applied(&plan(["a", "b:a"])))).unwrap();
    assert_eq!((changes.unchanged, changes.new_tasks.unwrap().len()), (1, 1));
}

#[test]
fn more_new_tasks_than_one_step_takes_is_a_mistake() {
    // A chain, so that a search that recursed would overflow its stack.
    let chain = (0..MAX_NEW_TASKS).map(|n| format!("t{n}:t{}", n + 1));
    let plan = plan(chain.chain([format!("t{MAX_NEW_TASKS}")]));
    let mistake = plan.compare(None).unwrap_err();
    assert!(mistake.cause.contains("these 10001 new ones do not fit"), "{mistake}");

    let changes = plan.compare(Some(&applied(&crate::plan(["t10000"])))).unwrap();
    assert_eq!(changes.new_tasks.unwrap().len(), MAX_NEW_TASKS);
}

#[test]
fn new_tasks_too_large_for_one_request_are_a_mistake() {
    // Each of these takes six bytes in a request, and again as the default objective and criterion.
    let title = "\\u0001".repeat(160);
    let tasks: Vec<_> =
        (0..6000).map(|n| format!(r#"{{"key":"t{n}","title":"{title}"}}"#)).collect();
    let text = format!(r#"{{"key":"g","title":"G","task":[{}]}}"#, tasks.join(","));
    let mistake = parse("p.json", text).unwrap().compare(None).unwrap_err();
    assert!(mistake.cause.contains("these 6000 new ones do not fit"), "{mistake}");
}
