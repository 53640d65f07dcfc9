//! The store by itself: what its statements return, and what they cost the database.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use mindrail_domain::{ChangeSet, Connection, Key, Mode, Row, Scan, Store, StoreError, Table};
use mindrail_protocol::WorkspaceId;

use crate::support::{wait_for_a_lock_wait, wait_for_sql};

const HERE: WorkspaceId = WorkspaceId::DEFAULT;

fn key(number: u64) -> Key {
    Key::from_slice(&number.to_be_bytes())
}

fn body(number: u64) -> Vec<u8> {
    format!("t{number}").into()
}

fn tasks(numbers: std::ops::Range<u64>) -> ChangeSet {
    let row = |number| Row { table: Table::Tasks, number, body: Some(body(number)) };
    let (rows, added) = (numbers.clone().map(row).collect(), numbers.map(key).collect());
    ChangeSet { head: "{}".into(), rows, added, ..ChangeSet::default() }
}

fn enter(connection: &mut dyn Connection) -> Option<String> {
    connection.begin().unwrap();
    connection.enter(&HERE, true).unwrap()
}

fn commit(connection: &mut dyn Connection, changes: ChangeSet) {
    enter(connection);
    connection.apply(changes).unwrap();
    connection.commit().unwrap();
}

#[test]
fn reads_and_writes_that_need_several_round_trips_are_whole_and_in_order() {
    let database = database!();
    let mut writer = database.store().connect(Mode::Write).unwrap();
    commit(&mut *writer, tasks(1..10_001));
    enter(&mut *writer);

    let numbers: Vec<u64> = (9_000..10_003).rev().chain([7, 7]).collect();
    let expected: Vec<_> = numbers.iter().map(|it| (*it <= 10_000).then(|| body(*it))).collect();
    assert_eq!(writer.load(Table::Tasks, &numbers).unwrap(), expected);

    let wide = [(1, 20_000, usize::MAX), (5, 20_000, 4096), (5, 20_000, 4097), (1, 8193, 9000)];
    let narrow = (0..600).map(|from| (from, from + 2, 1));
    let asked: Vec<(u64, u64, usize)> = wide.into_iter().chain(narrow).chain([(3, 9, 0)]).collect();
    let scans: Vec<Scan> = asked
        .iter()
        .map(|&(from, to, limit)| Scan { from: key(from), to: key(to), limit })
        .collect();
    let expected: Vec<Vec<Key>> = (asked.iter())
        .map(|&(from, to, limit)| (from.max(1)..to.min(10_001)).take(limit).map(key).collect())
        .collect();
    assert!(writer.scan(&scans).unwrap() == expected);
}

#[test]
fn plans_that_were_made_for_empty_tables_never_read_one_whole() {
    let database = database!();
    let store = database.store();
    database.sql("VACUUM ANALYZE");
    let mut writer = store.connect(Mode::Write).unwrap();
    for first in [1, 2].into_iter().chain((1..=10).map(|round| round * 1000)) {
        enter(&mut *writer);
        writer.load(Table::Tasks, &[1]).unwrap();
        writer.scan(&[Scan { from: key(0), to: key(u64::MAX), limit: 1 }]).unwrap();
        let mut changes = tasks(first..first + if first < 1000 { 1 } else { 1000 });
        changes.rows.push(Row { table: Table::Tasks, number: 999_999, body: None });
        writer.apply(ChangeSet { removed: vec![key(999_999)], ..changes }).unwrap();
        writer.commit().unwrap();
    }
    // A session reports its counts when it ends.
    drop(writer);
    let both = "FROM pg_stat_user_tables WHERE relname IN ('tasks', 'lookups')";
    wait_for_sql(&database, &format!("SELECT min(n_tup_ins) = 10002 {both}"));
    let read = database.sql(&format!(
        "SELECT (SELECT sum(seq_tup_read) {both}) + sum(idx_tup_read) FROM pg_stat_user_indexes
         WHERE relname IN ('tasks', 'lookups')"
    ));
    assert!(read.parse::<u64>().unwrap() < 50, "{read} rows were read");
}

#[test]
fn a_transaction_that_computes_for_longer_than_a_frozen_one_may_still_commits() {
    let database = database!();
    let mut writer = database.store().connect(Mode::Write).unwrap();
    enter(&mut *writer);
    let is_old = "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()
               AND application_name = 'mindrail' AND xact_start < now() - interval '6s'";
    wait_for_sql(&database, is_old);
    writer.apply(tasks(1..2)).unwrap();
    writer.commit().unwrap();
    assert_eq!(database.sql("SELECT encode(body, 'escape') FROM mindrail.tasks"), "t1");
}

