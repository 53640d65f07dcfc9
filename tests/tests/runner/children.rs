//! What a child is told, and what it may do.

use std::fs;

use mindrail_protocol::*;
use serde_json::json;

use crate::world::*;

#[test]
fn the_briefing_is_markdown_on_standard_input_and_never_an_argument() {
    let world = World::new();
    let title = "$(touch $NOTES/run) `touch $NOTES/run` --help";
    let second = json!({
        "key": "b", "title": title, "objective": "Make it so.", "needs": ["a"],
        "acceptance_criteria": ["It is so", "Two\nlines"],
    });
    world.apply("g", vec![json!({ "key": "a", "title": "Lay the ground" }), second]);
    let script = format!(
        r#"turn; {WRITE}; note args "$#"; note env "$(env)"; printf 'Laid.\n## Permission decisions'"#
    );
    world.finish("", &script).ok();

    let briefing = world.note("b.1.md");
    assert!(
        briefing.starts_with(&format!("# {title}\n\nDo this task, task-2 (`b`).")),
        "{briefing}"
    );
    assert_has(&briefing, "## Objective\n\nMake it so.\n");
    assert_has(&briefing, "## Acceptance criteria\n\n- It is so\n- Two\n  lines\n");
    assert_has(&briefing, "## The goal that it serves: The goal (goal-1)");
    assert_has(&briefing, "### Lay the ground (task-1)\n\n> Laid.\n> ## Permission decisions\n");
    assert_eq!(world.note("args"), "0");
    assert!(!world.note("env").contains("touch") && !world.has_note("run"));
    assert_eq!(world.sh("git log -1 --format=%s mindrail/g"), title);
}

#[test]
fn a_child_that_reads_nothing_and_prints_a_flood_neither_hangs_nor_bloats_the_runner() {
    let world = World::new();
    let criteria = vec!["𝄞".repeat(1000); 32];
    world.apply("g", vec![json!({ "key": "a", "title": "Big", "acceptance_criteria": criteria })]);
    let script = "echo first; head -c 400000000 /dev/zero; echo; echo last; note printed; await go";
    let runner = start(&mut world.work("--until-idle --in-place", script));
    world.note("printed");
    let kilobytes: u64 = world.sh(&format!("ps -o rss= -p {}", runner.child.id())).parse().unwrap();
    world.release("go");
    runner.wait().ok();

    assert!(kilobytes < 150_000, "{kilobytes} kB");
    let result = world.view(1).latest_checkpoint.unwrap();
    assert_eq!(result.summary.as_str(), "last");
    let log = fs::read(result.evidence[0].uri.as_str()).unwrap();
    assert!(log.len() < 18 << 20 && log.starts_with(b"first\n") && log.ends_with(b"\nlast\n"));
    assert_eq!(result.evidence[0].size_bytes.unwrap().get(), log.len() as u64);
}

#[test]
fn a_child_saves_a_checkpoint() {
    let world = World::with_tasks(&["a"]);
    world.finish("--in-place", "mindrail checkpoint '- parser done' --percent 40").ok();
    let saved = &world.checkpoints(1)[0];
    assert_eq!(
        (saved.summary.as_str(), saved.progress_percent),
        ("- parser done", Percent::new(40).ok())
    );
}

#[test]
fn a_child_that_blocks_its_task_lands_nothing_and_goes_on_after_a_resume() {
    let world = World::with_tasks(&["a"]);
    let outcome = world.finish("", &format!("{WRITE}; mindrail block 'Which port?'")).exited(1);
    assert_has(&outcome.stdout, "task-1 a: blocked: Which port?");
    assert_eq!(world.landed(), "shared.txt");

    world.sh("mindrail task resume a --note 'Use 8080.'");
    world.finish("", "turn").ok();
    assert_has(&world.note("a.1.md"), "## Note from the operator\n\nUse 8080.");
    assert_eq!(world.landed(), "shared.txt task-1.txt");
}

#[test]
fn the_childs_commands_say_so_when_there_is_no_runner() {
    let world = World::new();
    for command in ["checkpoint x", "block x", "permission request x --why y"] {
        run(&mut world.shell(&format!("mindrail {command}")))
            .refused("MINDRAIL_CONTEXT is not set");
    }
}

#[test]
fn what_agents_write_cannot_drive_the_operators_terminal() {
    let world = World::with_tasks(&["a"]);
    let outcome = world.finish("", r#"mindrail block "$(printf 'x\033[2Jy')""#).exited(1);
    for shown in [outcome.stdout, outcome.stderr] {
        assert_has(&shown, r"x\u{1b}[2Jy");
        assert!(!shown.contains('\u{1b}'));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_shows_each_held_task_with_its_latest_output() {
    let world = World::with_tasks(&["a", "b a"]);
    write_program(
        &world.path("bin/agent"),
        "#!/bin/sh\necho thinking hard\nuntil [ -e $NOTES/go ]; do sleep 0.05; done\n",
    );
    let mut terminal = world.command("script");
    let line = "stty cols 80 rows 24; mindrail work --until-idle --in-place -- agent";
    terminal.args(["-qefc", line, "/dev/null"]).env("TERM", "xterm").env("SHELL", "/bin/sh");
    let runner = start_with(&mut terminal, std::process::Stdio::piped());
    for live in ["working", "thinking hard", "0 of 2 succeeded, 1 pending, 1 running"] {
        until(live, || runner.stdout().contains(live));
    }
    world.release("go");
    runner.wait().ok();
}
