//! The part of a workspace's index that is in memory, with the changes not yet stored.

use std::collections::{BTreeMap, BTreeSet, hash_map::Entry};

use crate::{Key, Scan, StoreError, View};

/// Reading a few more entries than asked saves the next claim a trip to the store.
const READ_AHEAD: usize = 32;

#[derive(Default)]
pub(super) struct Index {
    /// By the first byte of its keys, each kind of list that has been scanned. Commands only ever
    /// write most kinds, of which nothing is kept.
    excerpts: Vec<Option<Excerpt>>,
    /// How the store differs: true for an entry that it lacks, false for one that it must lose.
    staged: foldhash::HashMap<Key, bool>,
}

/// What is known of one kind of list.
#[derive(Default)]
struct Excerpt {
    /// Entries that exist, staged ones included.
    entries: BTreeSet<Key>,
    /// Disjoint ranges, from a key up to another, in which `entries` has all that exist.
    complete: BTreeMap<Key, Key>,
}

fn kind_of(key: &Key) -> usize {
    key.first().copied().unwrap_or_default().into()
}

impl Index {
    /// Adds an entry that does not exist, or removes one that does.
    pub(super) fn set(&mut self, key: Key, present: bool) {
        match self.excerpts.get_mut(kind_of(&key)) {
            Some(Some(excerpt)) if present => drop(excerpt.entries.insert(key.clone())),
            Some(Some(excerpt)) => drop(excerpt.entries.remove(&key)),
            _ => {}
        }
        match self.staged.entry(key) {
            Entry::Occupied(opposite) => drop(opposite.remove()),
            Entry::Vacant(slot) => drop(slot.insert(present)),
        }
    }

    fn excerpt_for(&mut self, key: &Key) -> &mut Excerpt {
        let kind = kind_of(key);
        if self.excerpts.len() <= kind {
            self.excerpts.resize_with(kind + 1, || None);
        }
        self.excerpts[kind].get_or_insert_with(|| {
            let added =
                self.staged.iter().filter(|(key, present)| **present && kind_of(key) == kind);
            Excerpt { entries: added.map(|(key, _)| key.clone()).collect(), ..Excerpt::default() }
        })
    }

    /// The entries of a range that lies within one kind of list.
    pub(super) fn scan(&mut self, view: &mut dyn View, scan: Scan) -> Result<Vec<Key>, StoreError> {
        let Scan { mut from, to, limit } = scan;
        let mut found = Vec::new();
        while from < to && found.len() < limit {
            let (wanted, excerpt) = (limit - found.len(), self.excerpt_for(&from));
            match excerpt.complete_until(&from) {
                Some(end) => {
                    let end = end.min(&to).clone();
                    let onwards = excerpt.entries.range::<Key, _>(&from..);
                    found.extend(onwards.take(wanted).take_while(|key| **key < end).cloned());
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
        scans.retain(|scan| self.excerpt_for(&scan.from).complete_until(&scan.from).is_none());
        if scans.is_empty() {
            return Ok(());
        }
        let results = view.scan(&scans)?;
        for (Scan { from, to, limit }, mut keys) in scans.into_iter().zip(results) {
            let end = match keys.last() {
                Some(last) if keys.len() >= limit => last.iter().copied().chain([0]).collect(),
                _ => to,
            };
            keys.retain(|key| self.staged.get(key) != Some(&false));
            let excerpt = self.excerpt_for(&from);
            excerpt.entries.extend(keys);
            excerpt.mark_complete(from, end);
        }
        Ok(())
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.staged.is_empty()
    }

    /// The entries to add and those to remove, each sorted. They count as stored from now on.
    pub(super) fn take_changes(&mut self) -> (Vec<Key>, Vec<Key>) {
        let (mut added, mut removed) = (Vec::with_capacity(self.staged.len()), Vec::new());
        for (key, present) in self.staged.drain() {
            if present { added.push(key) } else { removed.push(key) }
        }
        added.sort_unstable();
        removed.sort_unstable();
        (added, removed)
    }

    /// Forgets each kind of list of which more than `most` keys are held.
    pub(super) fn trim(&mut self, most: usize) {
        self.staged.shrink_to(most);
        for excerpt in &mut self.excerpts {
            excerpt.take_if(|excerpt| excerpt.entries.len() + excerpt.complete.len() > most);
        }
    }
}

impl Excerpt {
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
}
