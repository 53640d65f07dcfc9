//! `plan apply`.

use crate::support::*;

#[test]
fn the_example_applies_and_applying_it_again_writes_nothing() {
    let site = Site::new();
    let first = site.apply(EXAMPLE_PLAN);
    assert_eq!(each(&first["added"], "/status"), json!(["ready", "pending", "pending", "pending"]));
    assert_eq!(site.task("task-4")["dependencyTaskIds"], json!(["task-2", "task-3"]));

    let before = site.writes();
    let windows = format!("\u{feff}{}", EXAMPLE_PLAN.replace('\n', "\r\n"));
    site.write(
        "windows.toml",
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    site.write("plan.json", json!(EXAMPLE_PLAN.parse::<toml::Table>().unwrap()).to_string());
    let input = std::fs::File::open(site.server.scratch_dir().join("plan.json")).unwrap();
    for file in ["plan.toml", "windows.toml", "plan.json", "-"] {
        let shown = site.mindrail("plan apply").arg(file).stdin(input.try_clone().unwrap()).ok();
        assert_eq!(shown, "Goal csv-export (goal-1): 4 unchanged\n", "{file}");
    }
    assert_eq!(site.writes(), before);
}

#[test]
fn a_changed_file_adds_revises_and_reports_the_rest_as_its_dry_run_said() {
    let site = Site::with_tasks(&["done", "held", "open", "gone"]);
    site.claim("task-1").complete();
    site.claim("task-2");
    let changed = plan("g", &["done", "held", "open:new", "new"]).replace("Do ", "Now do ");
    let extra =
        "objective = 'O'\nacceptance_criteria = ['C']\ncapabilities = ['gpu']\npriority = 0";
    let changed = changed.replace("'Now do open'", &format!("'Now do open'\n{extra}"));
    site.write("plan.toml", changed.replace("'Goal'", "'Aim'"));

    let before = site.writes();
    let dry = site.json("plan apply plan.toml --dry-run");
    assert_shows(
        &site.mindrail("plan apply plan.toml --dry-run").ok(),
        &[
            "to add\tnew",
            "left alone\theld\ttask-2\ttitle, objective, acceptance_criteria: an agent is working on it",
            "not in the file\tgone\ttask-4\tready",
            "1 to add, 1 to revise, 2 left alone, 1 not in the file, 0 unchanged",
            "A goal cannot be revised; left alone: title",
        ],
    );
    assert_eq!(site.writes(), before);

    let real = site.json("plan apply plan.toml");
    for part in ["goal", "revised", "leftAlone", "notInFile"] {
        assert_eq!(real[part], dry[part]);
    }
    assert_eq!(real["added"], json!([{ "key": "new", "id": "task-5", "status": "ready" }]));
    let open = site.task("task-3");
    let fields =
        "title objective acceptanceCriteria requiredCapabilities priority dependencyTaskIds";
    let values: Value = fields.split(' ').map(|field| open[field].clone()).collect();
    assert_eq!(values, json!(["Now do open", "O", ["C"], ["gpu"], 0, ["task-5"]]));
    assert_eq!(site.task("task-2")["title"], "Do held");
    assert_eq!(site.task("task-4")["status"], "ready");
}

#[test]
fn a_mistake_or_a_dry_run_does_not_even_create_the_goal() {
    let site = Site::new();
    let before = site.writes();
    site.write("bad.toml", plan("g", &["build", "ship:biuld"]));
    assert_eq!(
        site.mindrail("plan apply bad.toml").fails(1),
        "error: bad.toml:11: needs: no task has the key `biuld` (did you mean `build`?)\n"
    );
    assert_shows(&site.mindrail("plan apply none.toml").fails(1), &["cannot read none.toml"]);
    site.write("good.toml", plan("g", &["build"]));
    assert_eq!(site.json("plan apply good.toml --dry-run")["goal"]["created"], true);
    assert_eq!(site.writes(), before);
}

#[test]
fn a_token_that_may_not_revise_adds_nothing_either() {
    let site = Site::with_tasks(&["a"]);
    let (token, before) = (site.agent_token(), site.writes());
    site.write("plan.toml", plan("g", &["a:b", "b"]));
    assert_shows(&site.with_token(&token, "plan apply plan.toml").fails(1), &["controller role"]);
    assert_eq!(site.writes(), before);
}

#[test]
fn edges_can_be_reversed_and_moved_without_a_task_being_ready_in_between() {
    let site = Site::with_tasks(&["a", "b:a", "c:b", "d:c"]);
    site.apply(&plan("g", &["a:b", "b:c", "c:d", "d"]));
    let needs = each(&site.json("task list g"), "/dependencyTaskIds");
    assert_eq!(needs, json!([["task-2"], ["task-3"], ["task-4"], []]));
    let history = site.json("task show b")["events"].take();
    assert_eq!(each(&history, "/transition/to"), json!([null, null]));
}

#[test]
fn a_new_task_reopens_a_goal_that_finished_but_not_one_that_was_ended() {
    let site = Site::with_tasks(&["a"]);
    site.claim("task-1").complete();
    assert_eq!(site.apply(&plan("g", &["a"]))["goal"]["reopened"], false);
    assert_eq!(site.json("goal show g")["goal"]["status"], "succeeded");
    assert_eq!(site.apply(&plan("g", &["a", "b:a"]))["goal"]["reopened"], true);
    assert_eq!(site.json("goal show g")["goal"]["status"], "active");

    site.json("goal cancel g");
    site.write("plan.toml", plan("g", &["a", "b:a", "c"]));
    let refusal = site.mindrail("plan apply plan.toml --dry-run").fails(1);
    assert_shows(&refusal, &["plan.toml:2: the goal `g` was ended (cancelled)"]);
}

#[test]
fn applying_again_keeps_what_an_agent_deferred_to() {
    let site = Site::with_tasks(&["a"]);
    let holder = site.claim("task-1");
    site.with_token(&holder.token, "task add g Found --key found").ok();
    holder.fenced("DeferTask", json!({ "dependencyTaskIds": ["task-2"], "summary": "First that" }));
    assert_eq!(site.apply(&plan("g", &["a"]))["unchanged"], 1);
    assert_eq!(site.task("task-1")["status"], "pending");
}

#[test]
fn a_deferral_to_another_task_of_the_file_is_kept_and_reported() {
    let site = Site::with_tasks(&["a", "b"]);
    let deferral = json!({ "dependencyTaskIds": ["task-2"], "summary": "First that" });
    site.claim("task-1").fenced("DeferTask", deferral);
    let before = site.writes();
    assert_eq!(
        each(&site.apply(&plan("g", &["a", "b"]))["leftAlone"], "/fields"),
        json!([["needs"]])
    );
    assert_eq!(site.writes(), before);

    site.apply(&plan("g", &["a:c", "b", "c"]).replace("Do a", "New"));
    let task = site.task("task-1");
    assert_eq!(
        [&task["title"], &task["dependencyTaskIds"]],
        [&json!("New"), &json!(["task-2", "task-3"])]
    );
}

#[test]
fn a_task_that_is_claimed_during_the_apply_is_left_alone() {
    let site = Site::with_tasks(&["a"]);
    site.write("plan.toml", plan("g", &["a"]).replace("Do a", "New"));
    let relay = Relay::pausing_at(&site, "ReviseTask");
    let mut apply = site.script("plan apply plan.toml --json --url").arg(&relay.url).start();
    let paused = relay.paused();
    site.claim("task-1");
    paused.send(Then::Deliver).unwrap();
    let (code, report) = apply.end();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((code, &report["revised"]), (0, &json!([])));
    assert_eq!(each(&report["leftAlone"], "/key"), json!(["a"]));
}

#[test]
fn ten_thousand_tasks_go_in_one_step_and_the_report_stays_short() {
    let site = Site::new();
    let chain = (1..10_000).map(|n| format!("t{n}:t{}", n + 1)).chain(["t10000".into()]);
    let file = plan("g", &chain.collect::<Vec<_>>());
    site.write("plan.toml", &file);
    let shown = site.mindrail("plan apply plan.toml").ok();
    assert_shows(&shown, &["… 9980 more", "10000 added"]);
    assert!(shown.lines().count() < 30);

    let again = site.apply(&file.replace("Do t9999'", "Changed'"));
    assert_eq!(
        (each(&again["revised"], "/key"), &again["unchanged"]),
        (json!(["t9999"]), &json!(9999))
    );
}
