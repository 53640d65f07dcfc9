//! What would otherwise grow without end.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use crate::support::*;

#[test]
fn a_receipt_is_pruned_once_its_retention_has_passed() {
    let server = serve(&["--receipt-retention", "1s"]);
    let admin = admin(&server);
    let command = with(new_goal("Work"), &json!({"commandId": "old"}));
    assert_eq!(admin.call("CreateGoal", &command).id(), "goal-1");

    let database = database(&server);
    let count = "SELECT count(*) FROM receipts";
    eventually("the receipt is gone", || database.query_row(count, [], |row| row.get(0)) == Ok(0));
    assert_eq!(admin.call("CreateGoal", &command).id(), "goal-2");
}

#[test]
fn the_write_ahead_log_stays_bounded_under_constant_reads() {
    const BOUND: u64 = 32 << 20;
    let server = serve(&["--rate-limit", "0"]);
    let admin = admin(&server);
    let goal = admin.goal();
    let size = |name| fs::metadata(server.data_dir().join(name)).unwrap().len();
    let is_written = AtomicBool::new(false);

    let largest = thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let request = admin.request("ListGoalTasks", &json!({"goalId": goal}));
                let mut wire = Wire::to(server.address());
                while !is_written.load(Ordering::Relaxed) {
                    assert_eq!(wire.ask(&request).status, 200);
                }
            });
        }
        let writer = scope.spawn(|| {
            let task = json!({"title": "A task", "objective": "x".repeat(8000), "acceptanceCriteria": ["Done"]});
            let sizes = (0..2 * BOUND / (200 * 8000)).map(|round| {
                let keyed = |n| with(task.clone(), &json!({"key": format!("{round}-{n}")}));
                let tasks: Vec<_> = (0..200).map(keyed).collect();
                admin.call("CreateTasks", &json!({"goalId": goal, "tasks": tasks})).result();
                size("mindrail.db-wal")
            });
            sizes.max().unwrap()
        });
        let largest = writer.join();
        is_written.store(true, Ordering::Relaxed);
        largest.unwrap()
    });
    assert!(largest <= BOUND, "the log grew to {largest} bytes");
    assert!(size("mindrail.db") > BOUND);
}
