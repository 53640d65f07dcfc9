//! Nobody holds a workspace for long, and a held one delays only its own commands.

use std::thread;

use mindrail_protocol::ErrorCode;
use mindrail_testkit::{
    Signal,
    postgres::{Database, Psql},
};
use serde_json::{Value, json};

use crate::support::*;

fn hold(database: &Database, workspaces: &str) -> Psql {
    let lock =
        format!("BEGIN; SELECT FROM mindrail.workspaces WHERE id LIKE '{workspaces}' FOR UPDATE");
    database.session(&format!("SET application_name = 'mindrail'; {lock}")).unwrap()
}

#[test]
fn a_frozen_replica_loses_the_lock_and_commits_nothing_when_it_thaws() {
    let database = database!();
    let mut frozen = replica(database.url());
    let (caller, body) = (Caller::admin(&frozen), merge(goal(), json!({"commandId": "frozen"})));
    // This stops the replica after it has the workspace's lock, at its look for the receipt.
    let obstacle = database.session("BEGIN; LOCK mindrail.lookups").unwrap();
    thread::scope(|scope| {
        let stuck = scope.spawn(|| caller.attempt("CreateGoal", body.clone()));
        wait_for_a_lock_wait(&database);
        frozen.signal(Signal::STOP).unwrap();
        drop(obstacle);
        let free =
            "SELECT count(*) FROM (SELECT FROM mindrail.workspaces FOR UPDATE SKIP LOCKED) free";
        let free_at_first = database.sql(free);
        // Starting takes the lock too, and gives up after ten seconds.
        let other = replica_builder(database.url()).start();
        let created = other.as_ref().map(|it| Caller::admin(it).attempt("CreateGoal", goal()));
        frozen.signal(Signal::CONT).unwrap();
        assert_eq!(free_at_first, "0");
        assert_eq!(created.unwrap().unwrap()["id"], "goal-1");
        // If a sweep was what froze, the command was still queued, and now runs after the other.
        let late = stuck.join().unwrap().map(|mut goal| goal["id"].take());
        assert!([Err(ErrorCode::Unavailable), Ok("goal-2".into())].contains(&late), "{late:?}");
    });
    assert_eq!(caller.call("CreateGoal", body)["id"], "goal-2");
    assert_eq!(caller.goal_count(), 2);
}

#[test]
fn a_replica_that_froze_in_the_middle_of_a_statement_loses_the_lock_too() {
    let database = database!();
    let server = replica(database.url());
    // It stands for a replica that has stopped reading a large answer.
    let mut holder = hold(&database, "default");
    holder
        .send("COPY (SELECT repeat('x', 1000000) FROM generate_series(1, 1000)) TO STDOUT;")
        .unwrap();
    Caller::admin(&server).call("CreateGoal", goal());
    eventually("it says so", || server.log().contains("ended a frozen server's database session"));
}

#[test]
fn locked_workspaces_do_not_stall_the_others_and_their_commands_keep_their_turn() {
    let database = database!();
    let server = replica(database.url());
    let admin = &Caller::admin(&server);
    // Twice as many as the server has writers.
    let names: Vec<Value> = (0..8).map(|it| json!({"workspaceId": format!("held-{it}")})).collect();
    for name in &names {
        admin.call("CreateWorkspace", merge(json!({"name": "W"}), name.clone()));
    }
    let holder = hold(&database, "held-%");
    thread::scope(|scope| {
        let create = |name: &Value| {
            let body = merge(goal(), name.clone());
            scope.spawn(move || admin.attempt("CreateGoal", body))
        };
        let held: Vec<_> = names.iter().map(create).collect();
        let all_writers_wait = "SELECT count(*) = 4 FROM pg_stat_activity
                                WHERE datname = current_database() AND wait_event_type = 'Lock'";
        wait_for_sql(&database, all_writers_wait);
        admin.add_task();
        admin.call("GetWorkspace", names[0].clone());
        assert!(held.iter().all(|call| !call.is_finished()));
        drop(holder);
        held.into_iter().for_each(|call| assert_eq!(call.join().unwrap().unwrap()["id"], "goal-1"));
    });
}

#[test]
fn a_lock_that_is_never_released_gives_unavailable() {
    let database = database!();
    let server = replica(database.url());
    let (admin, holder) = (Caller::admin(&server), hold(&database, "default"));
    let error = admin.send("CreateGoal", goal()).outcome.unwrap_err();
    assert_eq!(error.code, ErrorCode::Unavailable);
    assert!(error.message.contains("locked by another server"), "{}", error.message);
    drop(holder);
    assert_eq!(admin.call("CreateGoal", goal())["id"], "goal-1");
}

fn create_and_cancel(requests: usize) {
    let database = database!();
    let server = replica(database.url());
    let admin = Caller::admin(&server);
    let goal = json!({"goalId": admin.call("CreateGoal", goal())["id"]});
    for request in 0..requests {
        let keyed = |number| merge(task(), json!({"key": format!("{request}-{number}")}));
        let tasks = json!({"tasks": Vec::from_iter((0..10_000).map(keyed))});
        admin.call("CreateTasks", merge(tasks, goal.clone()));
    }
    let reason = json!({"reason": {"code": "done", "summary": "S"}});
    admin.call("CancelGoal", merge(reason, goal.clone()));
    assert_eq!(admin.call("GetWorkspaceSummary", goal)["tasks"]["cancelled"], requests * 10_000);
}

#[test]
fn the_largest_import_commits_and_can_be_cancelled() {
    create_and_cancel(1);
}

#[test]
#[ignore = "slow in a debug build"]
fn the_largest_goal_can_be_cancelled() {
    create_and_cancel(10);
}
