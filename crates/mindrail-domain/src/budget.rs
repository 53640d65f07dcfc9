//! Keeps an answer within the size that a model's context can take.

use mindrail_protocol::{PAGE_BYTES, Payload};
use serde::Serialize;

/// Room for the envelope with its longest ids, a cursor, and the keys around the items.
const FRAME_BYTES: usize = 640;

/// The bytes of JSON that an answer may still take.
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn page() -> Self {
        Self(PAGE_BYTES - FRAME_BYTES)
    }

    pub(crate) fn unlimited() -> Self {
        Self(usize::MAX)
    }

    /// Counts `item`, and says whether it fitted. Once one has not, nothing else does.
    pub(crate) fn spend(&mut self, item: &Payload) -> bool {
        let left = self.0.checked_sub(item.json().len() + ",".len());
        self.0 = left.unwrap_or(0);
        left.is_some()
    }

    pub(crate) fn spend_on(&mut self, item: &impl Serialize) -> serde_json::Result<bool> {
        Ok(self.0 == usize::MAX || self.spend(&Payload::of(item)?))
    }

    /// Cuts `items` at the first that does not fit.
    pub(crate) fn keep_fitting(
        &mut self,
        items: &mut Vec<impl Serialize>,
    ) -> serde_json::Result<()> {
        let mut fitting = 0;
        while let Some(item) = items.get(fitting)
            && self.spend_on(item)?
        {
            fitting += 1;
        }
        items.truncate(fitting);
        Ok(())
    }
}
