//! The store's calls as PostgreSQL statements.
//!
//! A batch whose records are cached is three round trips: `BEGIN` with the lock, one scan for its
//! receipts, and all its writes with `NOTIFY` and `COMMIT`.

use std::{collections::HashMap, sync::Arc};

use mindrail_domain::{ChangeSet, Connection, Key, Listing, Mode, Scan, StoreError, Table, View};
use mindrail_protocol::{Sha256, Time, WorkspaceId};
use parking_lot::Mutex;
use tokio_postgres::{Row, error::SqlState, types::FromSql};

use super::{
    PostgresStore,
    failure::Failure,
    pulse::Pulse,
    session::Session,
    sql::{Sql, Step},
    writes::{self, TRIP_BYTES},
};
use crate::partition::Partition;

/// The most records, or scans, that one round trip asks for.
const READS_AT_ONCE: usize = 512;
/// The most entries that one scan yields in one round trip.
const ENTRIES_AT_ONCE: usize = 4096;

pub(super) struct PostgresConnection {
    session: Arc<Mutex<Session>>,
    _pulse: Pulse,
    mode: Mode,
    mark: String,
    tells_time: bool,
    entered: Partition,
    entered_at: Option<Time>,
    has_written: bool,
}

impl PostgresConnection {
    pub(super) fn new(store: &PostgresStore, mode: Mode) -> Self {
        let session = Arc::new(Mutex::new(Session::new(store.endpoint.clone(), mode)));
        store.pulse.watch(&session);
        Self {
            session,
            _pulse: store.pulse.clone(),
            mode,
            mark: store.mark.clone(),
            tells_time: store.tells_time,
            entered: Partition::default(),
            entered_at: None,
            has_written: false,
        }
    }

    fn send(&self, step: Step) -> Result<Vec<Row>, Failure> {
        self.session.lock().send(step)
    }

