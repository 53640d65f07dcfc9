//! What one replica does, the others see.

use std::{
    process::Command,
    thread,
    time::{Duration, Instant, SystemTime},
};

use mindrail_protocol::{ErrorCode, Time};
use mindrail_testkit::ServerProcess;
use mindrail_testkit::{postgres::Proxy, skip};
use serde_json::{Value, json};

use crate::support::*;

/// Runs `cause` while a call waits on `server`, and returns that call's answer.
fn wake(
    server: &ServerProcess,
    (caller, operation, body): (&Caller, &str, Value),
    cause: impl FnOnce(),
) -> Result<Value, ErrorCode> {
    thread::scope(|scope| {
        let started = Instant::now();
        let waiting =
            scope.spawn(|| caller.attempt(operation, merge(body, json!({"waitSeconds": 50}))));
        wait_for_a_waiter(server);
        cause();
        let answer = waiting.join().unwrap();
        // A wait that runs out looks once more, and would find the same.
        assert!(started.elapsed() < Duration::from_secs(49), "nothing woke it");
        answer
    })
}

/// An agent's caller on `server`, and the body of its claim.
fn claimant(server: &ServerProcess, token: &str, lease_seconds: u64) -> (Caller, Value) {
    let agent = Caller::with(server, token);
    let session = agent.call("StartSession", json!({"leaseSeconds": lease_seconds}));
    (agent, json!({"sessionId": session["id"]}))
}

fn time(value: &Value) -> Time {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_claim_and_a_follower_wake_for_another_replicas_commit() {
    let database = database!();
    let (one, other) = (replica(database.url()), replica(database.url()));
    let admin = Caller::admin(&other);
    let (agent, claim) = claimant(&one, &admin.hire().0, 3600);
    let briefing = wake(&one, (&agent, "ClaimNextTask", claim), || drop(admin.add_task()));
    assert_eq!(briefing.unwrap()["task"]["id"], "task-1");

    let after =
        json!({"afterSequence": admin.call("GetWorkspaceSummary", json!({}))["lastSequence"]});
    let page = wake(&one, (&agent, "ListAuditEvents", after), || drop(admin.add_task()));
    assert_eq!(page.unwrap()["items"][0]["eventType"], "goal.created");
}

#[test]
fn a_commit_that_a_dead_listener_missed_still_wakes_the_waiter() {
    let database = database!();
    let proxy = Proxy::start(&database).unwrap();
    let (one, other) = (replica(proxy.url()), replica(database.url()));
    let admin = Caller::admin(&other);
    let (agent, claim) = claimant(&one, &admin.hire().0, 3600);
    eventually("it listens", || proxy.listeners() == 1);
    // After this, no sweep that an earlier announcement had set off is still to come.
    let is_quiet = "SELECT max(state_change) < now() - interval '1.5s' FROM pg_stat_activity
                    WHERE datname = current_database() AND application_name = 'mindrail'
                    AND query NOT LIKE '%LISTEN%'";
    wait_for_sql(&database, is_quiet);
    let briefing = wake(&one, (&agent, "ClaimNextTask", claim), || {
        proxy.silence_listeners();
        admin.add_task();
    });
    assert_eq!(briefing.unwrap()["task"]["id"], "task-1");
    eventually("it listens again", || proxy.listeners() == 2);
    assert!(one.log().contains("cannot hear other servers' commits"));
}

#[test]
fn a_revoked_token_stops_working_on_every_replica() {
    let database = database!();
    let (one, other) = (replica(database.url()), replica(database.url()));
    let admin = Caller::admin(&other);
    let (token, id) = admin.hire();
    let (agent, claim) = claimant(&one, &token, 3600);
    let waited = wake(&one, (&agent, "ClaimNextTask", claim), || {
        agent.call("GetWorkspace", json!({}));
        admin.call("RevokeToken", json!({"tokenId": id}));
        // At once, though the gate has just seen the token valid.
        assert_eq!(agent.attempt("GetWorkspace", json!({})), Err(ErrorCode::Unauthenticated));
        assert_eq!(agent.attempt("CreateGoal", goal()), Err(ErrorCode::Unauthenticated));
    });
    assert_eq!(waited, Err(ErrorCode::Unauthenticated));
}

#[test]
fn a_lapse_is_recorded_though_the_replica_that_granted_the_lease_has_died() {
    let database = database!();
    let (_survivor, mut doomed) = (replica(database.url()), replica(database.url()));
    let admin = Caller::admin(&doomed);
    admin.add_task();
    let (agent, claim) = claimant(&doomed, &admin.hire().0, 3);
    agent.call("ClaimNextTask", claim);
    doomed.kill().unwrap();
    // Asking a server would itself record the lapse.
    let leases = "head::json #>> '{counters,tally,leases}'";
    wait_for_sql(&database, &format!("SELECT {leases} = '0' FROM mindrail.workspaces"));
}

/// A replica whose clock is off by `offset`, such as `+2h`.
fn skewed(url: &str, offset: &str) -> Option<ServerProcess> {
    // The faketime program would stand between the server and its signals.
    let library =
        Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
    let Some(library) = library.ok().filter(|found| found.status.success()) else {
        skip("This needs faketime: `apt-get install faketime`.");
        return None;
    };
    let server = replica_builder(url)
        .env("LD_PRELOAD", String::from_utf8(library.stdout).unwrap().trim())
        .env("FAKETIME", offset)
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        .env("NO_FAKE_STAT", "1");
    Some(server.start().unwrap())
}

/// How far from this machine's time the server's log is.
fn skew_of(server: &ServerProcess) -> Duration {
    let logged = || server.log().split_whitespace().find_map(|word| word.parse::<Time>().ok());
    let logged = mindrail_testkit::wait_until("it logs", logged).unwrap();
    let now = Time::from(SystemTime::now());
    logged.since(now) + now.since(logged)
}

#[test]
fn a_wrong_clock_neither_stretches_nor_cuts_a_lease() {
    let database = database!();
    let Some(fast) = skewed(database.url(), "+2h") else { return };
    let slow = skewed(database.url(), "-2h").unwrap();
    assert!(skew_of(&fast).min(skew_of(&slow)) > Duration::from_hours(1));
    let admin = Caller::admin(&fast);
    let (token, _) = admin.hire();

    let before = Time::from(SystemTime::now());
    admin.add_task();
    let (agent, claim) = claimant(&fast, &token, 600);
    let lease = agent.call("ClaimNextTask", claim)["lease"].take();
    let granted = time(&lease["createdAt"]);
    assert!((before..=SystemTime::now().into()).contains(&granted), "{granted} is not the time");
    assert_eq!(time(&lease["expiresAt"]), granted + Duration::from_secs(600));
    let (rival, claim) = claimant(&fast, &token, 600);
    let theft = rival.attempt("ClaimTask", merge(claim, json!({"taskId": "task-1"})));
    assert_eq!(theft, Err(ErrorCode::Conflict));

    drop(fast);
    Caller::admin(&slow).add_task();
    let (agent, claim) = claimant(&slow, &token, 1);
    let lease = json!({"leaseId": agent.call("ClaimNextTask", claim)["lease"]["id"]});
    eventually("it lapses", || agent.call("GetLease", lease.clone())["status"] == "expired");
}
