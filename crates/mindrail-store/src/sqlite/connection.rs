//! The store's calls as SQLite statements.

use std::sync::LazyLock;

use mindrail_domain::*;
use mindrail_protocol::{Sha256, WorkspaceId};
use rusqlite::{OptionalExtension, params};

use super::insert::Insert;
use crate::partition::Partition;

struct TableSql {
    select: String,
    replace: Insert,
    delete: String,
}

static TABLE_SQL: LazyLock<Vec<TableSql>> = LazyLock::new(|| {
    let sql = |table: &str| TableSql {
        select: format!("SELECT body FROM {table} WHERE id = ?"),
        replace: Insert::new(&format!("REPLACE INTO {table}"), "(?, ?)"),
        delete: format!("DELETE FROM {table} WHERE id = ?"),
    };
    Table::ALL.iter().map(|table| sql(table.name())).collect()
});

// With the default, ABORT, SQLite would keep a journal for each statement.
static ADD_ENTRIES: LazyLock<Insert> =
    LazyLock::new(|| Insert::new("INSERT OR FAIL INTO lookups", "(?)"));

pub(super) struct SqliteConnection {
    db: rusqlite::Connection,
    mode: Mode,
    entered: Partition,
}

pub(super) fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(rusqlite::ErrorCode::DatabaseCorrupt) => StoreError::Corrupt(error.to_string()),
        _ => StoreError::Unavailable(error.into()),
    }
}

impl SqliteConnection {
    pub(super) fn new(db: rusqlite::Connection, mode: Mode) -> Self {
        Self { db, mode, entered: Partition::default() }
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&rusqlite::Connection, Partition) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        work(&self.db, self.entered).map_err(failure)
    }

    fn execute(&self, sql: &str) -> Result<(), StoreError> {
        self.with(|db, _| db.prepare_cached(sql)?.execute([]).map(drop))
    }
}

impl View for SqliteConnection {
    fn load(&mut self, table: Table, numbers: &[u64]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.with(|db, partition| {
            let mut select = db.prepare_cached(&TABLE_SQL[table as usize].select)?;
            let ids = numbers.iter().map(|number| partition.row_id(*number));
            ids.map(|id| select.query_row([id], |row| row.get(0)).optional()).collect()
        })
    }

    fn scan(&mut self, scans: &[Scan]) -> Result<Vec<Vec<Key>>, StoreError> {
        self.with(|db, partition| {
            let mut select = db.prepare_cached(
                "SELECT entry FROM lookups WHERE entry >= ? AND entry < ? ORDER BY entry",
            )?;
            let scan = |scan: &Scan| {
                let (from, to) = (partition.entry(&scan.from), partition.entry(&scan.to));
                let key = |row: &rusqlite::Row<'_>| Ok(Partition::key(row.get_ref(0)?.as_blob()?));
                select.query_map([&from[..], &to[..]], key)?.take(scan.limit).collect()
            };
            scans.iter().map(scan).collect()
        })
    }

    fn find_token(&mut self, hash: &Sha256) -> Result<Option<(WorkspaceId, u64)>, StoreError> {
        let found: Option<(String, i64)> = self.with(|db, _| {
            db.prepare_cached(
                "SELECT id, token FROM token_hashes JOIN workspaces ON number = workspace
                 WHERE sha256 = ?",
            )?
            .query_row([hash.as_str()], |row| row.try_into())
            .optional()
        })?;
        let Some((workspace, token)) = found else { return Ok(None) };
        let invalid = |_| StoreError::Corrupt("a workspace's id is not valid".into());
        Ok(Some((workspace.parse().map_err(invalid)?, token.cast_unsigned())))
    }

    fn workspaces(&mut self, after: u64, limit: usize) -> Result<Vec<Listing>, StoreError> {
        self.with(|db, _| {
            db.prepare_cached(
                "SELECT number, head FROM workspaces WHERE number > ? AND head IS NOT NULL
                 ORDER BY number",
            )?
            .query_map([after.cast_signed()], |row| {
                Ok(Listing { number: row.get::<_, i64>(0)?.cast_unsigned(), head: row.get(1)? })
            })?
            .take(limit)
            .collect()
        })
    }
}

impl Connection for SqliteConnection {
    fn begin(&mut self) -> Result<(), StoreError> {
        self.execute(if self.mode == Mode::Write { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn enter(&mut self, id: &WorkspaceId, create: bool) -> Result<Option<String>, StoreError> {
        let found: Option<(i64, Option<String>)> = self.with(|db, _| {
            if create {
                db.execute("INSERT OR IGNORE INTO workspaces (id) VALUES (?)", [id.as_str()])?;
            }
            db.prepare_cached("SELECT number, head FROM workspaces WHERE id = ?")?
                .query_row([id.as_str()], |row| row.try_into())
                .optional()
        })?;
        let (number, head) = found.unwrap_or_default();
        self.entered = Partition::new(number)?;
        Ok(head)
    }

    fn apply(&mut self, changes: ChangeSet) -> Result<(), StoreError> {
        self.with(|db, partition| {
            db.prepare_cached("UPDATE workspaces SET head = ? WHERE number = ?")?
                .execute(params![changes.head, partition.number()])?;
            let alike =
                |a: &Row, b: &Row| a.table == b.table && a.body.is_some() == b.body.is_some();
            for rows in changes.rows.chunk_by(alike) {
                let sql = &TABLE_SQL[rows[0].table as usize];
                if rows[0].body.is_some() {
                    sql.replace.run(db, rows, |statement, before, row| {
                        statement
                            .raw_bind_parameter(2 * before + 1, partition.row_id(row.number))?;
                        statement.raw_bind_parameter(2 * before + 2, &row.body)
                    })?;
                } else {
                    let mut delete = db.prepare_cached(&sql.delete)?;
                    for row in rows {
                        delete.execute([partition.row_id(row.number)])?;
                    }
                }
            }
            let mut remove = db.prepare_cached("DELETE FROM lookups WHERE entry = ?")?;
            for key in &changes.removed {
                remove.execute([&partition.entry(key)[..]])?;
            }
            ADD_ENTRIES.run(db, &changes.added, |statement, before, key| {
                statement.raw_bind_parameter(before + 1, &partition.entry(key)[..])
            })?;
            for (hash, token) in &changes.token_hashes {
                db.prepare_cached("INSERT INTO token_hashes VALUES (?, ?, ?)")?
                    .execute(params![hash.as_str(), partition.number(), token.cast_signed()])?;
            }
            Ok(())
        })
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.execute("COMMIT")
    }

    fn rollback(&mut self) {
        if !self.db.is_autocommit()
            && let Err(cause) = self.execute("ROLLBACK")
        {
            tracing::warn!(%cause, "a rollback failed");
        }
    }
}
