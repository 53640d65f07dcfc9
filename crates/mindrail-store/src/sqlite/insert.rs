//! Inserts of several rows a statement, since starting one costs about as much as a row.

use rusqlite::{Connection, Result, Statement};

const ROWS_IN_A_STATEMENT: [usize; 3] = [16, 4, 1];

/// One insert, in each of the sizes.
pub(super) struct Insert([(usize, String); 3]);

impl Insert {
    /// `into` is what stands before `VALUES`, and `row` is one row of placeholders.
    pub(super) fn new(into: &str, row: &str) -> Self {
        Self(ROWS_IN_A_STATEMENT.map(|n| (n, format!("{into} VALUES {}", vec![row; n].join(",")))))
    }

    /// `bind` is given each row, and how many come before it in the statement.
    pub(super) fn run<T>(
        &self,
        db: &Connection,
        mut rows: &[T],
        bind: impl Fn(&mut Statement<'_>, usize, &T) -> Result<()>,
    ) -> Result<()> {
        for (size, sql) in &self.0 {
            let chunks = rows.chunks_exact(*size);
            rows = chunks.remainder();
            if chunks.len() > 0 {
                let mut statement = db.prepare_cached(sql)?;
                for chunk in chunks {
                    for (before, row) in chunk.iter().enumerate() {
                        bind(&mut statement, before, row)?;
                    }
                    statement.raw_execute()?;
                }
            }
        }
        Ok(())
    }
}
