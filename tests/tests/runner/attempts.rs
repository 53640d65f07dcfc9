//! Failed attempts, and outages.

use mindrail_protocol::*;
use mindrail_testkit::Signal;

use crate::world::*;

fn first_lines(world: &World, task: u64) -> Vec<String> {
    let first = |it: &Checkpoint| it.summary.as_str().lines().next().unwrap().to_owned();
    world.checkpoints(task).iter().map(first).collect()
}

#[test]
fn each_failed_attempt_is_a_checkpoint_and_the_third_fails_the_task() {
    let world = World::with_tasks(&["a"]);
    let outcome = world.finish("", "turn; [ $TURN = 2 ] && kill -9 $$; exit $TURN").exited(1);

    let expected = [
        "Attempt 1 failed: the command exited with code 1",
        "Attempt 2 failed: the command was ended by signal 9",
        "Attempt 3 failed: the command exited with code 3",
    ];
    assert_eq!(first_lines(&world, 1), expected);
    assert_eq!(
        world.view(1).task.status_reason.unwrap().code.as_str(),
        "runner.attempts-exhausted"
    );
    assert_has(&outcome.stderr, "trying again in 5ms");
    assert_has(&outcome.stderr, "trying again in 10ms");
}

#[test]
fn a_back_off_holds_the_lease_and_frees_the_slot() {
    let world = World::with_tasks(&["a", "b"]);
    let script = format!("turn; [ $KEY = b ] && {WRITE}");
    let _runner = start(&mut world.work("--backoff 1h", &script));
    world.await_status(2, TaskStatus::Succeeded);

    assert_eq!(world.starts(), ["a", "b"]);
    assert_eq!(world.view(1).lease.unwrap().fencing_token.get(), 1);
}

#[test]
fn a_restart_does_not_reset_the_count_but_a_retry_does() {
    let world = World::with_tasks(&["a"]);
    for _ in 0..2 {
        let runner = start(&mut world.work("--backoff 1h", "turn; false"));
        runner.await_saying("trying again");
        runner.stop(Signal::TERM).exited(143);
    }
    world.finish("", "turn; false").exited(1);
    assert_eq!(world.starts().len(), 3);
    assert_has(&world.note("a.3.md"), "This is attempt 3 of 3.");

    world.sh("mindrail task retry a");
    world.finish("", "turn; false").exited(1);
    assert_eq!(world.starts().len(), 6);
}

#[test]
fn stopping_the_runner_costs_no_attempt() {
    let world = World::with_tasks(&["a"]);
    let runner = start(&mut world.work("--attempts 2", "echo half > half.txt; note a; sleep 600"));
    world.note("a");
    runner.stop(Signal::INT).exited(130);

    world.finish("--attempts 2", "turn; [ $TURN = 2 ]").ok();
    assert_eq!(world.landed(), "half.txt shared.txt");
}

#[test]
fn nothing_starts_during_the_pause_after_three_tasks_have_failed() {
    let world = World::with_tasks(&["a", "b", "c", "d", "e", "f"]);
    let runner = start(&mut world.work("--in-place --backoff 1h", "turn; false"));
    runner.await_saying("pausing for 3h.");
    world.await_status(4, TaskStatus::Running);
    runner.stop(Signal::TERM);
    assert_eq!(world.starts(), ["a", "b", "c"]);
}

#[test]
fn a_long_outage_has_growing_pauses_and_does_not_drain_the_plan() {
    let keys: Vec<_> = (1..=12).map(|number| format!("t{number}")).collect();
    let world = World::with_tasks(&keys.iter().map(String::as_str).collect::<Vec<_>>());
    let script = "turn; [ $(wc -l < $NOTES/starts) -gt 10 ]";
    let said = world.finish("--in-place --attempts 1", script).exited(1).stderr;
    let pauses: Vec<_> =
        said.lines().filter_map(|line| line.split("pausing for ").nth(1)).collect();
    assert_eq!(pauses[..4], ["15ms.", "30ms.", "60ms.", "120ms."], "{said}");

    // Only the two that failed before it looked like an outage have paid for it.
    assert_eq!((world.counts().failed, world.counts().succeeded), (2, 10));
    assert_has(&first_lines(&world, 3)[0], "Not counted, since other tasks fail too");
}

#[test]
fn a_run_whose_tasks_are_all_hopeless_still_ends() {
    let world = World::with_tasks(&["a", "b", "c"]);
    world.finish("--in-place --attempts 1 --backoff 1ms", "false").exited(1);
    assert_eq!(world.counts().failed, 3);
}

#[test]
fn a_command_that_cannot_start_is_an_error_before_any_claim() {
    let world = World::with_tasks(&["a"]);
    write_program(&world.repo.join("windows.sh"), "#!/bin/sh\r\ntrue\r\n");
    write_program(&world.repo.join("orphan.sh"), "#!/usr/bin/env no-such-language\n");
    write_program(&world.repo.join("bare.sh"), "true\n");
    for (program, cause) in [
        ("no-such-agent", "cannot start no-such-agent: it is not in PATH"),
        ("./missing.sh", "there is no such file"),
        ("./shared.txt", "it is not executable"),
        ("bare.sh", "write ./bare.sh"),
        ("./bare.sh", "must begin with a line such as #!/bin/sh"),
        ("./windows.sh", "Windows line endings"),
        ("./orphan.sh", "its interpreter no-such-language was not found"),
    ] {
        run(&mut world.shell(&format!("mindrail work --until-idle -- {program}"))).refused(cause);
    }
    assert_eq!(world.counts().ready, 1);
}

#[test]
fn a_command_that_vanishes_stops_the_runner_and_fails_no_task() {
    let world = World::with_tasks(&["a", "b a"]);
    write_program(&world.path("bin/agent"), "#!/bin/sh\nrm \"$0\"\n");
    run(&mut world.shell("mindrail work --until-idle --in-place -- agent")).refused("cannot start");
    assert_eq!((world.view(2).lease, world.checkpoints(2)), (None, vec![]));
}

#[test]
fn a_timeout_ends_the_command_or_the_check_and_is_a_failed_attempt() {
    let world = World::with_tasks(&["a"]);
    let flags = "--until-idle --in-place --attempts 2 --timeout 3s";
    let script = "turn; if [ $TURN = 1 ]; then sleep 600 & note pid $!; wait; fi";
    run(&mut world.work_checked(flags, Some("sleep 600"), script)).exited(1);

    let expected = [
        "Attempt 1 failed: the command ran past --timeout",
        "Attempt 2 failed: the check ran past --timeout",
    ];
    assert_eq!(first_lines(&world, 1), expected);
    assert!(!is_alive(&world.note("pid")));
}
