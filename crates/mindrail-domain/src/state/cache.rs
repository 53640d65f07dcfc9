//! What a writer remembers of a workspace between batches.

use std::sync::Arc;

use super::{AnyStored, Head, index::Index};
use crate::{ChangeSet, Row, StoreError, Table};

/// Records are forgotten a generation at a time, and a generation is this many stored bytes.
const GENERATION_BYTES: usize = 1 << 19;
/// The most keys kept of each kind of list.
const MAX_INDEX_ENTRIES: usize = 2048;

pub(super) type Address = (Table, u64);

/// A record, or its absence where it was deleted.
pub(super) type Slot = Option<Arc<dyn AnyStored>>;

pub(super) fn damaged((table, number): Address) -> StoreError {
    StoreError::Corrupt(format!("row {number} of {} is missing or malformed", table.name()))
}

#[derive(Default)]
struct Generation {
    records: foldhash::HashMap<Address, (Arc<dyn AnyStored>, usize)>,
    bytes: usize,
}

/// A bounded copy of part of one workspace, which saves reading it again.
///
/// It is used only while the stored head is the one that it last saw, so it is safe to keep across
/// a failed commit or another server's writes.
#[derive(Default)]
pub struct Cache {
    /// The head as JSON and decoded, while no batch has it.
    head: Option<(String, Head)>,
    young: Generation,
    old: Generation,
    pub(super) staged: foldhash::HashMap<Address, Slot>,
    pub(super) index: Index,
}

impl Cache {
    /// Decodes `stored`, and forgets everything unless that is the head that was last kept.
    pub(super) fn take_head(&mut self, stored: &str) -> Result<Head, StoreError> {
        match self.head.take() {
            Some((json, head)) if json == stored => Ok(head),
            _ => {
                *self = Self::default();
                Ok(serde_json::from_str(stored)?)
            }
        }
    }

    /// The record at `address`, if it is known whether there is one.
    pub(super) fn get(&mut self, address: Address) -> Option<Slot> {
        if let Some(slot) = self.staged.get(&address) {
            return Some(slot.clone());
        }
        if let Some((record, _)) = self.young.records.get(&address) {
            return Some(Some(record.clone()));
        }
        let (record, bytes) = self.old.records.remove(&address)?;
        self.remember(address, record.clone(), bytes);
        Some(Some(record))
    }

    pub(super) fn remember(&mut self, address: Address, record: Arc<dyn AnyStored>, bytes: usize) {
        let replaced = self.young.records.insert(address, (record, bytes));
        self.young.bytes = self.young.bytes + bytes - replaced.map_or(0, |(_, bytes)| bytes);
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.staged.is_empty() || self.index.has_changes()
    }

    /// Encodes what is staged, which counts as stored once the store has `head`.
    pub(super) fn take_changes(&mut self, head: &Head) -> Result<ChangeSet, StoreError> {
        let mut rows = Vec::with_capacity(self.staged.len());
        let mut staged: Vec<(Address, Slot)> = self.staged.drain().collect();
        staged.sort_unstable_by_key(|(address, _)| *address);
        for (address @ (table, number), slot) in staged {
            let encode =
                |record: &Arc<dyn AnyStored>| record.encode().ok_or_else(|| damaged(address));
            let body = slot.as_ref().map(encode).transpose()?;
            self.old.records.remove(&address);
            match slot.zip(body.as_ref()) {
                // Commands write these all the time, and hardly ever read them.
                Some((record, body)) if !matches!(table, Table::Events | Table::Receipts) => {
                    self.remember(address, record, body.len());
                }
                _ => drop(self.young.records.remove(&address)),
            }
            rows.push(Row { table, number, body });
        }
        let (added, removed) = self.index.take_changes();
        let head = serde_json::to_string(head)?;
        Ok(ChangeSet { head, rows, added, removed, token_hashes: Vec::new() })
    }

    /// Ends a batch: what is here now holds for as long as the store has `json` as its head.
    pub(super) fn keep(&mut self, json: String, head: Head) {
        self.head = Some((json, head));
        if self.young.bytes > GENERATION_BYTES {
            let is_oversized = self.young.bytes > 4 * GENERATION_BYTES;
            let young = std::mem::take(&mut self.young);
            self.old = if is_oversized { Generation::default() } else { young };
        }
        self.staged.shrink_to(MAX_INDEX_ENTRIES);
        self.index.trim(MAX_INDEX_ENTRIES);
    }
}
