//! Activity is liveness. None of this changes a revision or emits an event.

use std::time::Duration;

use mindrail_protocol::*;

use super::{Turn, sessions};
use crate::{Lifetimes, StoreError, state::*};

pub(super) fn see(stored: &mut StoredSession, now: Time, lifetimes: Lifetimes) {
    stored.session.last_seen_at = now;
    stored.expires_at = now + lifetimes.session_timeout;
    stored.check_at = stored.check_at.min(stored.expires_at);
}

/// When a lease of `session` lapses if it is extended now.
pub(super) fn lease_end(session: &Session, now: Time) -> Time {
    now + Duration::from_secs(session.lease_seconds.get())
}

/// Counts a command that an agent sends through its own active session as a sign of life.
pub(crate) fn see_session(turn: &mut Turn<'_, '_>, call: &Call) -> Result<(), StoreError> {
    let (now, lifetimes) = (turn.now(), turn.lifetimes);
    if let Some(id) = call.session_id()
        && let Some(stored) = turn.set.by_id::<StoredSession>(id)?
        && sessions::is_own(turn.principal, &stored.session)
        && stored.session.status == SessionStatus::Active
    {
        turn.set.edit(stored.number(), |stored| see(stored, now, lifetimes))?;
    }
    Ok(())
}

/// Extends the lease of a fenced command, if its fence still holds once the command has run.
pub(crate) fn extend_fenced(turn: &mut Turn<'_, '_>, call: &Call) -> Result<(), StoreError> {
    if let Some(fence) = call.fence()
        && let Some(stored) = turn.set.by_id::<StoredLease>(&fence.lease_id)?
        && stored.lease.status == LeaseStatus::Active
        && stored.lease.fence() == *fence
    {
        let holder = turn.set.linked::<StoredSession>(number_of(&fence.session_id))?;
        if sessions::is_own(turn.principal, &holder.session) {
            extend(turn, &stored, &holder.session)?;
        }
    }
    Ok(())
}

pub(super) fn extend(
    turn: &mut Turn<'_, '_>,
    stored: &StoredLease,
    session: &Session,
) -> Result<Lease, StoreError> {
    let mut stored = stored.clone();
    stored.lease.expires_at = lease_end(session, turn.now());
    turn.set.update(stored.number(), stored.clone())?;
    Ok(stored.lease)
}
