//! The user's checkout, git's settings, and clean-up.

use crate::world::*;

const SNAPSHOT: &str =
    "git rev-parse HEAD; git symbolic-ref HEAD; git status --short; git diff; git diff --cached";

#[test]
fn the_users_checkout_is_untouched_even_with_git_dir_in_the_environment() {
    let world = World::with_tasks(&["a"]);
    world.sh("echo staged > staged.txt; git add .; echo edit >> shared.txt; touch untracked");
    let before = world.sh(SNAPSHOT);

    let mut work = world.work("--until-idle", &format!("{WRITE}; git add --all"));
    work.env("GIT_DIR", world.repo.join(".git")).env("GIT_WORK_TREE", &world.repo);
    run(work.env("GIT_INDEX_FILE", world.repo.join(".git/index"))).ok();

    assert_eq!(world.sh(SNAPSHOT), before);
    assert_eq!(world.landed(), "shared.txt task-1.txt");
}

#[test]
fn a_child_that_destroys_its_worktree_does_not_lead_git_to_the_checkout_around_it() {
    let world = World::with_tasks(&["a"]);
    world.sh("echo /data >> .git/info/exclude; echo edit >> shared.txt");
    let before = world.sh(SNAPSHOT);
    let mut work = world.work("--until-idle --attempts 1 --data-dir data", "rm .git");
    work.env("MINDRAIL_URL", world.server.url()).env("MINDRAIL_TOKEN", world.server.admin_token());

    run(&mut work).exited(1);
    assert_eq!(world.sh(SNAPSHOT), before);
}