#[test]
fn a_transaction_that_lost_its_session_does_not_go_on_in_a_new_one() {
    let database = database!();
    let mut writer = database.store().connect(Mode::Write).unwrap();
    commit(&mut *writer, tasks(1..2));
    enter(&mut *writer);
    database.end_sessions();
    assert!(matches!(writer.load(Table::Tasks, &[1]), Err(StoreError::Unavailable(_))));
    assert!(writer.apply(tasks(2..3)).and_then(|()| writer.commit()).is_err());
    writer.rollback();
    commit(&mut *writer, tasks(3..4));
    assert_eq!(
        database.sql("SELECT encode(body, 'escape') FROM mindrail.tasks ORDER BY id"),
        "t1\nt3"
    );
}

#[test]
fn a_failed_statement_fails_the_commit_that_travels_with_it_and_quotes_no_text() {
    let database = database!();
    let mut writer = database.store().connect(Mode::Write).unwrap();
    database.sql("ALTER TABLE mindrail.tasks ADD CHECK (body <> 't2')");
    enter(&mut *writer);
    writer.apply(tasks(1..3)).unwrap();
    let error = writer.commit().unwrap_err();
    assert!(
        error.to_string().contains("23514") && !format!("{error:?}").contains("7432"),
        "{error}"
    );
    writer.rollback();
    assert_eq!(enter(&mut *writer), None);
}

#[test]
fn a_reader_sees_one_committed_state() {
    let database = database!();
    let store = database.store();
    let [mut writer, mut reader] = [Mode::Write, Mode::Read].map(|it| store.connect(it).unwrap());
    commit(&mut *writer, tasks(1..2));
    for visible in [1, 2] {
        reader.begin().unwrap();
        reader.enter(&HERE, false).unwrap();
        commit(&mut *writer, tasks(visible + 1..visible + 2));
        let found = reader.load(Table::Tasks, &[1, 2, 3]).unwrap();
        assert_eq!(found.iter().flatten().count() as u64, visible);
        reader.rollback();
    }
}

#[test]
fn the_time_is_read_once_the_lock_is_held() {
    let database = database!();
    let store = mindrail_store::PostgresStore::open(database.url()).unwrap();
    let [mut holder, mut waiter] = [(); 2].map(|()| store.connect(Mode::Write).unwrap());
    commit(&mut *holder, tasks(1..2));
    commit(&mut *waiter, tasks(2..3));
    for _ in 0..5 {
        enter(&mut *holder);
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| {
                while waiter.begin().and_then(|()| waiter.enter(&HERE, false)).is_err() {}
                (waiter.now().unwrap(), waiter.rollback())
            });
            wait_for_a_lock_wait(&database);
            holder.enter(&HERE, false).unwrap();
            let released_after = holder.now().unwrap();
            holder.rollback();
            assert!(waiting.join().unwrap().0 >= released_after);
        });
    }
}

#[test]
fn a_listener_hears_of_others_commits_and_not_of_its_own() {
    let database = database!();
    let (own, other) = (database.store(), database.store());
    let (tell, heard) = mpsc::channel();
    own.listen(Arc::new(move |workspace| drop(tell.send(workspace.cloned()))));
    let next = || heard.recv_timeout(Duration::from_secs(60));
    assert_eq!(next(), Ok(None));

    commit(&mut *own.connect(Mode::Write).unwrap(), tasks(1..2));
    let (mut writer, elsewhere) = (other.connect(Mode::Write).unwrap(), "b".parse().unwrap());
    writer.begin().unwrap();
    writer.enter(&elsewhere, true).unwrap();
    writer.apply(tasks(1..2)).and_then(|()| writer.commit()).unwrap();
    assert_eq!(next(), Ok(Some(elsewhere)));

    drop(own);
    assert_eq!(next(), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[tokio::test]
async fn a_store_can_be_opened_and_its_connections_dropped_within_a_task() {
    let database = database!();
    let mut writer = database.store().connect(Mode::Write).unwrap();
    let used = tokio::task::spawn_blocking(move || (enter(&mut *writer), writer));
    drop(used.await.unwrap());
    let has_ended = "SELECT count(*) = 0 FROM pg_stat_activity
                WHERE datname = current_database() AND application_name = 'mindrail'";
    wait_for_sql(&database, has_ended);
}
