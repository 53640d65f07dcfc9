//! One workspace as a batch or a query sees it: the store, under the changes staged so far.

use std::{any::Any, sync::Arc};

use mindrail_protocol::{Sha256, Time, Workspace, WorkspaceId};

use super::{cache::*, *};
use crate::{ChangeSet, Key, Scan, StoreError, View, fault::*};

/// A scan's limit that no list reaches.
const WHOLE: usize = i32::MAX as usize;

pub(crate) struct WorkingSet<'a> {
    view: &'a mut dyn View,
    cache: &'a mut Cache,
    stored_head: Option<String>,
    pub(crate) head: Head,
    token_hashes: Vec<(Sha256, u64)>,
    /// How to take back each change since [`settle`](Self::settle), oldest first.
    undo: Vec<Undo>,
    settled: Counters,
    opened: Counters,
}

enum Undo {
    Record(Address, Option<Slot>),
    Entry(Key, bool),
    TokenHash,
}

impl<'a> WorkingSet<'a> {
    pub(crate) fn open(
        view: &'a mut dyn View,
        cache: &'a mut Cache,
        stored_head: String,
    ) -> Result<Self, StoreError> {
        let head = cache.take_head(&stored_head)?;
        Ok(Self::new(view, cache, Some(stored_head), head))
    }

    /// The state of a workspace that is not stored yet.
    pub(crate) fn found(
        view: &'a mut dyn View,
        cache: &'a mut Cache,
        workspace: Workspace,
    ) -> Self {
        *cache = Cache::default();
        let clock = workspace.created_at;
        Self::new(view, cache, None, Head { workspace, stamp: 0, clock, counters: <_>::default() })
    }

    fn new(
        view: &'a mut dyn View,
        cache: &'a mut Cache,
        stored_head: Option<String>,
        head: Head,
    ) -> Self {
        let (settled, opened) = (head.counters, head.counters);
        let (token_hashes, undo) = (Vec::new(), Vec::new());
        Self { view, cache, stored_head, head, token_hashes, undo, settled, opened }
    }

    pub(crate) fn workspace_id(&self) -> WorkspaceId {
        self.head.workspace.id.clone()
    }

    /// Moves the workspace's clock up to `clock`, and returns its time.
    pub(crate) fn advance(&mut self, clock: Time) -> Time {
        self.head.clock = self.head.clock.max(clock);
        self.head.clock
    }

    /// A record, if it is in memory.
    pub(crate) fn cached<T: Stored>(&mut self, number: u64) -> Option<Arc<T>> {
        downcast(self.cache.get((T::TABLE, number))?)
    }

    /// Reads in one call those of the records that are not in memory.
    pub(crate) fn prefetch<T: Stored>(&mut self, numbers: &[u64]) -> Result<(), StoreError> {
        let unknown =
            numbers.iter().filter(|number| self.cache.get((T::TABLE, **number)).is_none());
        let unknown: Vec<u64> = unknown.copied().collect();
        if unknown.is_empty() {
            return Ok(());
        }
        for (number, body) in unknown.iter().zip(self.view.load(T::TABLE, &unknown)?) {
            let Some(body) = body else { continue };
            let record: T =
                T::ENCODING.decode(&body).ok_or_else(|| damaged((T::TABLE, *number)))?;
            self.cache.remember((T::TABLE, *number), Arc::new(record), body.len());
        }
        Ok(())
    }

    /// As [`prefetch`](Self::prefetch), but a damaged record fails only whoever then needs it.
    pub(crate) fn warm<T: Stored>(&mut self, numbers: &[u64]) -> Result<(), StoreError> {
        match self.prefetch::<T>(numbers) {
            Err(StoreError::Corrupt(_)) => Ok(()),
            other => other,
        }
    }

    pub(crate) fn get<T: Stored>(&mut self, number: u64) -> Result<Option<Arc<T>>, StoreError> {
        if let Some(slot) = self.cache.get((T::TABLE, number)) {
            return Ok(downcast(slot));
        }
        self.prefetch::<T>(&[number])?;
        Ok(self.cached(number))
    }

    /// A record that another record or the index points to.
    pub(crate) fn linked<T: Stored>(&mut self, number: u64) -> Result<Arc<T>, StoreError> {
        self.get(number)?.ok_or_else(|| damaged((T::TABLE, number)))
    }

    pub(crate) fn all_linked<T: Stored>(
        &mut self,
        numbers: &[u64],
    ) -> Result<Vec<Arc<T>>, StoreError> {
        self.prefetch::<T>(numbers)?;
        numbers.iter().map(|number| self.linked(*number)).collect()
    }

    /// The record with exactly this id, if there is one.
    pub(crate) fn by_id<T: Identified>(
        &mut self,
        id: &T::Id,
    ) -> Result<Option<Arc<T>>, StoreError> {
        Ok(self.get::<T>(number_of(id))?.filter(|record| record.id() == id))
    }

    /// The record that a caller names.
    pub(crate) fn named<T: Identified>(&mut self, id: &T::Id) -> Result<Arc<T>> {
        self.by_id(id)?.ok_or_else(|| not_found(id))
    }

    pub(crate) fn scan(&mut self, scan: Scan) -> Result<Vec<Key>, StoreError> {
        self.cache.index.scan(self.view, scan)
    }

    /// The first `limit` numbers above `after` in a list that is in order of age.
    pub(crate) fn list(
        &mut self,
        list: &ListKey,
        after: u64,
        limit: usize,
    ) -> Result<Vec<u64>, StoreError> {
        let from = if after == 0 { list.start() } else { list.clone().entry(after + 1) };
        let entries = self.scan(Scan { from, to: list.end(), limit })?;
        Ok(entries.iter().map(|entry| number_in(entry)).collect())
    }

