//! How workspaces share tables. It is part of the storage format.

use mindrail_domain::{Key, NUMBER_BITS, StoreError};

const PREFIX_BYTES: usize = 3;

/// One workspace's share of the record ids and of the index.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Partition(i64);

impl Partition {
    /// The partition of the workspace with this number.
    pub(crate) fn new(number: i64) -> Result<Self, StoreError> {
        if number >> (i64::BITS - 1 - NUMBER_BITS) == 0 {
            Ok(Self(number))
        } else {
            Err(StoreError::Unavailable("the store has no room for more workspaces".into()))
        }
    }

    pub(crate) fn number(self) -> i64 {
        self.0
    }

    /// The id of a record's row. A workspace's newest records lie together, at its end.
    pub(crate) fn row_id(self, number: u64) -> i64 {
        self.0 << NUMBER_BITS | (number & ((1 << NUMBER_BITS) - 1)).cast_signed()
    }

    /// An index key as it is stored.
    pub(crate) fn entry(self, key: &[u8]) -> Key {
        let mut entry = Key::from_slice(&self.0.to_be_bytes()[8 - PREFIX_BYTES..]);
        entry.extend_from_slice(key);
        entry
    }

    /// The index key in a stored entry.
    pub(crate) fn key(entry: &[u8]) -> Key {
        Key::from_slice(entry.get(PREFIX_BYTES..).unwrap_or_default())
    }
}
