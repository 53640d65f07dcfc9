//! Cursors, and pages that stay within their limits.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use mindrail_protocol::*;
use serde::Serialize;
use sha2::Digest;

use super::Reading;
use crate::{
    budget::Budget,
    fault::*,
    state::{Stored, WorkingSet},
};

/// No list has a position above this, so adding to one cannot overflow.
const MAX_POSITION: u64 = 1 << 48;

/// One page of one list. Each item of a list has a position, which rises along it.
pub(super) struct Pager {
    /// What tells this list from every other: the operation, the workspace and the selectors.
    list: String,
    limit: usize,
    /// The position of the last item of the page before.
    pub(super) after: u64,
}

impl Pager {
    pub(super) fn new(
        list: impl Serialize,
        limit: PageLimit,
        cursor: Option<&Cursor>,
    ) -> Result<Self> {
        let mut pager =
            Self { list: serde_json::to_string(&list)?, limit: limit.get() as usize, after: 0 };
        if let Some(cursor) = cursor {
            let bytes = URL_SAFE_NO_PAD.decode(cursor.as_str()).unwrap_or_default();
            let position = bytes.last_chunk().map(|position| u64::from_be_bytes(*position));
            let own = position.filter(|it| *it < MAX_POSITION && pager.cursor(*it) == *cursor);
            let rule = "must be a nextCursor of this same list, with the same selectors";
            pager.after = own.ok_or_else(|| invalid_field("cursor", rule))?;
        }
        Ok(pager)
    }

    /// How many items to look for: one more than fit shows whether another page follows.
    pub(super) fn wanted(&self) -> usize {
        self.limit + 1
    }

    fn cursor(&self, position: u64) -> Cursor {
        let position = position.to_be_bytes();
        let check = sha2::Sha256::new().chain_update(&self.list).chain_update(position).finalize();
        Cursor::clipped(&URL_SAFE_NO_PAD.encode([&check[..7], &position].concat()))
    }

    /// The page of the first of `items`, which follow [`after`](Self::after) in order.
    pub(super) fn page<T: Serialize>(
        &self,
        items: impl IntoIterator<Item = (u64, T)>,
    ) -> Result<Reading> {
        let mut page = Page { items: Vec::new(), next_cursor: None };
        let (mut budget, mut last) = (Budget::page(), self.after);
        for (position, item) in items {
            let item = Payload::of(&item)?;
            if page.items.len() == self.limit || !(budget.spend(&item) || page.items.is_empty()) {
                page.next_cursor = Some(self.cursor(last));
                break;
            }
            page.items.push(item);
            last = position;
        }
        Ok(Reading { is_empty: page.items.is_empty(), payload: Payload::of(&page)? })
    }

    /// The page of these records, whose positions are their numbers.
    pub(super) fn records<S: Stored, T: Serialize>(
        &self,
        set: &mut WorkingSet<'_>,
        numbers: &[u64],
        show: impl Fn(&S) -> T,
    ) -> Result<Reading> {
        let records = set.all_linked::<S>(numbers)?;
        self.page(numbers.iter().copied().zip(records.iter().map(|record| show(record))))
    }

    /// The numbers for a page of a table that has every number up to `count`.
    pub(super) fn counting_to(&self, count: u64) -> Vec<u64> {
        (self.after + 1..=count).take(self.wanted()).collect()
    }
}
