//! The database, the network and the servers all fail, and nothing is lost.

use std::thread;

use mindrail_protocol::{CheckpointKind, ErrorCode, TaskStatus};
use mindrail_testkit::{
    chaos::{Work, Workload, check},
    postgres::{self, Cut, Proxy},
};
use serde_json::json;

use crate::support::*;

#[test]
fn without_its_database_a_server_is_unavailable_and_then_recovers_by_itself() {
    let Some(mut cluster) = postgres::cluster() else { return };
    let server = replica(&cluster.url());
    let admin = Caller::admin(&server);
    let agent = Caller::with(&server, &admin.hire().0);
    let claim =
        json!({"sessionId": agent.call("StartSession", json!({}))["id"], "waitSeconds": 50});
    admin.call("CreateGoal", goal());
    thread::scope(|scope| {
        let waiter = scope.spawn(|| agent.attempt("ClaimNextTask", claim));
        wait_for_a_waiter(&server);
        cluster.stop().unwrap();
        assert_eq!(waiter.join().unwrap(), Err(ErrorCode::Unavailable));
    });
    for caller in [&admin, &agent] {
        assert_eq!(caller.attempt("CreateGoal", goal()), Err(ErrorCode::Unavailable));
        assert_eq!(caller.attempt("ListGoals", json!({})), Err(ErrorCode::Unavailable));
    }
    assert_eq!((get(&server, "/healthz").0, get(&server, "/readyz").0), (200, 503));

    cluster.resume().unwrap();
    eventually("it is ready", || get(&server, "/readyz").0 == 200);
    assert_eq!(agent.call("CreateGoal", goal())["id"], "goal-2");
}

#[test]
fn a_frozen_database_gives_every_caller_unavailable() {
    let database = database!();
    let proxy = Proxy::start(&database).unwrap();
    let server = replica(proxy.url());
    // One after another at a timeout each, these would take far longer than the client waits.
    let client = server.client(server.admin_token()).with_patience(std::time::Duration::ZERO);
    let admin = &Caller(client);
    proxy.freeze();
    thread::scope(|scope| {
        for (operation, body) in [("CreateGoal", goal()), ("ListGoals", json!({}))] {
            for body in std::iter::repeat_n(body, 48) {
                scope.spawn(move || {
                    assert_eq!(admin.attempt(operation, body), Err(ErrorCode::Unavailable));
                });
            }
        }
    });
    proxy.thaw();
    eventually("it recovers", || admin.attempt("CreateGoal", goal()).is_ok());
    assert_eq!(admin.goal_count(), 1);
}

#[test]
fn connections_that_went_stale_while_idle_fail_no_call() {
    let database = database!();
    let proxy = Proxy::start(&database).unwrap();
    let server = replica(proxy.url());
    let admin = Caller::admin(&server);
    let dropped_by_a_firewall = || (proxy.freeze(), proxy.thaw()).1;
    let ways: [&dyn Fn(); 3] = [&|| (), &|| database.end_sessions(), &dropped_by_a_firewall];
    for (earlier, go_stale) in ways.into_iter().enumerate() {
        go_stale();
        // Enough for each of the writers to have a turn.
        (0..4).for_each(|_| drop(admin.call("CreateGoal", goal())));
        assert_eq!(admin.goal_count(), 4 * (earlier + 1));
    }
}

#[test]
fn a_retry_settles_a_commit_whose_outcome_was_unknown() {
    let database = database!();
    let proxy = Proxy::start(&database).unwrap();
    let (cut_off, other) = (replica(proxy.url()), replica(database.url()));
    let mut goals = 0;
    for (cut, has_committed) in [(Cut::BeforeCommit, false), (Cut::AfterCommit, true)] {
        for retried_on in [&cut_off, &other] {
            let body = merge(goal(), json!({"commandId": format!("unknown-{goals}")}));
            proxy.cut(cut);
            let first = Caller::admin(&cut_off).attempt("CreateGoal", body.clone());
            assert_eq!(first, Err(ErrorCode::Unavailable));
            let admin = Caller::admin(retried_on);
            assert_eq!(admin.goal_count(), goals + usize::from(has_committed));

            let retry = admin.send("CreateGoal", body);
            assert_eq!((retry.outcome.is_ok(), retry.replayed), (true, Some(has_committed)));
            goals += 1;
            assert_eq!(admin.goal_count(), goals);
        }
    }
}

#[test]
fn a_plan_finishes_while_each_server_is_killed_and_the_database_restarts() {
    let Some(mut cluster) = postgres::cluster() else { return };
    let mut servers = [replica(&cluster.url()), replica(&cluster.url())];
    let workload = Workload::start(&servers, Work::Plan(5000), 64).unwrap();
    for (server, completed) in servers.iter_mut().zip([500, 1500]) {
        workload.wait_for(completed).unwrap();
        server.kill().unwrap();
        workload.wait_for(completed + 500).unwrap();
        server.restart().unwrap();
    }
    workload.wait_for(2500).unwrap();
    cluster.stop().unwrap();
    assert!(workload.completed() < 5000, "the plan finished before the last blow");
    cluster.resume().unwrap();
    workload.wait_for(5000).unwrap();

    let evidence = workload.finish().unwrap();
    // That covers one result for each task that succeeded, and the audit sequence.
    assert_eq!(check(&evidence), []);
    let stored = &evidence.stored;
    let succeeded = stored.tasks.iter().filter(|task| task.status == TaskStatus::Succeeded);
    let results = stored.checkpoints.iter().filter(|it| it.kind == CheckpointKind::Result);
    assert_eq!((stored.tasks.len(), succeeded.count(), results.count()), (5000, 5000, 5000));
    assert!(evidence.count(|entry| entry.attempts > 1) > 0);
}
