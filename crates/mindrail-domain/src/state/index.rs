//! The part of a workspace's index that is in memory, with the changes not yet stored.

use std::collections::{BTreeMap, BTreeSet, hash_map::Entry};

use crate::{Key, Scan, StoreError, View};

/// Reading a few more entries than asked saves the next claim a trip to the store.
const READ_AHEAD: usize = 32;

#[derive(Default)]
pub(super) struct Index {
    /// Entries that exist, staged ones included.
    entries: BTreeSet<Key>,
    /// Disjoint ranges, from a key up to another, in which `entries` has all that exist.
    complete: BTreeMap<Key, Key>,
    /// How the store differs: true for an entry that it lacks, false for one that it must lose.
    staged: foldhash::HashMap<Key, bool>,
}

impl Index {
    /// Adds an entry that does not exist, or removes one that does.
    pub(super) fn set(&mut self, key: Key, present: bool) {
        if present {
            self.entries.insert(key.clone());
        } else {
            self.entries.remove(&key);
        }
        match self.staged.entry(key) {
            Entry::Occupied(opposite) => drop(opposite.remove()),
            Entry::Vacant(slot) => drop(slot.insert(present)),
        }
    }

    pub(super) fn scan(&mut self, view: &mut dyn View, scan: Scan) -> Result<Vec<Key>, StoreError> {
        let Scan { mut from, to, limit } = scan;
        let mut found = Vec::new();
        while from < to && found.len() < limit {
            let wanted = limit - found.len();
            match self.complete_until(&from) {
                Some(end) => {
                    let end = end.min(&to).clone();
                    found.extend(self.entries.range::<Key, _>(&from..&end).take(wanted).cloned());
                    from = end;
                }
                None => {
                    let (from, to) = (from.clone(), to.clone());
                    self.fetch(view, vec![Scan { from, to, limit: wanted.max(READ_AHEAD) }])?;
                }
            }
        }
        Ok(found)
    }

    /// Reads in one call those of `scans` that start outside what is known.
    pub(super) fn fetch(
        &mut self,
        view: &mut dyn View,
        mut scans: Vec<Scan>,
    ) -> Result<(), StoreError> {
        scans.retain(|scan| self.complete_until(&scan.from).is_none());
        if scans.is_empty() {
            return Ok(());
        }
        let results = view.scan(&scans)?;
        for (Scan { from, to, limit }, keys) in scans.into_iter().zip(results) {
            let end = match keys.last() {
                Some(last) if keys.len() >= limit => last.iter().copied().chain([0]).collect(),
                _ => to,
            };
            let kept = keys.into_iter().filter(|key| self.staged.get(key) != Some(&false));
            self.entries.extend(kept);
            self.mark_complete(from, end);
        }
        Ok(())
    }

    fn complete_until(&self, key: &Key) -> Option<&Key> {
        let (_, end) = self.complete.range::<Key, _>(..=key).next_back()?;
        (end > key).then_some(end)
    }

    fn mark_complete(&mut self, mut from: Key, mut to: Key) {
        while let Some((start, end)) = self.complete.range::<Key, _>(..=&to).next_back()
            && *end >= from
        {
            let (start, end) = (start.clone(), end.clone());
            self.complete.remove(&start);
            from = from.min(start);
            to = to.max(end);
        }
        self.complete.insert(from, to);
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.staged.is_empty()
    }

    /// The entries to add and those to remove, each sorted. They count as stored from now on.
    pub(super) fn take_changes(&mut self) -> (Vec<Key>, Vec<Key>) {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (key, present) in std::mem::take(&mut self.staged) {
            if present { added.push(key) } else { removed.push(key) }
        }
        added.sort_unstable();
        removed.sort_unstable();
        (added, removed)
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len() + self.complete.len()
    }
}
