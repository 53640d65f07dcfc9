//! Permissions that a child asks for.

use mindrail_protocol::*;

use crate::{liveness::await_outliving, world::*};

const ASK: &str = "mindrail permission request repo.push --resource branch:a:b --why 'It is ready'";

/// Asks, and exits with the request undecided.
fn ask_and_leave() -> String {
    format!("{ASK} 2> $NOTES/asked & until grep -qs Waiting $NOTES/asked; do sleep 0.05; done")
}

#[test]
fn a_request_waits_and_exits_0_only_on_allow() {
    for (verdict, code) in [(Verdict::Allow, "0"), (Verdict::Deny, "1")] {
        let world = World::with_tasks(&["a"]);
        let script = format!("turn; {ASK} > $NOTES/answer; note code $?");
        let runner = start(&mut world.work("--until-idle --in-place", &script));
        until("a request waits", || !world.all(ListPendingHumanPermissions::default()).is_empty());
        assert!(!world.has_note("code"));
        world.decide(verdict, "Because.");
        runner.wait().ok();

        assert_eq!(world.note("code"), code);
        assert_eq!(world.starts(), ["a"]);
        assert_eq!(world.note("answer"), format!("{verdict}: Because."));
        let request = world.call(GetPermissionRequest { request_id: RequestId::numbered([1]) });
        assert_eq!(request.resource.unwrap().id.as_str(), "a:b");
    }
}

#[test]
fn the_policy_answers_at_once() {
    for (default_outcome, code) in [(Outcome::Allow, "0"), (Outcome::Deny, "1")] {
        let world = World::with_tasks(&["a"]);
        world.call(SetPolicy { default_outcome, rules: PolicyRules::default() });
        world.finish("--in-place", &format!("{ASK}; note code $?")).ok();
        assert_eq!(world.note("code"), code);
    }
}

#[test]
fn an_approval_survives_the_night() {
    let mut world = World::with_tasks(&["a", "b"]);
    let script = format!(
        "turn; case $KEY.$TURN in a.1) {WRITE}; {};; a.2) {ASK} && touch pushed;; *) {WRITE};; esac",
        ask_and_leave()
    );
    let runner = start(&mut world.work("--until-idle --attempts 1 --lease-seconds 10", &script));

    // The one slot is free for the other task, and the lease lives on.
    world.await_status(2, TaskStatus::Succeeded);
    runner.await_saying("asks for repo.push; `mindrail approve request-1`");
    let lease = world.view(1).lease.unwrap();
    await_outliving(&world);
    world.server.restart().unwrap();
    assert_eq!(world.landed(), "shared.txt task-2.txt");

    world.decide(Verdict::Allow, "Go ahead.");
    runner.wait().ok();
    assert_eq!(world.view(1).latest_checkpoint.unwrap().lease_id, lease.id);
    assert_eq!(world.landed(), "pushed shared.txt task-1.txt task-2.txt");
    let briefing = world.note("a.2.md");
    assert_has(&briefing, "### request-1, repo.push on branch:a:b: ALLOW");
    assert_has(&briefing, "> Go ahead.");
}

#[test]
fn a_denial_too_goes_into_the_briefing_and_waiting_costs_no_attempt() {
    let world = World::with_tasks(&["a"]);
    let script = format!("turn; if [ $TURN = 1 ]; then {}; exit 7; fi", ask_and_leave());
    let runner = start(&mut world.work("--until-idle --in-place --attempts 1", &script));
    runner.await_saying("asks for repo.push");
    world.decide(Verdict::Deny, "Not today.");

    runner.wait().ok();
    assert_has(&world.note("a.2.md"), ": DENY");
    assert_has(&world.note("a.2.md"), "> Not today.\n\nDo not do it.");
}

#[test]
fn a_task_that_is_cancelled_while_it_waits_is_let_go() {
    let world = World::with_tasks(&["a"]);
    let runner = start(&mut world.work("--until-idle", &ask_and_leave()));
    runner.await_saying("asks for repo.push");
    world.sh("mindrail task cancel a");
    runner.wait().exited(1);
}

#[test]
fn a_child_that_gave_up_just_before_the_answer_came_is_started_again() {
    let world = World::with_tasks(&["a"]);
    let give_up = format!("{}; kill $!; wait; note gone; await go", ask_and_leave());
    let script = format!("turn; if [ $TURN = 1 ]; then {give_up}; fi");
    let runner = start(&mut world.work("--until-idle --in-place", &script));
    world.note("gone");
    world.decide(Verdict::Allow, "Just in time.");
    world.release("go");

    runner.wait().ok();
    assert_eq!(world.starts(), ["a", "a"]);
    assert_has(&world.note("a.2.md"), "> Just in time.");
}