    pub(crate) fn whole_list(&mut self, list: &ListKey) -> Result<Vec<u64>, StoreError> {
        self.list(list, 0, WHOLE)
    }

    /// The record of a list's first entry.
    pub(crate) fn first<T: Stored>(
        &mut self,
        list: &ListKey,
    ) -> Result<Option<Arc<T>>, StoreError> {
        self.list(list, 0, 1)?.first().map(|number| self.linked(*number)).transpose()
    }

    /// Reads the starts of several lists in one call.
    pub(crate) fn prefetch_lists(
        &mut self,
        lists: impl Iterator<Item = ListKey>,
        limit: usize,
    ) -> Result<(), StoreError> {
        let scans = lists.map(|list| Scan { from: list.start(), to: list.end(), limit });
        self.cache.index.fetch(self.view, scans.collect())
    }

    /// The last number in each of some short lists, as the store has them, in one read.
    pub(crate) fn last_stored(
        &mut self,
        lists: impl Iterator<Item = ListKey>,
    ) -> Result<Vec<Option<u64>>, StoreError> {
        let whole = |list: ListKey| Scan { from: list.start(), to: list.end(), limit: WHOLE };
        let scans: Vec<Scan> = lists.map(whole).collect();
        let found = if scans.is_empty() { Vec::new() } else { self.view.scan(&scans)? };
        Ok(found.iter().map(|entries| entries.last().map(|entry| number_in(entry))).collect())
    }

    pub(crate) fn is_token_hash_taken(&mut self, hash: &Sha256) -> Result<bool, StoreError> {
        let is_staged = self.token_hashes.iter().any(|(staged, _)| staged == hash);
        Ok(is_staged || self.view.find_token(hash)?.is_some())
    }

    pub(crate) fn add_token_hash(&mut self, hash: Sha256, number: u64) {
        self.token_hashes.push((hash, number));
        self.undo.push(Undo::TokenHash);
    }

    /// Stages a record under a number that was never used.
    pub(crate) fn insert<T: Stored>(&mut self, number: u64, record: T) {
        self.replace(number, None, Some(record));
    }

    /// Stages a new version of a record, and returns the one that it replaces.
    pub(crate) fn update<T: Stored>(
        &mut self,
        number: u64,
        record: T,
    ) -> Result<Arc<T>, StoreError> {
        let old = self.linked(number)?;
        self.replace(number, Some(&*old), Some(record));
        Ok(old)
    }

    /// Stages what `edit` makes of a record.
    pub(crate) fn edit<T: Stored>(
        &mut self,
        number: u64,
        edit: impl FnOnce(&mut T),
    ) -> Result<(), StoreError> {
        let old = self.linked::<T>(number)?;
        let mut record = T::clone(&old);
        edit(&mut record);
        self.replace(number, Some(&*old), Some(record));
        Ok(())
    }

    pub(crate) fn delete<T: Stored>(&mut self, number: u64, record: &T) {
        self.replace(number, Some(record), None);
    }

    fn replace<T: Stored>(&mut self, number: u64, old: Option<&T>, new: Option<T>) {
        let [before, after] = [old, new.as_ref()].map(|record| {
            let mut entries = Entries::new();
            record.inspect(|record| record.entries(number, &mut entries));
            entries
        });
        for gone in before.iter().filter(|key| !after.contains(key)) {
            self.set_entry(gone.clone(), false);
        }
        for added in after.into_iter().filter(|key| !before.contains(key)) {
            self.set_entry(added, true);
        }
        let slot = new.map(|record| Arc::new(record) as _);
        let replaced = self.cache.staged.insert((T::TABLE, number), slot);
        self.undo.push(Undo::Record((T::TABLE, number), replaced));
    }

    /// Adds an entry that does not exist, or removes one that does.
    pub(crate) fn set_entry(&mut self, key: Key, present: bool) {
        self.undo.push(Undo::Entry(key.clone(), !present));
        self.cache.index.set(key, present);
    }

    /// Keeps what is staged so far, whatever comes next.
    pub(crate) fn settle(&mut self) {
        self.undo.clear();
        self.settled = self.head.counters;
    }

    /// Takes back what was staged since [`settle`](Self::settle).
    pub(crate) fn revert(&mut self) {
        self.head.counters = self.settled;
        while let Some(step) = self.undo.pop() {
            match step {
                Undo::Record(address, Some(slot)) => drop(self.cache.staged.insert(address, slot)),
                Undo::Record(address, None) => drop(self.cache.staged.remove(&address)),
                Undo::Entry(key, present) => self.cache.index.set(key, present),
                Undo::TokenHash => drop(self.token_hashes.pop()),
            }
        }
    }

    /// What the store must apply, if anything changed. `stamp` must be random.
    pub(crate) fn finish(mut self, stamp: u64) -> Result<Option<ChangeSet>, StoreError> {
        if let Some(stored) = self.stored_head
            && !self.cache.has_changes()
            && self.opened == self.head.counters
        {
            self.cache.keep(stored, self.head);
            return Ok(None);
        }
        self.head.stamp = stamp;
        let changes = self.cache.take_changes(&self.head)?;
        self.cache.keep(changes.head.clone(), self.head);
        self.token_hashes.sort_unstable();
        Ok(Some(ChangeSet { token_hashes: self.token_hashes, ..changes }))
    }
}

fn downcast<T: Stored>(slot: Slot) -> Option<Arc<T>> {
    let record: Arc<dyn Any + Send + Sync> = slot?;
    record.downcast().ok()
}
