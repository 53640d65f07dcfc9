//! What a check leaves behind, and checks that cannot start.

use mindrail_protocol::*;
use mindrail_testkit::Signal;

use crate::world::*;

const LITTER: &str = "echo check >> shared.txt; git add .
    git -c user.name=C -c user.email=c@localhost commit -qm litter
    echo check >> task-1.txt; touch report.xml; git init -q fixture
    mkdir -p out; echo log > out/.gitignore; touch out/log";

fn assert_only_the_work_is_left(world: &World, files: &str) {
    assert_eq!(world.landed(), files);
    assert_eq!(world.sh("git show mindrail/g:shared.txt mindrail/g:task-1.txt"), "base\na");
    assert_eq!(world.sh("git worktree list | wc -l; git branch --list 'mindrail-task/*'"), "1");
}

fn revoke(world: &World) {
    let reason = Reason { code: Name::from_static("crashed"), summary: Text::clipped("Crashed") };
    world.call(RevokeLease { task_id: TaskId::numbered([1]), reason });
}

#[test]
fn what_a_check_leaves_neither_lands_nor_keeps_the_worktree_and_its_caches_stay() {
    let world = World::with_tasks(&["a"]);
    world.sh("echo cache > .git/info/exclude");
    let check = format!("{LITTER}; test -e cache || {{ touch cache; false; }}");
    let script = format!("turn; [ $TURN = 2 ] || {WRITE}");
    run(&mut world.work_checked("--until-idle --attempts 2", Some(&check), &script)).ok();
    assert_only_the_work_is_left(&world, "shared.txt task-1.txt");
}

#[test]
fn after_a_kill_the_checks_files_are_dropped_and_the_childs_are_kept() {
    let world = World::with_tasks(&["a"]);
    let check = format!("{LITTER}; note checking; sleep 600");
    for (script, moment) in
        [(WRITE, "checking"), ("touch half; note working; sleep 600", "working")]
    {
        let runner = start(&mut world.work_checked("", Some(&check), script));
        world.note(moment);
        runner.stop(Signal::KILL);
        revoke(&world);
    }
    world.finish("--attempts 1", "true").ok();
    assert_only_the_work_is_left(&world, "half shared.txt task-1.txt");
}

#[test]
fn edits_by_hand_after_a_kill_during_the_check_are_set_aside() {
    let world = World::with_tasks(&["a"]);
    let check = format!("{LITTER}; note checking; sleep 600");
    let runner = start(&mut world.work_checked("", Some(&check), WRITE));
    world.note("checking");
    runner.stop(Signal::KILL);
    revoke(&world);
    let worktree = "$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -n 1)";
    world.sh(&format!("echo mine > \"{worktree}/by-hand\""));
    world.finish("--attempts 1", "true").ok();
    assert_only_the_work_is_left(&world, "shared.txt task-1.txt");
    let kept = "$(git for-each-ref --format='%(refname)' refs/mindrail/set-aside)";
    assert_eq!(world.sh(&format!("git show {kept}:by-hand")), "mine");
}

#[test]
fn a_check_that_is_known_not_to_start_is_an_error_before_any_claim() {
    let world = World::with_tasks(&["a"]);
    write_program(&world.repo.join("check.sh"), "#!/bin/sh\n");
    let work = |check: &str| {
        let line = format!("mindrail work --until-idle --backoff 1ms --check '{check}' -- touch x");
        run(&mut world.shell(&line))
    };
    for (check, cause) in [
        ("./check.sh --all", "./check.sh is not committed on HEAD"),
        ("sh check.sh", "check.sh is not committed on HEAD"),
        ("no-such-tool test", "no-such-tool was not found"),
    ] {
        work(check).refused(cause);
    }
    assert_eq!(world.counts().ready, 1);

    world.sh("git add .; commit check");
    work("./check.sh --all").ok();
}

#[test]
fn a_check_that_turns_out_not_to_start_stops_the_runner_and_costs_no_attempt() {
    for check in ["true && ./missing.sh", "./shared.txt"] {
        let world = World::with_tasks(&["a"]);
        run(&mut world.work_checked("--until-idle", Some(check), WRITE))
            .refused("cannot start the check");
        assert_eq!((world.view(1).lease, world.checkpoints(1)), (None, vec![]));
        assert_eq!(world.sh("git show mindrail-task/g/task-1-a:task-1.txt"), "a");
    }
}

#[test]
fn a_check_that_the_task_broke_is_a_failed_attempt() {
    for script in ["rm check.sh", "echo no-such-tool > app.sh"] {
        let world = World::with_tasks(&["a"]);
        write_program(&world.repo.join("check.sh"), "#!/bin/sh\nsh app.sh\n");
        world.sh("git add .; commit check");
        let mut work = world.work_checked("--until-idle --attempts 1", Some("./check.sh"), script);
        assert_has(&run(&mut work).exited(1).stdout, "failed: the check exited with code 127");
    }
}
