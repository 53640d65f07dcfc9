//! From a plan to a finished branch.

use std::fs;

use mindrail_protocol::*;
use mindrail_testkit::Signal;

use crate::world::*;

const PLAN: &str = r#"
[goal]
key = "greeter"
title = "Ship a greeter"

[[task]]
key = "english"
title = "Greet in English"

[[task]]
key = "french"
title = "Greet in French"

[[task]]
key = "index"
title = "List the greetings"
needs = ["english", "french"]
"#;

const AGENT: &str = r#"#!/bin/sh
case $MINDRAIL_TASK_KEY in
index) cat english.txt french.txt > index.txt ;;
*) head -n 1 > "$MINDRAIL_TASK_KEY.txt" ;;
esac
"#;

#[test]
fn the_quick_start_ends_with_every_change_on_the_goals_branch() {
    let world = World::new();
    fs::write(world.repo.join("plan.toml"), PLAN).unwrap();
    write_program(&world.repo.join("agent.sh"), AGENT);

    world.sh("mindrail plan apply plan.toml");
    let runner = start(
        &mut world
            .shell("exec mindrail work --parallel 4 --check 'test -s shared.txt' -- ./agent.sh"),
    );
    runner.await_saying("goal-1 has succeeded. Its work is on mindrail/greeter.");
    runner.stop(Signal::INT).exited(130);

    let index = world.sh("git show mindrail/greeter:index.txt");
    assert_eq!(index, "# Greet in English\n# Greet in French");
    assert_eq!(world.sh("git branch --format='%(refname:short)'"), "main\nmindrail/greeter");
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
    assert_eq!(world.sh("ls .git/mindrail/greeter"), "");
}

#[test]
fn a_completed_task_has_its_output_as_summary_and_its_commit_and_logs_as_evidence() {
    let world = World::with_tasks(&["a"]);
    let script =
        format!(r"{WRITE}; seq 5000; echo warning >&2; printf '\033[32mAll done\033[0m\0.\n'");
    run(&mut world.work_checked("--until-idle", Some("echo checked"), &script)).ok();

    let result = world.view(1).latest_checkpoint.unwrap();
    assert_eq!(result.kind, CheckpointKind::Result);
    assert!(result.summary.as_str().ends_with("5000\nwarning\nAll done."), "{}", result.summary);
    let [commit, log, check_log] = &result.evidence[..] else { panic!("{result:?}") };
    assert_eq!(commit.uri.as_str(), format!("git:{}", world.sh("git rev-parse mindrail/g")));
    let text = fs::read_to_string(log.uri.as_str()).unwrap();
    assert!(text.starts_with("1\n2\n"));
    assert_eq!(log.sha256, Some(mindrail_application::Secret::from(text).sha256()));
    assert_eq!(fs::read_to_string(check_log.uri.as_str()).unwrap(), "checked\n");
    assert_eq!(world.sh("git log -1 --format=%B mindrail/g"), "Do a\n\nMindRail-Task: task-1");
}

#[test]
fn the_check_sees_one_task_at_a_time_merged_with_the_goals_branch() {
    let world = World::with_tasks(&["a", "b", "c"]);
    let script = format!("note $KEY; await a; await b; await c; {WRITE}");
    let check = r#"mkdir "$NOTES/checking" || note overlap
        ls task-* | wc -l >> "$NOTES/seen"; sleep 0.2; rmdir "$NOTES/checking""#;
    run(&mut world.work_checked("--until-idle --parallel 3", Some(check), &script)).ok();

    assert!(!world.has_note("overlap"));
    assert_eq!(world.note("seen").replace(' ', ""), "1\n2\n3");
    assert_eq!(world.landed(), "shared.txt task-1.txt task-2.txt task-3.txt");
}

#[test]
fn work_that_fails_the_check_stays_off_the_goals_branch_and_is_kept() {
    let world = World::with_tasks(&["a"]);
    let check = Some("echo 3 tests failed; exit 4");
    let script = format!("turn; {WRITE}");
    run(&mut world.work_checked("--until-idle --attempts 2", check, &script)).exited(1);

    assert_eq!(world.landed(), "shared.txt");
    assert_eq!(world.sh("git show mindrail-task/g/task-1-a:task-1.txt"), "a");
    let briefing = world.note("a.2.md");
    assert_has(&briefing, "> Attempt 1 failed: the check exited with code 4\n> \n> 3 tests failed");
}

#[test]
fn a_task_keeps_one_worktree_across_attempts_and_runs() {
    let world = World::with_tasks(&["a"]);
    let script = "turn; pwd >> $NOTES/places; echo $TURN >> turns.txt; [ $TURN = 3 ]";
    world.finish("--attempts 2", script).exited(1);
    world.sh("mindrail task retry a");
    world.finish("", script).ok();

    assert_eq!(world.sh("git show mindrail/g:turns.txt"), "1\n2\n3");
    assert_eq!(world.sh("sort -u $NOTES/places | wc -l"), "1");
}

#[test]
fn the_childs_own_commits_land_even_from_a_branch_of_its_own() {
    let world = World::with_tasks(&["a"]);
    let script = "git switch -qc feature; echo 1 > one.txt; git add .
        git -c user.name=A -c user.email=a@localhost commit -qm 'My own words'; echo 2 > two.txt";
    world.finish("", script).ok();

    assert_eq!(world.landed(), "one.txt shared.txt two.txt");
    assert_eq!(world.sh("git log --format=%s mindrail/g"), "Do a\nMy own words\nfirst");
}

