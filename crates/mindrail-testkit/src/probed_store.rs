//! A real store whose calls can be counted, held up and made to fail.

use std::{collections::BTreeMap, sync::Arc};

use mindrail_domain::*;
use mindrail_protocol::{Sha256, Time, WorkspaceId};
use parking_lot::{Condvar, Mutex};

/// What has been asked of a store.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Usage {
    /// Calls of any kind, rollbacks aside.
    pub calls: usize,
    /// Records asked for and index entries returned.
    pub keys_read: usize,
    /// Records written or deleted, by table.
    pub written: BTreeMap<Table, usize>,
    /// For each change set that deleted records, how many index entries it removed.
    pub deletions: Vec<usize>,
}

/// Which call fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Of the writers' calls, the one with this number, from 1. It has no effect.
    Write(usize),
    /// Of the readers' calls, the one with this number, from 1.
    Read(usize),
    /// The next commit, which has no effect.
    LostCommit,
    /// The next commit, after it has taken effect.
    UnacknowledgedCommit,
    /// Every commit, as on a full disk.
    EveryCommit,
}

#[derive(Default)]
struct State {
    usage: Usage,
    failure: Option<Failure>,
    is_holding: bool,
    held: usize,
}

#[derive(Default)]
struct Probe {
    state: Mutex<State>,
    released: Condvar,
}

/// Passes every call on to another store.
pub struct ProbedStore {
    inner: Arc<dyn Store>,
    probe: Arc<Probe>,
}

/// Keeps commits waiting until it is dropped.
pub struct Hold(Arc<Probe>);

impl ProbedStore {
    /// Wraps `inner`.
    pub fn new(inner: Arc<dyn Store>) -> Self {
        Self { inner, probe: Arc::default() }
    }

    /// What was asked since the last time that this was called.
    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.probe.state.lock().usage)
    }

    /// Plans a failure. A commit that is being held is past the point where it could fail.
    pub fn fail(&self, failure: Failure) {
        self.probe.state.lock().failure = Some(failure);
    }

    /// Calls off the planned failure, and says whether there still was one.
    pub fn heal(&self) -> bool {
        self.probe.state.lock().failure.take().is_some()
    }

    /// Stops each writer just before it commits.
    pub fn hold_commits(&self) -> Hold {
        self.probe.state.lock().is_holding = true;
        Hold(self.probe.clone())
    }
}

impl Hold {
    /// Whether a writer has been stopped.
    pub fn has_caught(&self) -> bool {
        self.0.state.lock().held > 0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.is_holding, state.held) = (false, 0);
        self.0.released.notify_all();
    }
}

impl Store for ProbedStore {
    fn capacity(&self) -> Capacity {
        self.inner.capacity()
    }

    fn connect(&self, mode: Mode) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(Probed { inner: self.inner.connect(mode)?, mode, probe: self.probe.clone() }))
    }

    fn listen(&self, listener: Listener) {
        self.inner.listen(listener);
    }
}

struct Probed {
    inner: Box<dyn Connection>,
    mode: Mode,
    probe: Arc<Probe>,
}

fn planned_failure() -> StoreError {
    StoreError::Unavailable("a planned failure".into())
}

impl Probed {
    /// Counts a call, and lets it through unless it is the one to fail.
    fn call(&mut self) -> Result<&mut dyn Connection, StoreError> {
        let mut state = self.probe.state.lock();
        state.usage.calls += 1;
        if let (Some(Failure::Write(left)), Mode::Write) | (Some(Failure::Read(left)), Mode::Read) =
            (&mut state.failure, self.mode)
        {
            *left = left.saturating_sub(1);
            if *left == 0 {
                state.failure = None;
                return Err(planned_failure());
            }
        }
        Ok(&mut *self.inner)
    }

    fn count(&self, note: impl FnOnce(&mut Usage)) {
        note(&mut self.probe.state.lock().usage);
    }
}

impl View for Probed {
    fn load(&mut self, table: Table, numbers: &[u64]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.count(|usage| usage.keys_read += numbers.len());
        self.call()?.load(table, numbers)
    }

    fn scan(&mut self, scans: &[Scan]) -> Result<Vec<Vec<Key>>, StoreError> {
        let found = self.call()?.scan(scans)?;
        self.count(|usage| usage.keys_read += found.iter().map(Vec::len).sum::<usize>());
        Ok(found)
    }

    fn find_token(&mut self, hash: &Sha256) -> Result<Option<(WorkspaceId, u64)>, StoreError> {
        self.call()?.find_token(hash)
    }

    fn workspaces(&mut self, after: u64, limit: usize) -> Result<Vec<Listing>, StoreError> {
        self.call()?.workspaces(after, limit)
    }
}

impl Connection for Probed {
    fn begin(&mut self) -> Result<(), StoreError> {
        self.call()?.begin()
    }

    fn enter(&mut self, id: &WorkspaceId, create: bool) -> Result<Option<String>, StoreError> {
        self.call()?.enter(id, create)
    }

    fn now(&self) -> Option<Time> {
        self.inner.now()
    }

    fn apply(&mut self, changes: ChangeSet) -> Result<(), StoreError> {
        self.count(|usage| {
            changes.rows.iter().for_each(|row| *usage.written.entry(row.table).or_default() += 1);
            let deletes = changes.rows.iter().any(|row| row.body.is_none());
            usage.deletions.extend(deletes.then_some(changes.removed.len()));
        });
        self.call()?.apply(changes)
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.call()?;
        let mut state = self.probe.state.lock();
        let once = |it: &mut _| matches!(it, Failure::LostCommit | Failure::UnacknowledgedCommit);
        let failure = state.failure.take_if(once).or(state.failure);
        while state.is_holding {
            state.held += 1;
            self.probe.released.wait(&mut state);
        }
        drop(state);
        match failure {
            Some(Failure::LostCommit | Failure::EveryCommit) => Err(planned_failure()),
            Some(Failure::UnacknowledgedCommit) => self.inner.commit().and(Err(planned_failure())),
            _ => self.inner.commit(),
        }
    }

    fn rollback(&mut self) {
        self.inner.rollback();
    }
}
