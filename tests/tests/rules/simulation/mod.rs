//! A seeded simulation: random commands under faults, with every invariant checked at each step.
//!
//! `SIMULATION_SEED` is the seed of the first run and `SIMULATION_COMMANDS` how many commands to
//! send. Each run has a new database and the next seed, so a failure replays within seconds.

mod commands;
mod invariants;
mod ledger;
mod picture;
mod run;
mod trail;

use std::collections::BTreeMap;

use mindrail_protocol::OperationKind;
use run::Run;

use crate::support::*;

const COMMANDS_IN_A_RUN: usize = 1000;
const USUAL_RUNS: u64 = 3;
const USUAL_SEED: u64 = 1;

fn variable(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.replace('_', "").parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn first_seed() -> u64 {
    variable("SIMULATION_SEED").unwrap_or(USUAL_SEED)
}

/// The seed of each run.
fn seeds(usual_runs: u64) -> Vec<u64> {
    let runs = variable("SIMULATION_COMMANDS").map(|it| it.div_ceil(COMMANDS_IN_A_RUN as u64));
    (0..runs.unwrap_or(usual_runs)).map(|run| first_seed().wrapping_add(run)).collect()
}

/// Every reply of one run, in order.
fn replies(store: ScratchStore, seed: u64) -> Vec<(Operation, Answer)> {
    Run::new(store, seed).play(COMMANDS_IN_A_RUN)
}

/// In this run, a later copy of a waiting claim ends empty just before the first copy gets a task.
#[test]
fn copies_of_a_waiting_claim_may_end_out_of_order() {
    Run::new(ScratchStore::sqlite(), 29).play(30);
}

#[track_caller]
fn assert_same(left: &[(Operation, Answer)], right: &[(Operation, Answer)]) {
    left.iter().zip(right).for_each(|(left, right)| assert_eq!(left, right));
    assert_eq!(left.len(), right.len());
}

#[test]
fn invariants_hold_under_faults_and_the_plan_finishes() {
    let (seeds, mut seen, mut count) = (seeds(USUAL_RUNS), BTreeMap::<String, u64>::new(), 0);
    for &seed in &seeds {
        for (command, answer) in replies(ScratchStore::sqlite(), seed) {
            let kind = match answer.code() {
                _ if answer.is_replay() => "a replay",
                "OK" => command.name(),
                code => code,
            };
            *seen.entry(kind.to_owned()).or_default() += 1;
            count += 1;
        }
    }
    let runs = seeds.len() as u64;
    println!("{runs} runs, {count} replies: {seen:#?}");

    // A simulation that never gets anywhere would pass too.
    let commands = Operation::ALL.iter().filter(|it| it.kind() == OperationKind::Command);
    let refusals = "UNAUTHENTICATED ACTOR_NOT_AUTHORIZED PERMISSION_DENIED CONFLICT UNAVAILABLE \
        REVISION_MISMATCH IDEMPOTENCY_CONFLICT SESSION_NOT_ACTIVE CAPABILITY_MISMATCH \
        DEPENDENCY_UNSATISFIED LEASE_EXPIRED LEASE_NOT_ACTIVE STALE_FENCING_TOKEN";
    let wanted =
        commands.map(|it| it.name()).chain(refusals.split_whitespace()).chain(["a replay"]);
    let is_a_sample = runs < 50 && (runs, first_seed()) != (USUAL_RUNS, USUAL_SEED);
    let missed: Vec<_> = wanted.filter(|kind| !seen.contains_key(*kind)).collect();
    assert!(missed.is_empty() || is_a_sample, "the simulation never reached {missed:?}");
}

#[test]
fn a_seed_replays_its_run() {
    let short = |seed| Run::new(ScratchStore::sqlite(), seed).play(COMMANDS_IN_A_RUN / 2);
    let first = short(first_seed());
    assert_same(&first, &short(first_seed()));
    assert!(first != short(first_seed().wrapping_add(1)));
}

#[test]
fn sqlite_and_postgres_give_the_same_replies() {
    for seed in seeds(1) {
        let Some(postgres) = ScratchStore::postgres() else { return };
        println!("seed {seed}");
        assert_same(&replies(postgres, seed), &replies(ScratchStore::sqlite(), seed));
    }
}
