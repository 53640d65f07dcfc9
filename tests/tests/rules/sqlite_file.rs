//! What is particular to SQLite.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use mindrail_domain::Mode;
use mindrail_store::{OpenError, SqliteStore};

use crate::support::*;

fn file_of(scratch: &ScratchStore) -> PathBuf {
    scratch.directory.as_ref().unwrap().path().join(ScratchStore::FILE)
}

#[test]
fn a_database_from_a_newer_release_is_refused_and_left_alone() {
    let scratch = ScratchStore::sqlite();
    let file = file_of(&scratch);
    SqliteStore::open(&file).unwrap();
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&file).unwrap();
    let error = SqliteStore::open(&file).unwrap_err();
    assert!(matches!(error, OpenError::Newer(_)), "{error}");
    assert!(error.to_string().contains("upgrade"));
    assert!(std::fs::read(&file).unwrap() == before);
}

#[test]
fn the_log_stays_bounded_under_reads_that_always_overlap() {
    const MEGABYTE: u64 = 1 << 20;
    let scratch = ScratchStore::sqlite();
    let (store, file) = (scratch.store.clone(), file_of(&scratch));
    let (w, is_done) = (World::on(scratch), AtomicBool::new(false));
    let mut largest = 0;
    thread::scope(|scope| {
        // Hand over hand: one read begins before the other ends.
        scope.spawn(|| {
            let mut readers = [(); 2].map(|()| store.connect(Mode::Read).unwrap());
            while !is_done.load(Ordering::Relaxed) {
                readers[0].begin().unwrap();
                readers[0].workspaces(0, 1).unwrap();
                readers[1].rollback();
                readers.reverse();
                thread::sleep(MILLISECOND);
            }
        });
        let objective = "x".repeat(8000);
        for round in 0..90 {
            let answer =
                w.import((0..100).map(|key| keyed(round * 100 + key, j!("objective": objective))));
            let log = std::fs::metadata(file.with_extension("db-wal"));
            largest = largest
                .max(log.ok().filter(|_| answer.code() == "OK").map_or(u64::MAX, |it| it.len()));
        }
        is_done.store(true, Ordering::Relaxed);
    });
    assert!(largest < 40 * MEGABYTE, "the log grew to {largest} bytes while 72 MB were written");
}

#[test]
fn a_damaged_record_fails_only_what_needs_it() {
    let scratch = ScratchStore::sqlite();
    let file = file_of(&scratch);
    let w = World::on(scratch);
    let (damaged, sound) = (w.task_with(j!("title": "Secret")), w.task());
    let damage =
        "UPDATE tasks SET body = CAST('Secret' AS BLOB) WHERE id = (SELECT min(id) FROM tasks)";
    rusqlite::Connection::open(file).unwrap().execute(damage, []).unwrap();
    w.restart();
    let hold = w.gather();
    let both = [&damaged, &sound].map(|task| w.admin.start(CancelTask, j!("taskId": task)));
    drop(hold);
    let [failed, done] = both.map(Pending::answer);
    assert!(!failed.refused("INTERNAL_ERROR").to_string().contains("Secret"));
    done.ok();
}

#[test]
fn a_damaged_receipt_does_not_stop_the_workspace_when_it_is_due_for_pruning() {
    let scratch = ScratchStore::sqlite();
    let file = file_of(&scratch);
    let w = World::on(scratch);
    w.admin.ok(RegisterAgent, j!("commandId": "old"));
    let damaged =
        rusqlite::Connection::open(file).unwrap().execute("UPDATE receipts SET body = x'00'", []);
    assert!(damaged.unwrap() > 0);
    w.clock().advance(Duration::from_secs(31 * 24 * 60 * 60));
    w.restart();
    w.admin.ok(RegisterAgent, j!("commandId": "new"));
}
