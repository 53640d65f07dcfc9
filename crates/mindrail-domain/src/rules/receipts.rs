//! Idempotency: the first answer to a command is the answer to all its retries.

use std::time::Duration;

use mindrail_protocol::*;

use super::Turn;
use crate::{Order, StoreError, fault::*, state::*};

/// More than a batch can add, so that pruning keeps up.
const PRUNED_AT_ONCE: u64 = 1024;
/// Lets old receipts gather, so that a busy workspace does not look for them in every batch.
const PRUNE_DELAY: Duration = Duration::from_secs(1);

type Outcome = Result<Payload, ProtocolError>;

/// The stored answer, if this order is a retry.
pub(crate) fn replay(set: &mut WorkingSet<'_>, order: &Order) -> Result<Option<Outcome>> {
    let Some(id) = &order.request.command_id else { return Ok(None) };
    let Some(&number) = set.list(&ListKey::receipt_of(id), 0, 1)?.first() else { return Ok(None) };
    let receipt = set.linked::<Receipt>(number)?;
    if receipt.expires_at <= set.head.clock {
        set.delete(number, &*receipt);
        Ok(None)
    } else if receipt.fingerprint == order.fingerprint {
        Ok(Some(receipt.outcome.clone()))
    } else {
        let message =
            format!("The commandId {id} was used for another command. Send a fresh UUID, or none.");
        Err(refuse(ErrorCode::IdempotencyConflict, message))
    }
}

pub(crate) fn keep(turn: &mut Turn<'_, '_>, order: &Order, outcome: &Outcome) {
    let Some(command_id) = order.request.command_id.clone() else { return };
    // A grant ends with its lease, so it must be checked afresh each time.
    if order.call().operation() == Operation::AwaitPermission
        || outcome.as_ref().is_err_and(|error| error.retryable)
    {
        return;
    }
    let expires_at = turn.now() + turn.lifetimes.receipt_retention;
    turn.counters().prune_at.get_or_insert(expires_at + PRUNE_DELAY);
    let number = next(&mut turn.counters().receipts);
    let (fingerprint, outcome) = (order.fingerprint, outcome.clone());
    turn.set.insert(number, Receipt { command_id, fingerprint, expires_at, outcome });
}

/// Deletes the oldest receipts, if that is due, a bounded number at a time.
pub(crate) fn prune(set: &mut WorkingSet<'_>) -> Result<(), StoreError> {
    let (now, counters) = (set.head.clock, set.head.counters);
    if counters.prune_at.is_none_or(|at| at > now) {
        return Ok(());
    }
    let last = counters.receipts.min(counters.pruned_receipts + PRUNED_AT_ONCE);
    let oldest: Vec<u64> = (counters.pruned_receipts + 1..=last).collect();
    set.prefetch::<Receipt>(&oldest)?;
    set.head.counters.prune_at = (last < counters.receipts).then_some(now);
    for number in oldest {
        if let Some(receipt) = set.cached::<Receipt>(number) {
            if receipt.expires_at > now {
                set.head.counters.prune_at = Some(receipt.expires_at + PRUNE_DELAY);
                break;
            }
            set.delete(number, &*receipt);
        }
        set.head.counters.pruned_receipts = number;
    }
    Ok(())
}
