//! Keeping the lease, and ending the child when it is gone.

use mindrail_protocol::*;
use mindrail_testkit::Signal;

use crate::world::*;

/// A child and a grandchild that run until they are ended.
const FAMILY: &str = r#"sleep 600 & note pids "$$ $!"; wait"#;

fn await_family_gone(world: &World) {
    for pid in world.note("pids").split(' ') {
        until("the child's processes end", || !is_alive(pid));
    }
}

fn start_family(world: &World, flags: &str, script: &str) -> Running {
    let runner = start(&mut world.work(flags, script));
    assert!(world.note("pids").split(' ').all(is_alive));
    runner
}

/// Waits until the first task's lease has outlived the expiry that it has now.
pub(crate) fn await_outliving(world: &World) {
    let first = world.view(1).lease.unwrap();
    until("the lease is renewed past its first expiry", || {
        world.call(GetLease { lease_id: first.id.clone() }).updated_at > first.expires_at
    });
    assert_eq!(world.view(1).lease.unwrap().id, first.id);
}

#[test]
fn the_lease_is_renewed_however_long_the_child_is_silent() {
    let world = World::with_tasks(&["a"]);
    let runner =
        start(&mut world.work("--until-idle --in-place --lease-seconds 6", "note a; await go"));
    world.note("a");
    await_outliving(&world);
    world.release("go");
    runner.wait().ok();
}

#[test]
fn a_server_restart_within_the_lease_is_ridden_out() {
    let mut world = World::with_tasks(&["a", "b a"]);
    let script = format!("turn; await go; {WRITE}; note $KEY");
    let runner = start(&mut world.work("--until-idle --parallel 2 --attempts 1", &script));
    world.starts();
    world.server.kill().unwrap();
    world.release("go");
    world.note("a");
    runner.await_saying("Still trying");
    world.server.restart().unwrap();

    runner.wait().ok();
    assert_eq!(world.starts(), ["a", "b"]);
    assert_eq!(world.view(1).latest_checkpoint.unwrap().fencing_token.get(), 1);
}

#[test]
fn a_server_that_stays_away_for_the_whole_lease_ends_the_child() {
    let mut world = World::with_tasks(&["a"]);
    let runner = start_family(&world, "--in-place --lease-seconds 6", FAMILY);
    world.server.kill().unwrap();
    await_family_gone(&world);
    runner.await_saying("lease lost: the server was out of reach for the whole lease");
    runner.stop(Signal::TERM).exited(143);
}

#[test]
fn cancelling_the_task_ends_the_whole_group_and_lands_nothing() {
    let world = World::with_tasks(&["a"]);
    let runner = start_family(&world, "--until-idle", &format!("{WRITE}; {FAMILY}"));
    world.sh("mindrail task cancel a");
    await_family_gone(&world);

    assert_has(&runner.wait().exited(1).stderr, "task-1 a: cancelled");
    assert_eq!(world.landed(), "shared.txt");
    assert_eq!(world.sh("git show mindrail-task/g/task-1-a:task-1.txt"), "a");
}

#[test]
fn a_task_that_is_cancelled_during_its_check_does_not_land() {
    let world = World::with_tasks(&["a"]);
    let runner =
        start(&mut world.work_checked("--until-idle", Some("note check; await go"), WRITE));
    world.note("check");
    world.sh("mindrail task cancel a; touch $NOTES/go");
    runner.wait().exited(1);
    assert_eq!(world.landed(), "shared.txt");
}

#[test]
fn a_lost_lease_ends_the_child_before_another_enters_its_worktree() {
    let world = World::with_tasks(&["a"]);
    let script = format!(
        "turn; if [ $TURN = 1 ]; then trap '' TERM; {FAMILY}; fi
        ps -o stat= -p $(cut -d' ' -f1 $NOTES/pids) && note overlap; {WRITE}"
    );
    let runner = start_family(&world, "--until-idle --parallel 2", &script);
    let reason = Reason { code: Name::from_static("stuck"), summary: Text::clipped("Stuck") };
    world.call(RevokeLease { task_id: TaskId::numbered([1]), reason });

    assert_has(&runner.wait().ok().stderr, "lease lost");
    await_family_gone(&world);
    assert!(!world.has_note("overlap"));
}

#[test]
fn stopping_the_runner_ends_the_group_and_gives_the_task_back() {
    let world = World::with_tasks(&["a"]);
    let script = format!("trap 'note farewell; exit' TERM; {FAMILY}");
    start_family(&world, "", &script).stop(Signal::TERM).exited(143);

    await_family_gone(&world);
    assert!(world.has_note("farewell"));
    assert_eq!(world.view(1).lease, None);
    assert!(world.all(ListTokens::default()).iter().all(|token| token.revoked_at.is_some()));
}

#[test]
fn sigkill_of_the_runner_ends_even_a_group_that_ignores_sigterm() {
    let world = World::with_tasks(&["a"]);
    start_family(&world, "", &format!("trap '' TERM; {FAMILY}")).stop(Signal::KILL);
    await_family_gone(&world);
    until("the context is removed", || world.sh("ls $TMPDIR").is_empty());
}

#[test]
fn a_killed_supervisor_takes_its_group_with_it() {
    let world = World::with_tasks(&["a"]);
    let script = format!("note supervisor $PPID; {FAMILY}");
    let runner = start_family(&world, "--until-idle --attempts 1", &script);
    world.sh(&format!("kill -9 {}", world.note("supervisor")));
    await_family_gone(&world);
    assert_has(&runner.wait().exited(1).stdout, "its supervisor was killed");
}

#[test]
fn what_a_child_leaves_in_the_background_is_ended_and_does_not_hold_up_its_task() {
    let world = World::with_tasks(&["a"]);
    world.finish("--in-place", "sleep 600 & note pids $!").ok();
    await_family_gone(&world);
}
