//! `events`.

use crate::support::*;

fn parse(lines: &str) -> Value {
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn the_trail_is_listed_whole_and_can_be_filtered() {
    let site = Site::new();
    site.apply(&plan("g", &(0..250).map(|n| format!("t{n}")).collect::<Vec<_>>()));
    site.json("task cancel t7");
    let events = |words: &str| parse(&site.mindrail(words).arg("--json").ok());
    let last = site.writes().as_u64().unwrap();
    assert_eq!(each(&events("events"), "/sequence"), (1..=last).collect::<Value>());

    let types = |words: &str| each(&events(words), "/eventType");
    assert_eq!(
        types("events --type goal.* --type task.cancelled"),
        json!(["goal.created", "task.cancelled"])
    );
    assert_eq!(types("events --task t7"), json!(["task.created", "task.cancelled"]));
    assert_eq!(types(&format!("events --after {}", last - 1)), json!(["task.cancelled"]));
    assert_shows(
        &site.mindrail("events --task t7").ok(),
        &["task.cancelled       admin    task-8"],
    );
}

#[test]
fn following_starts_now_and_misses_nothing_across_a_restart() {
    let mut site = Site::with_tasks(&["a"]);
    let follower = site.mindrail("events --follow --type goal.created --exec cat").start();
    follower.notes("Following");
    site.json("goal add Before");
    follower.shows("goal-2");
    site.server.kill().unwrap();
    follower.notes("is away");
    site.server.restart().unwrap();
    site.json("goal add After");
    assert_eq!(each(&parse(&follower.shows("goal-3")), "/subject/id"), json!(["goal-2", "goal-3"]));
}

#[test]
fn a_failing_command_gets_the_later_events_too_and_sets_the_exit_code() {
    let site = Site::with_tasks(&["a", "b"]);
    let mut running = site.mindrail("events --type task.* --exec").arg("cat; exit 7").start();
    let (code, given) = running.end();
    assert_eq!((code, each(&parse(&given), "/taskId")), (1, json!(["task-1", "task-2"])));
    running.notes("--exec failed for event");
    assert_eq!(site.mindrail("events --exec true").ok(), "");
}
