//! The one step that records what time alone has ended.
//!
//! It runs before every command, so the other rules can take an active lease to be effective.

use mindrail_protocol::SessionStatus;

use super::{Turn, leases, sessions};
use crate::{Scan, StoreError, state::*};

pub(crate) fn next_deadline(set: &mut WorkingSet<'_>) -> Result<Option<Deadline>, StoreError> {
    let list = ListKey::deadlines();
    let first = set.scan(Scan { from: list.start(), to: list.end(), limit: 1 })?;
    Ok(first.first().and_then(|entry| Deadline::from_entry(entry)))
}

/// Records every lapse that is due, and returns how many leases that ended.
pub(crate) fn record(turn: &mut Turn<'_, '_>) -> Result<u64, StoreError> {
    let (now, leases_before) = (turn.now(), turn.counters().tally.leases);
    while let Some(Deadline { at, of, number }) = next_deadline(turn.set)?
        && at <= now
    {
        // What was extended is filed again, and comes up in its place if that is due as well.
        match of {
            Mortal::Lease => match turn.set.linked::<StoredLease>(number)?.lease.expires_at {
                end if end > at => turn.set.edit::<StoredLease>(number, |it| it.check_at = end)?,
                _ => drop(leases::expire(turn, number)?),
            },
            Mortal::Session => match turn.set.linked::<StoredSession>(number)?.expires_at {
                end if end > at => {
                    turn.set.edit::<StoredSession>(number, |it| it.check_at = end)?
                }
                _ => drop(sessions::close(turn, number, SessionStatus::Expired)?),
            },
        }
    }
    turn.store_events();
    Ok(leases_before - turn.counters().tally.leases)
}
