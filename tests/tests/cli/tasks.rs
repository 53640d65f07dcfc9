//! `goal` and `task`.

use crate::support::*;

#[test]
fn goals_and_tasks_can_be_made_and_changed_without_a_file() {
    let site = Site::new();
    let goal = site.json("goal add Ship --key g --criterion Works");
    assert_eq!((&goal["objective"], &goal["successCriteria"]), (&json!("Ship"), &json!(["Works"])));
    assert_eq!(site.mindrail("task add g A --key a").ok(), "task-1 (a): ready\n");
    let added = site.json("task add g B --key b --needs a --capability gpu --priority 1");
    assert_eq!(
        (&added["status"], &added["requiredCapabilities"]),
        (&json!("pending"), &json!(["gpu"]))
    );

    let revised = site.json("task revise b --title C --drop-need task-1 --capability");
    assert_eq!((&revised["title"], &revised["status"]), (&json!("C"), &json!("ready")));
    assert_eq!((&revised["requiredCapabilities"], &revised["priority"]), (&json!([]), &json!(1)));
    site.json("task revise a --needs b");
    assert_shows(&site.mindrail("task revise b --needs a").fails(1), &["cycle"]);
    assert_eq!(each(&site.json("task list --status pending"), "/key"), json!(["a"]));
}

#[test]
fn a_key_names_a_task_where_only_one_goal_has_it() {
    let site = Site::with_tasks(&["shared", "own"]);
    site.apply(&plan("h", &["shared", "task-1"]));
    let id = |name: &str| site.json(&format!("task show {name}"))["task"]["id"].take();
    assert_eq!([id("own"), id("h/shared"), id("goal-1/shared")], ["task-2", "task-3", "task-1"]);
    assert_eq!([id("task-1"), id("h/task-1")], ["task-1", "task-4"]);
    assert_shows(&site.mindrail("task cancel shared").fails(1), &["say which: g/shared, h/shared"]);
    assert_shows(&site.mindrail("task show none").fails(1), &["no task has the id or key `none`"]);
    assert_shows(&site.mindrail("goal show none").fails(1), &["no goal has the id or key `none`"]);

    site.json("goal cancel g");
    assert_eq!([id("shared"), id("own")], ["task-3", "task-2"]);
}

#[test]
fn a_task_is_shown_with_its_holder_and_history() {
    let site = Site::with_tasks(&["a", "b:a"]);
    let holder = site.claim("task-1");
    holder.fenced("RecordCheckpoint", json!({ "summary": "Half way", "progressPercent": 50 }));
    let shown = site.mindrail("task show a").ok();
    assert_shows(&shown, &["worker (agent-1), attempt 1", "task.claimed", "50%", "Half way"]);
    assert_shows(&site.mindrail("task show b").ok(), &["Waits on   task-1 (running)"]);

    holder.complete();
    assert_shows(&site.mindrail("task show a").ok(), &["Half way", "Done", "- out.log"]);
    assert_eq!(
        each(&site.json("task show a")["checkpoints"], "/kind"),
        json!(["progress", "result"])
    );
}

#[test]
fn an_operator_steers_tasks() {
    let site = Site::with_tasks(&["a", "b", "c", "d"]);
    site.claim("task-1").stop("BlockTask", "Which?");
    site.claim("task-2").stop("FailTask", "Broken");
    site.claim("task-3");
    assert_shows(&site.mindrail("task retry a").fails(1), &["INVALID_STATE_TRANSITION"]);
    assert_eq!(site.json("task resume a --note This")["note"], "This");
    assert_eq!(site.json("task retry b --note Again")["note"], "Again");
    assert_eq!(site.json("task revoke c")["status"], "revoked");
    let reason = json!({ "code": "operator.cancelled", "summary": "Moot" });
    assert_eq!(site.json("task cancel d --reason Moot")["task"]["statusReason"], reason);
    let statuses = each(&site.json("task list g"), "/status");
    assert_eq!(statuses, json!(["ready", "ready", "running", "cancelled"]));
}

#[test]
fn all_of_one_goals_failed_tasks_are_retried_at_once() {
    let site = Site::with_tasks(&["a", "b", "c"]);
    site.apply(&plan("h", &["d"]));
    for task in ["task-1", "task-3", "task-4"] {
        site.claim(task).stop("FailTask", "Broken");
    }
    assert_eq!(site.mindrail("goal retry g").ok(), "task-1 (a): ready\ntask-3 (c): ready\n");
    assert_eq!(site.json("goal retry g"), json!([]));
    assert_eq!(each(&site.json("task retry --goal h --note Again"), "/note"), json!(["Again"]));
}

#[test]
fn goals_are_closed_and_cancelled() {
    let site = Site::with_tasks(&["a", "b"]);
    site.apply(&plan("h", &["c"]));
    site.mindrail("goal close g --outcome succeeded").fails(1);
    let closed = site.mindrail("goal close g --outcome failed").ok();
    assert_eq!(closed, "goal-1 (g): failed; 2 open tasks cancelled\n");
    assert_eq!(site.json("goal cancel h")["cancelledTaskCount"], 1);
    assert_eq!(each(&site.json("goal list --status cancelled"), "/key"), json!(["h"]));
    assert_shows(&site.mindrail("goal show g").ok(), &["closed by an operator", "2 cancelled"]);
}