    /// Takes the workspace's row lock, waiting only briefly.
    fn lock(&self, id: &WorkspaceId, create: bool) -> Result<Vec<Row>, StoreError> {
        let about = |sql| Step::new(sql).with(id.as_str().to_owned());
        let mut session = self.session.lock();
        if create {
            session.defer(about(Sql::Reserve));
        }
        match session.send(about(Sql::Lock)) {
            Err(failure) if failure.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                session.begin();
                if session.send(about(Sql::Evict)).is_ok_and(|evicted| !evicted.is_empty()) {
                    tracing::warn!(workspace = %id, "ended a frozen server's database session");
                }
                session.rollback();
                Err(StoreError::Busy)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Makes one round trip for the `open` scans, and adds to what each has `found`.
    fn scan_on(
        &self,
        scans: &[Scan],
        open: &[usize],
        found: &mut [Vec<Key>],
    ) -> Result<(), StoreError> {
        let (mut lows, mut highs, mut limits) = (Vec::new(), Vec::new(), Vec::new());
        for &at in open {
            let mut low = self.entered.entry(found[at].last().unwrap_or(&scans[at].from));
            // The lowest key above the last one found.
            low.extend(found[at].last().map(|_| 0));
            lows.push(low.into_vec());
            highs.push(self.entered.entry(&scans[at].to).into_vec());
            limits.push((scans[at].limit - found[at].len()).min(ENTRIES_AT_ONCE) as i64);
        }
        // The rows of each scan arrive in its order, as no step of the plan could reorder them.
        for row in self.send(Step::new(Sql::Scan).with(lows).with(highs).with(limits))? {
            let place = usize::try_from(column::<i64>(&row, 0)? - 1).ok();
            let at = place.and_then(|place| open.get(place)).ok_or(Failure::Lost)?;
            found[*at].push(Partition::key(column(&row, 1)?));
        }
        Ok(())
    }
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T, StoreError> {
    row.try_get(index).map_err(|cause| StoreError::Corrupt(cause.to_string()))
}

impl View for PostgresConnection {
    fn load(&mut self, table: Table, numbers: &[u64]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let mut bodies = Vec::with_capacity(numbers.len());
        for numbers in numbers.chunks(READS_AT_ONCE) {
            let ids: Vec<i64> = numbers.iter().map(|it| self.entered.row_id(*it)).collect();
            let rows = self.send(Step::new(Sql::Load(table)).with(ids.clone()))?;
            let found = rows.iter().map(|row| Ok((column(row, 0)?, column(row, 1)?)));
            let found: HashMap<i64, &[u8]> = found.collect::<Result<_, StoreError>>()?;
            bodies.extend(ids.iter().map(|id| found.get(id).map(|body| (*body).to_owned())));
        }
        Ok(bodies)
    }

    fn scan(&mut self, scans: &[Scan]) -> Result<Vec<Vec<Key>>, StoreError> {
        let mut found = vec![Vec::new(); scans.len()];
        let (mut open, mut asked): (Vec<usize>, _) = ((0..scans.len()).collect(), 0);
        while !open.is_empty() {
            for some in open.chunks(READS_AT_ONCE) {
                self.scan_on(scans, some, &mut found)?;
            }
            asked += ENTRIES_AT_ONCE;
            open.retain(|&at| found[at].len() == asked && asked < scans[at].limit);
        }
        Ok(found)
    }

    fn find_token(&mut self, hash: &Sha256) -> Result<Option<(WorkspaceId, u64)>, StoreError> {
        let rows = self.send(Step::new(Sql::FindToken).with(hash.as_str().to_owned()))?;
        let Some(row) = rows.first() else { return Ok(None) };
        let invalid = |_| StoreError::Corrupt("a workspace's id is not valid".into());
        let workspace = column::<&str>(row, 0)?.parse().map_err(invalid)?;
        Ok(Some((workspace, column::<i64>(row, 1)?.cast_unsigned())))
    }

    fn workspaces(&mut self, after: u64, limit: usize) -> Result<Vec<Listing>, StoreError> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let rows = self.send(Step::new(Sql::Workspaces).with(after.cast_signed()).with(limit))?;
        let listing = |row| {
            Ok(Listing { number: column::<i64>(row, 0)?.cast_unsigned(), head: column(row, 1)? })
        };
        rows.iter().map(listing).collect()
    }
}

impl Connection for PostgresConnection {
    fn begin(&mut self) -> Result<(), StoreError> {
        self.session.lock().begin();
        self.has_written = false;
        Ok(())
    }

    fn enter(&mut self, id: &WorkspaceId, create: bool) -> Result<Option<String>, StoreError> {
        (self.entered, self.entered_at) = (Partition::default(), None);
        let rows = match self.mode {
            Mode::Write => self.lock(id, create)?,
            Mode::Read => self.send(Step::new(Sql::Look).with(id.as_str().to_owned()))?,
        };
        let Some(row) = rows.first() else { return Ok(None) };
        self.entered = Partition::new(column(row, 0)?)?;
        self.entered_at = Some(Time::from_millis(column::<i64>(row, 2)?.cast_unsigned()));
        column(row, 1)
    }

    fn now(&self) -> Option<Time> {
        self.entered_at.filter(|_| self.tells_time)
    }

    fn apply(&mut self, changes: ChangeSet) -> Result<(), StoreError> {
        self.has_written = true;
        let mut unsent = 0;
        for (step, bytes) in writes::steps(changes, self.entered, self.mark.clone()) {
            unsent += bytes;
            if unsent < TRIP_BYTES {
                self.session.lock().defer(step);
            } else {
                self.send(step)?;
                unsent = 0;
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        let mut session = self.session.lock();
        if self.has_written || session.has_failed() {
            return Ok(session.commit()?);
        }
        // Committing only a row lock would cost a sync and a round trip, and keep nothing.
        session.rollback();
        Ok(())
    }

    fn rollback(&mut self) {
        self.session.lock().rollback();
    }
}
