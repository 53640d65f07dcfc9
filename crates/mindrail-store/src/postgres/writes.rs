//! A change set as a few statements over arrays.

use mindrail_domain::{ChangeSet, Key, Row};

use super::sql::{Sql, Step};
use crate::partition::Partition;

/// About the most that one round trip carries, so that it ends well within the timeouts.
pub(super) const TRIP_BYTES: usize = 1 << 20;
/// What a row or an entry counts for beside its own bytes, as each costs the database some work.
const ITEM_BYTES: usize = 256;

/// The statements that store `changes`, each with its size. They are built as they are taken.
pub(super) fn steps(
    changes: ChangeSet,
    partition: Partition,
    mark: String,
) -> impl Iterator<Item = (Step, usize)> {
    let ChangeSet { head, rows, added, removed, token_hashes } = changes;
    let token = move |(hash, number): (mindrail_protocol::Sha256, u64)| {
        let step = Step::new(Sql::AddToken).with(hash.as_str().to_owned());
        (step.with(partition.number()).with(number.cast_signed()), ITEM_BYTES)
    };
    let head = Step::new(Sql::SetHead).with(partition.number()).with(head).with(mark);
    row_steps(rows, partition)
        .chain(entry_steps(Sql::RemoveEntries, removed, partition))
        .chain(entry_steps(Sql::AddEntries, added, partition))
        .chain(token_hashes.into_iter().map(token))
        .chain([(head, 0)])
}

fn row_steps(rows: Vec<Row>, partition: Partition) -> impl Iterator<Item = (Step, usize)> {
    let sql = |row: &Row| row.body.as_ref().map_or(Sql::Delete(row.table), |_| Sql::Put(row.table));
    let mut rows = rows.into_iter().peekable();
    std::iter::from_fn(move || {
        let kind = sql(rows.peek()?);
        let (mut ids, mut bodies, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(row) = rows.next_if(|row| bytes < TRIP_BYTES && sql(row) == kind) {
            bytes += ITEM_BYTES + row.body.as_ref().map_or(0, Vec::len);
            ids.push(partition.row_id(row.number));
            bodies.extend(row.body);
        }
        let step = Step::new(kind).with(ids);
        Some((if bodies.is_empty() { step } else { step.with(bodies) }, bytes))
    })
}

fn entry_steps(
    sql: Sql,
    keys: Vec<Key>,
    partition: Partition,
) -> impl Iterator<Item = (Step, usize)> {
    let mut keys = keys.into_iter();
    std::iter::from_fn(move || {
        let some = keys.by_ref().take(TRIP_BYTES / ITEM_BYTES);
        let entries: Vec<Vec<u8>> = some.map(|key| partition.entry(&key).into_vec()).collect();
        let bytes = entries.iter().map(|entry| ITEM_BYTES + entry.len()).sum();
        (bytes > 0).then(|| (Step::new(sql).with(entries), bytes))
    })
}
