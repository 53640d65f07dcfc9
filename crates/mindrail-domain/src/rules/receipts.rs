//! Idempotency: the first answer to a command is the answer to all its retries.

use std::time::Duration;

use foldhash::HashMap;
use mindrail_protocol::*;

use crate::{Order, StoreError, fault::*, state::*};

/// A row is closed at either of these. Its receipts are so alike that together they compress well.
const RECEIPTS_IN_A_ROW: usize = 16;
const BYTES_IN_A_ROW: usize = 24 * 1024;

const ROWS_PRUNED_AT_ONCE: u64 = 64;
/// Lets old receipts gather, so that a busy workspace does not look for them in every batch.
const PRUNE_DELAY: Duration = Duration::from_secs(1);

type Outcome = Result<Payload, ProtocolError>;

/// What one batch knows of receipts.
#[derive(Default)]
pub(crate) struct Receipts {
    /// Where each command id that was looked up has its latest receipt.
    places: HashMap<Id, Place>,
    fresh: Vec<Receipt>,
}

#[derive(Clone, Copy)]
enum Place {
    Nowhere,
    InRow(u64),
    Fresh(usize),
}

impl Receipts {
    /// Finds out in one read which of `ids` have stored receipts.
    pub(crate) fn look_up<'a>(
        &mut self,
        set: &mut WorkingSet<'_>,
        ids: impl Iterator<Item = &'a Id>,
    ) -> Result<(), StoreError> {
        let ids: Vec<&Id> = ids.filter(|id| !self.places.contains_key(id)).collect();
        let rows = set.last_stored(ids.iter().map(|id| ListKey::receipts_of(id)))?;
        let places = rows.into_iter().map(|row| row.map_or(Place::Nowhere, Place::InRow));
        self.places.extend(ids.into_iter().cloned().zip(places));
        Ok(())
    }

    /// The first answer, if this order is a retry.
    pub(crate) fn replay(
        &mut self,
        set: &mut WorkingSet<'_>,
        order: &Order,
    ) -> Result<Option<Outcome>> {
        let Some(id) = &order.request.command_id else { return Ok(None) };
        self.look_up(set, [id].into_iter())?;
        let receipt = match self.places.get(id).copied() {
            Some(Place::Fresh(position)) => self.fresh.get(position).cloned(),
            Some(Place::InRow(row)) => set.linked::<ReceiptRow>(row)?.latest(id).cloned(),
            Some(Place::Nowhere) | None => None,
        };
        match receipt.filter(|receipt| receipt.expires_at > set.head.clock) {
            Some(receipt) if receipt.fingerprint != order.fingerprint => Err(refuse(
                ErrorCode::IdempotencyConflict,
                format!(
                    "The commandId {id} was used for another command. Send a fresh UUID, or none."
                ),
            )),
            receipt => Ok(receipt.map(|receipt| receipt.outcome)),
        }
    }

    pub(crate) fn keep(&mut self, order: &Order, outcome: &Outcome, expires_at: Time) {
        let Some(command_id) = order.request.command_id.clone() else { return };
        // A grant ends with its lease, so it must be checked afresh each time.
        if order.call().operation() == Operation::AwaitPermission
            || outcome.as_ref().is_err_and(|error| error.retryable)
        {
            return;
        }
        self.places.insert(command_id.clone(), Place::Fresh(self.fresh.len()));
        let (fingerprint, outcome) = (order.fingerprint, outcome.clone());
        self.fresh.push(Receipt { command_id, fingerprint, expires_at, outcome });
    }

    /// Prunes some old receipts, and stages the batch's own.
    pub(crate) fn finish(self, set: &mut WorkingSet<'_>) -> Result<(), StoreError> {
        prune(set)?;
        let mut fresh = self.fresh.into_iter().peekable();
        while fresh.peek().is_some() {
            let (mut row, mut bytes) = (ReceiptRow(Vec::with_capacity(RECEIPTS_IN_A_ROW)), 0);
            while row.0.len() < RECEIPTS_IN_A_ROW
                && bytes < BYTES_IN_A_ROW
                && let Some(receipt) = fresh.next()
            {
                bytes += receipt.outcome.as_ref().map_or(0, |result| result.json().len());
                row.0.push(receipt);
            }
            let counters = &mut set.head.counters;
            counters.prune_at.get_or_insert(row.expires_at() + PRUNE_DELAY);
            let number = next(&mut counters.receipts);
            set.insert(number, row);
        }
        Ok(())
    }
}

/// Deletes the oldest rows of receipts, if that is due, a bounded number at a time.
fn prune(set: &mut WorkingSet<'_>) -> Result<(), StoreError> {
    let (now, counters) = (set.head.clock, set.head.counters);
    if counters.prune_at.is_none_or(|at| at > now) {
        return Ok(());
    }
    let last = counters.receipts.min(counters.pruned_receipts + ROWS_PRUNED_AT_ONCE);
    let oldest: Vec<u64> = (counters.pruned_receipts + 1..=last).collect();
    set.head.counters.prune_at = (last < counters.receipts).then_some(now);
    set.warm::<ReceiptRow>(&oldest)?;
    for number in oldest {
        let row = match set.linked::<ReceiptRow>(number) {
            // Left where it is, so that one damaged row does not fail every later batch.
            Err(StoreError::Corrupt(_)) => {
                set.head.counters.pruned_receipts = number;
                continue;
            }
            row => row?,
        };
        if row.expires_at() > now {
            set.head.counters.prune_at = Some(row.expires_at() + PRUNE_DELAY);
            break;
        }
        set.delete(number, &*row);
        set.head.counters.pruned_receipts = number;
    }
    Ok(())
}