#[test]
fn hooks_and_signing_do_not_get_in_the_way_and_the_users_identity_is_used() {
    let world = World::with_tasks(&["a"]);
    world.finish("", WRITE).ok();
    assert_eq!(world.sh("git log -1 --format=%an mindrail/g"), "MindRail");

    world.sh("git config user.name Owner; git config user.email owner@localhost
        git config commit.gpgSign true; git config gpg.program false; git config merge.ff only");
    for hook in ["pre-commit", "commit-msg", "post-checkout", "reference-transaction"] {
        write_program(&world.repo.join(".git/hooks").join(hook), "#!/bin/sh\nexit 1\n");
    }
    world.plan("g", &["a", "b", "c"]);
    world
        .finish("--parallel 2 --attempts 1", &format!("note $KEY; await b; await c; {WRITE}"))
        .ok();
    assert_eq!(world.sh("git log -1 --merges --format=%an mindrail/g"), "Owner");
}

#[test]
fn the_goals_branch_starts_at_head_and_a_child_starts_in_the_same_subdirectory() {
    let world = World::with_tasks(&["a"]);
    world.sh("git switch -qc topic; mkdir app; touch app/lib.rs; git add .; commit topic");
    run(world.work("--until-idle", WRITE).current_dir(world.repo.join("app"))).ok();
    assert_eq!(world.landed(), "app/lib.rs app/task-1.txt shared.txt");
}

#[test]
fn a_checked_out_goal_branch_is_refused_before_any_claim() {
    let world = World::with_tasks(&["a"]);
    world.sh("git switch -qc mindrail/g");
    world.finish("", WRITE).refused("mindrail/g is checked out in");
    assert_eq!(world.counts().ready, 1);
}

#[test]
fn landing_waits_while_the_user_is_on_the_goals_branch_and_keeps_their_commit() {
    let world = World::with_tasks(&["a"]);
    let runner =
        start(&mut world.work("--until-idle --attempts 1", &format!("note a; await go; {WRITE}")));
    world.note("a");
    world.sh("git switch -q mindrail/g");
    let before = world.sh(SNAPSHOT);
    world.release("go");
    runner.await_saying("cannot land while the goal's branch is checked out");
    assert_eq!(world.sh(SNAPSHOT), before);

    world.sh("touch mine.txt; git add .; commit mine; git switch -q main");
    runner.wait().ok();
    assert_eq!(world.landed(), "mine.txt shared.txt task-1.txt");
}

#[test]
fn a_task_branch_in_the_users_checkout_blocks_the_task() {
    let world = World::with_tasks(&["a"]);
    world.sh("git switch -qc mindrail-task/g/task-1-a");
    let outcome = world.finish("", WRITE).exited(1);
    assert_has(&outcome.stdout, "blocked: mindrail-task/g/task-1-a is checked out in");
    assert_eq!(world.sh("git status --short"), "");
}

#[test]
fn clean_up_keeps_a_worktree_with_uncommitted_files() {
    let world = World::with_tasks(&["a"]);
    world.sh("git config status.showUntrackedFiles no");
    let script = format!(r#"note place "$PWD"; await go; {WRITE}"#);
    let runner = start(&mut world.work_checked("--until-idle", Some("true"), &script));
    world.note("place");
    world.sh("git switch -q mindrail/g");
    world.release("go");
    runner.await_saying("cannot land");
    world.sh(r#"echo precious > "$(cat $NOTES/place)/late.txt"; git switch -q main"#);
    let outcome = runner.wait().ok();

    assert_has(&outcome.stderr, "kept its worktree");
    assert_eq!(world.sh(r#"cat "$(cat $NOTES/place)/late.txt""#), "precious");
}

#[test]
fn a_worktree_that_was_deleted_is_made_again_and_one_of_an_earlier_clone_is_set_aside() {
    let world = World::with_tasks(&["a"]);
    let script = r#"note place "$PWD"; echo more >> work.txt; exit 1"#;
    world.finish("--attempts 1", script).exited(1);
    world.sh(r#"rm -r "$(cat $NOTES/place)"; mindrail task retry a"#);
    world.finish("--attempts 1", script).exited(1);
    assert_eq!(world.sh("git show mindrail-task/g/task-1-a:work.txt"), "more\nmore");

    world.sh("rm -rf .git; git init -q -b main; git add .; commit again; mindrail task retry a");
    world.finish("--attempts 1", WRITE).ok();
    assert_eq!(world.sh(r#"cat "$(cat $NOTES/place).old-1/work.txt""#), "more\nmore");
}

#[test]
fn a_repository_that_cannot_be_used_is_an_error_and_never_worked_in_place() {
    let world = World::with_tasks(&["a"]);
    world.sh("rm -rf .git; git init -q");
    world.finish("", "touch loose").refused("no commit to start from");
    world.sh("rm -rf .git; echo 'gitdir: nowhere' > .git");
    world.finish("", "touch loose").refused("git rev-parse failed");
    assert_eq!(world.counts().ready, 1);
}

#[test]
fn the_opening_line_says_when_an_existing_branch_is_continued() {
    let world = World::with_tasks(&["a"]);
    assert_has(&world.finish("", WRITE).ok().stderr, "\"The goal\" on branch mindrail/g.");
    world.plan("g", &["a", "b"]);
    assert_has(
        &world.finish("", WRITE).ok().stderr,
        ", continuing the existing branch mindrail/g.",
    );
}

#[test]
fn a_branch_that_this_repository_lacks_is_not_said_to_hold_the_work() {
    let world = World::with_tasks(&["a"]);
    world.finish("--in-place", "true").ok();
    assert_eq!(world.finish("--goal g", "true").ok().stdout, "Tasks: 1 of 1 succeeded.\n");
    start(&mut world.work("--goal g", "true")).await_saying("goal-1 has succeeded.\n");
}

#[test]
fn a_branch_in_the_way_of_the_runners_own_gets_advice_before_any_claim() {
    let world = World::with_tasks(&["a"]);
    for name in ["mindrail", "mindrail-task"] {
        world.sh(&format!("git branch {name}"));
        world.finish("", WRITE).refused(&format!("`git branch -m {name} NEW-NAME`"));
        world.sh(&format!("git branch -m {name} my-{name}"));
    }
    assert_eq!(world.counts().ready, 1);
}
