//! Which tasks a runner takes, and when it exits.

use mindrail_protocol::*;
use serde_json::{Value, json};

use crate::world::*;

#[test]
fn nothing_runs_until_there_is_work_and_then_it_keeps_to_that_goal() {
    let world = World::new();
    let runner = start(&mut world.work("--in-place", "turn"));
    runner.await_saying("No goal is active");
    assert!(!world.has_note("starts"));

    world.plan("mine", &["a"]);
    runner.await_saying("goal-1 has succeeded.");
    world.plan("theirs", &["x"]);
    world.plan("mine", &["a", "b"]);
    world.await_status(3, TaskStatus::Succeeded);
    assert_eq!(world.starts(), ["a", "b"]);
}

#[test]
fn with_several_active_goals_one_must_be_named() {
    let world = World::with_tasks(&["a"]);
    world.plan("other", &["x"]);
    world.finish("", "turn").refused("several goals are active (g, other); name one with --goal");
    world.finish("--goal nope", "turn").refused("no goal has the id or key `nope`");
    assert_eq!(world.counts().ready, 2);

    world.finish("--in-place --goal other", "turn").ok();
    assert_eq!(world.starts(), ["x"]);
}

#[test]
fn all_goals_takes_every_goals_tasks_and_ignores_goals_that_ended_earlier() {
    let world = World::with_tasks(&["a"]);
    world.plan("other", &["x"]);
    world.plan("dropped", &["y"]);
    world.sh("mindrail goal cancel dropped");
    let outcome = world.finish("--all-goals", WRITE).ok();
    let expected = "Tasks: 2 of 2 succeeded.\nThe work is on the branch mindrail/g.\n\
                    The work is on the branch mindrail/other.\n";
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn no_more_children_run_than_there_are_slots() {
    let world = World::with_tasks(&["a", "b", "c", "d", "e"]);
    let script = "mkdir $NOTES/busy.$KEY; ls -d $NOTES/busy.* | wc -l >> $NOTES/busy
        note $KEY; await a; await b; sleep 0.3; rmdir $NOTES/busy.$KEY";
    world.finish("--in-place --parallel 2", script).ok();
    assert_eq!(world.note("busy").split_whitespace().max(), Some("2"));
}

#[test]
fn until_idle_says_what_is_left_and_why() {
    let world = World::with_tasks(&["good", "bad", "after bad"]);
    world.apply("g", vec![json!({ "key": "render", "title": "Render", "capabilities": ["gpu"] })]);
    let outcome = world.finish("--in-place --attempts 1", "[ $KEY != bad ]").exited(1);
    let expected = "\
Tasks: 1 of 4 succeeded, 1 pending, 1 ready, 1 failed.
  task-2 bad: failed: the command exited with code 1
  task-4 render: ready: needs --capability gpu
  task-3 after: pending: waits on task-2 (failed)
";
    assert_eq!(outcome.stdout, expected);

    let outcome = world.finish("--in-place --capability gpu --json", "true").exited(1);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(report["tasks"]["succeeded"], 2);
    assert_eq!(report["unfinished"][0]["task"]["key"], "bad");
}

#[test]
fn until_idle_stays_while_another_runner_holds_a_task() {
    let world = World::new();
    let second = json!({ "key": "b", "title": "B", "needs": ["a"], "capabilities": ["gpu"] });
    world.apply("g", vec![json!({ "key": "a", "title": "A" }), second]);
    let _first = start(&mut world.work("--in-place", "note a; await go"));
    world.note("a");
    let second = start(&mut world.work("--until-idle --in-place --capability gpu", "turn"));
    until("the second runner has found nothing", || {
        let events = world.all(ListAuditEvents::default());
        events.iter().filter(|it| it.event_type.as_str() == "session.started").count() == 2
    });
    world.release("go");

    second.wait().ok();
    assert_eq!(world.starts(), ["b"]);
}

#[test]
fn a_runner_exits_when_its_goal_is_cancelled() {
    let world = World::with_tasks(&["a"]);
    let runner = start(&mut world.work("--in-place", "note a; sleep 600"));
    world.note("a");
    world.sh("mindrail goal cancel g");
    assert_has(&runner.wait().exited(1).stdout, "1 cancelled");
}

#[test]
fn a_missing_server_and_bad_options_are_clear_errors() {
    let mut world = World::new();
    world.finish("", "true").ok();
    for flags in ["--parallel 0", "--attempts 0"] {
        assert_has(&world.finish(flags, "true").exited(2).stderr, "must be at least 1");
    }
    for flags in ["--timeout 0s", "--check=", "--goal g --all-goals"] {
        world.finish(flags, "true").exited(2);
    }
    world.server.kill().unwrap();
    let outcome = run(world.work("", "true").env("MINDRAIL_TOKEN", "mr_any")).exited(3);
    assert_has(&outcome.stderr, "start one with `mindrail serve`");
}
