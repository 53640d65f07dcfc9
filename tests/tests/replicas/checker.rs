//! The chaos run's checkers must see each kind of fault that they are there to find.

use std::{collections::BTreeSet, sync::LazyLock};

use mindrail_protocol::*;
use mindrail_testkit::chaos::{
    Breach::{self, *},
    Entry, Evidence, Outcome, SyncCount, Work, Workload, check, count_syncs,
};
use mindrail_tests::start_server;

/// A real run with no faults.
static HONEST: LazyLock<Evidence> = LazyLock::new(|| {
    let servers = [start_server!("--rate-limit", "0")];
    let workload = Workload::start(&servers, Work::Endless, 3).unwrap();
    workload.wait_for(10).unwrap();
    workload.finish().unwrap()
});

#[track_caller]
fn assert_finds(expected: &[Breach], doctor: impl FnOnce(&mut Evidence)) {
    let mut evidence = HONEST.clone();
    doctor(&mut evidence);
    let found: BTreeSet<Breach> = check(&evidence).iter().map(|it| it.breach).collect();
    assert_eq!(found, expected.iter().copied().collect());
}

fn first(evidence: &mut Evidence, operation: Operation) -> &mut Entry {
    let is_wanted = |it: &&mut Entry| it.request.call.operation() == operation && it.has_receipt();
    evidence.history.iter_mut().find(is_wanted).unwrap()
}

/// Sets how many copies the store has of a command's checkpoints and of its events, with no gap.
fn copy_effects(evidence: &mut Evidence, id: &str, records: usize, events: usize) {
    fn copy<T: Clone>(all: &mut Vec<T>, count: usize, is_its: impl Fn(&T) -> bool) {
        let its: Vec<T> = all.extract_if(.., |item| is_its(item)).collect();
        (0..count).for_each(|_| all.extend(its.clone()));
    }
    let stored = &mut evidence.stored;
    copy(&mut stored.checkpoints, records, |it| it.summary.as_str() == id);
    copy(&mut stored.events, events, |it| it.correlation_id.as_str() == id);
    (1..).zip(&mut stored.events).for_each(|(sequence, event)| event.sequence = sequence);
    stored.summary.last_sequence = stored.events.len() as u64;
}

#[test]
fn an_unknown_command_may_be_absent_and_an_acknowledged_one_may_not() {
    let cases: [(usize, usize, &[Breach], &[Breach]); 5] = [
        (1, 1, &[], &[]),
        (0, 0, &[Lost], &[]),
        (2, 2, &[Doubled], &[Doubled]),
        (1, 0, &[Lost, Torn], &[Torn]),
        (0, 1, &[Lost, Torn], &[Torn]),
    ];
    for (records, events, if_acknowledged, if_unknown) in cases {
        for (is_unknown, expected) in [(false, if_acknowledged), (true, if_unknown)] {
            assert_finds(expected, |evidence| {
                let entry = first(evidence, Operation::RecordCheckpoint);
                if is_unknown {
                    entry.outcome = Outcome::Unknown;
                }
                let id = entry.id().to_owned();
                copy_effects(evidence, &id, records, events);
            });
        }
    }
}

#[test]
fn a_record_that_differs_from_what_was_acknowledged_is_lost() {
    assert_finds(&[Lost], |it| it.stored.checkpoints[0].created_at = Time::default());
    assert_finds(&[Lost, Results], |it| it.stored.tasks[0].status = TaskStatus::Running);
    assert_finds(&[Lost, Torn], |it| drop(it.stored.tasks.remove(0)));
    assert_finds(&[Lost], |evidence| {
        let id = first(evidence, Operation::ClaimNextTask).id().to_owned();
        copy_effects(evidence, &id, 0, 0);
    });
}

#[test]
fn a_second_result_or_a_second_lease_is_found() {
    assert_finds(&[Doubled, Results], |evidence| {
        let id = first(evidence, Operation::CompleteTask).id().to_owned();
        copy_effects(evidence, &id, 2, 2);
    });
    assert_finds(&[DoubleClaim], |evidence| {
        let events = evidence.stored.events.iter_mut();
        let mut grants = events.filter(|it| it.event_type.as_str() == "lease.granted");
        let task = grants.next().unwrap().task_id.clone();
        grants.next().unwrap().task_id = task;
    });
}

#[test]
fn a_gap_anywhere_in_the_audit_sequence_is_found() {
    assert_finds(&[Gap], |it| drop(it.stored.events.remove(0)));
    assert_finds(&[Gap], |it| it.stored.events[5].sequence = 5);
    assert_finds(&[Gap], |it| it.stored.summary.last_sequence += 1);
}

#[test]
fn effects_without_a_successful_command_and_forgotten_receipts_are_found() {
    let create = Operation::CreateTask;
    assert_finds(&[Phantom], |it| it.history.retain(|it| it.request.call.operation() != create));
    let refusal = ProtocolError::new(ErrorCode::Conflict, "No.");
    assert_finds(&[Refused, Doubled], |it| first(it, create).outcome = Outcome::Refused(refusal));
    assert_finds(&[Receipt], |it| {
        first(it, create).resent.as_mut().unwrap().replayed = Some(false)
    });
    assert_finds(&[Receipt], |it| {
        first(it, create).resent.as_mut().unwrap().outcome = Ok(Payload::of(&1).unwrap());
    });
}

#[test]
fn a_reply_is_early_unless_a_sync_of_its_file_lies_wholly_between_its_write_and_itself() {
    let line = |step| match step {
        'w' => r#"1 pwrite64(7</d/a.db-wal>, "\0probe-000001\0", 4096, 0) = 4096"#,
        '[' => r#"1 pwrite64(7</d/a.db-wal>, "\0probe-000001\0", 4096, 0 <unfinished ...>"#,
        ']' => "1 <... pwrite64 resumed>) = 4096",
        's' => "2 fsync(7</d/a.db-wal>) = 0 (DELAYED)",
        '(' => "2 fsync(7</d/a.db-wal> <unfinished ...>",
        ')' => "2 <... fsync resumed>) = 0",
        'x' => "2 fsync(7</d/a.db-wal>) = -1 EIO (Input/output error)",
        'o' => "2 fdatasync(9</d/pg_wal/0001>) = 0",
        _ => {
            r#"3 writev(8<socket:[5]>, [{iov_base="HTTP/1.1 200 OK"}, {iov_base="probe-000001"}], 2) = 9"#
        }
    };
    let on_time = ["wsr", "[]()r", "wswr"].map(|steps| (steps, 1, 0));
    let early = ["wrs", "swr", "w(r)", "(w)r", "[s]r", "wor", "sr"].map(|steps| (steps, 1, 1));
    for (steps, syncs, early) in on_time.into_iter().chain(early).chain([("wxr", 0, 1)]) {
        let trace = Vec::from_iter(steps.chars().map(line)).join("\n");
        assert_eq!(count_syncs(&trace), SyncCount { replies: 1, syncs, early }, "{steps}");
    }
}