#[test]
fn no_change_is_a_failed_attempt_unless_it_is_allowed() {
    let world = World::with_tasks(&["a"]);
    let outcome = world.finish("--attempts 1", "echo Sorry, I cannot.").exited(1);
    assert_has(&outcome.stdout, "task-1 a: failed: the command changed nothing");

    world.sh("mindrail task retry a");
    world.finish("--allow-empty", "true").ok();
    assert_eq!(world.sh("git rev-parse mindrail/g"), world.sh("git rev-parse main"));
}

#[test]
fn undoing_an_earlier_attempt_is_no_change() {
    let world = World::with_tasks(&["a"]);
    let script = "turn; if [ $TURN = 1 ]; then touch junk; exit 1; fi; rm junk";
    assert_has(&world.finish("--attempts 2", script).exited(1).stdout, "changed nothing");
}

#[test]
fn a_crash_between_landing_and_completing_costs_no_attempt() {
    let world = World::with_tasks(&["a"]);
    let git = world.sh("command -v git");
    let fatal_git = format!(
        "#!/bin/sh\n'{git}' \"$@\" || exit\ncase \"$*\" in *'mindrail: land'*) kill -9 $PPID;; esac\n"
    );
    write_program(&world.path("bin/git"), &fatal_git);
    let script = format!("turn; {WRITE}; echo Wrote it.");
    assert_eq!(world.finish("--attempts 1", &script).code, None);
    assert_eq!((world.status(1), &*world.landed()), (TaskStatus::Running, "shared.txt task-1.txt"));

    let reason = Reason { code: Name::from_static("crashed"), summary: Text::clipped("Crashed") };
    world.call(RevokeLease { task_id: TaskId::numbered([1]), reason });
    world.finish("--attempts 1", &script).ok();
    assert_eq!(world.starts(), ["a"]);
    assert_eq!(world.view(1).latest_checkpoint.unwrap().summary.as_str(), "Wrote it.");
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
}

#[test]
fn a_missing_dependency_commit_blocks_the_task_until_it_is_fetched() {
    let world = World::with_tasks(&["a"]);
    world.sh("git clone -q . ../clone");
    world.finish("", WRITE).ok();
    world.plan("g", &["a", "b a"]);
    let in_clone = |script| {
        run(world.work("--until-idle --attempts 1", script).current_dir(world.path("clone")))
    };

    let commit = world.sh("git rev-parse mindrail/g");
    let outcome = in_clone("note ran").exited(1);
    assert_has(
        &outcome.stdout,
        &format!("blocked: this repository lacks the commit {commit} of task-1"),
    );
    assert!(!world.has_note("ran"));

    world.sh("git -C ../clone fetch -q; mindrail task resume b");
    assert_has(&in_clone("true").exited(1).stdout, "changed nothing");
    world.sh("mindrail task retry b");
    in_clone("cp task-1.txt copy.txt").ok();
    assert_eq!(world.sh("git -C ../clone show mindrail/g:copy.txt"), "a");
}

#[test]
fn keys_that_git_refuses_get_branches_of_their_own() {
    let world = World::new();
    let long = "k".repeat(128);
    for goal in ["v1:api", "v1-api", "a..b", "x.lock", "end."] {
        world.plan(goal, &["a:b..c.lock", &long]);
    }
    world.finish("--all-goals --parallel 2", WRITE).ok();

    let branches = world.sh("git branch --list 'mindrail/*' --format='%(refname:lstrip=3)'");
    assert_eq!(branches, "a=.b\nend=\nv1+api\nv1-api\nx=lock");
    assert_eq!(
        world.sh("git ls-tree --name-only mindrail/v1+api"),
        "shared.txt\ntask-1.txt\ntask-2.txt"
    );
}

#[test]
fn two_runners_share_a_repository_and_lose_nothing() {
    let world = World::with_tasks(&["a", "b", "c", "d", "e", "f"]);
    let script = format!("turn; note $KEY; await a; await b; await c; await d; {WRITE}");
    let first = start(&mut world.work("--until-idle --parallel 2", &script));
    let mut second = world.work("--until-idle --parallel 2", &script);
    second.env("MINDRAIL_DATA_DIR", world.path("other")).env("MINDRAIL_URL", world.server.url());
    run(second.env("MINDRAIL_TOKEN", world.server.admin_token())).ok();
    first.wait().ok();

    assert_eq!(world.starts().len(), 6);
    assert_eq!(world.landed().matches("task-").count(), 6);
}

#[test]
fn in_place_and_outside_a_repository_the_child_works_where_the_runner_does() {
    let world = World::with_tasks(&["a"]);
    world.finish("--in-place", "touch here").ok();
    assert_eq!(world.sh("git status --short; git branch"), "?? here\n* main");

    world.plan("g", &["a", "b"]);
    let check = Some("pwd -P > checked");
    run(world.work_checked("--until-idle", check, "true").current_dir(world.path("home"))).ok();
    assert_eq!(world.sh("cat ../home/checked"), world.sh("cd ../home; pwd -P"));
}
