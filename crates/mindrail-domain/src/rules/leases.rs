//! The fence check, and the ways in which a lease ends.

use std::sync::Arc;

use mindrail_protocol::*;

use super::{Turn, liveness, permissions, revision::Revised, sessions, tasks};
use crate::{StoreError, fault::*, state::*};

/// A task is blocked when this many of its leases have lapsed.
const MAX_LAPSES: u64 = 5;

const STOP: &str = "Stop work on this task, and claim again.";

/// What a fence that holds refers to.
pub(super) struct Held {
    pub(super) task: StoredTask,
    pub(super) lease: Arc<StoredLease>,
    pub(super) session: Arc<StoredSession>,
}

pub(super) fn check_fence(turn: &mut Turn<'_, '_>, fence: &Fence) -> Result<Held> {
    let task = turn.set.named::<StoredTask>(&fence.task_id)?;
    let session = turn.set.named::<StoredSession>(&fence.session_id)?;
    let stored = turn.set.named::<StoredLease>(&fence.lease_id)?;
    sessions::check_owner(turn.principal, &session.session)?;
    if task.task.status != TaskStatus::Running {
        return Err(tasks::wrong_status(&task.task, STOP));
    }
    sessions::check_active(&session.session)?;

    let lease = &stored.lease;
    if lease.task_id != fence.task_id || lease.session_id != fence.session_id {
        let message = format!(
            "{} is not the lease of {} through this session. Send the fields of the lease that \
             your claim returned.",
            lease.id, fence.task_id
        );
        return Err(refuse(ErrorCode::LeaseNotActive, message));
    }
    if lease.status != LeaseStatus::Active {
        let code = match lease.status {
            LeaseStatus::Expired => ErrorCode::LeaseExpired,
            _ => ErrorCode::LeaseNotActive,
        };
        let status = (lease.status.as_str(), stored.reason.as_ref());
        return Err(in_the_way(code, &lease.id, status, STOP));
    }
    if lease.fencing_token != fence.fencing_token {
        let message = format!(
            "{} is not the fencing token of {}. Stop, and claim again to get your current lease.",
            fence.fencing_token, lease.id
        );
        return Err(refuse(ErrorCode::StaleFencingToken, message));
    }
    Ok(Held { task: StoredTask::clone(&task), lease: stored, session })
}

pub(super) fn renew(turn: &mut Turn<'_, '_>, call: &Fenced<RenewLease>) -> Result<Lease> {
    let held = check_fence(turn, &call.fence)?;
    let mut stored = StoredLease::clone(&held.lease);
    stored.lease.check_revision(call.input.expected_lease_revision)?;
    stored.lease.revise(turn.now());
    turn.emit(Some(held.task.number()), Event::new("lease.renewed", &stored.lease.id));
    Ok(liveness::extend(turn, &stored, &held.session.session)?)
}

pub(super) fn release(turn: &mut Turn<'_, '_>, call: &Fenced<ReleaseLease>) -> Result<Lease> {
    let Held { mut task, lease, .. } = check_fence(turn, &call.fence)?;
    lease.lease.check_revision(call.input.expected_lease_revision)?;
    let lease = end(turn, &mut task, &lease, LeaseStatus::Released, None)?;
    turn.set.update(task.number(), task)?;
    Ok(lease)
}

pub(super) fn revoke(turn: &mut Turn<'_, '_>, input: &RevokeLease) -> Result<Lease> {
    let task = turn.set.named::<StoredTask>(&input.task_id)?;
    let Some(lease) = task.lease else {
        let status = (task.task.status.as_str(), task.task.status_reason.as_ref());
        let advice = "Nobody holds it, so there is no lease to revoke.";
        return Err(in_the_way(ErrorCode::LeaseNotActive, &input.task_id, status, advice));
    };
    Ok(take_away(turn, lease, Some(&input.reason))?)
}

/// Revokes an active lease, which leaves its task running and claimable.
pub(super) fn take_away(
    turn: &mut Turn<'_, '_>,
    number: u64,
    reason: Option<&Reason>,
) -> Result<Lease, StoreError> {
    let (stored, mut task) = with_task(turn, number)?;
    let lease = end(turn, &mut task, &stored, LeaseStatus::Revoked, reason)?;
    turn.set.update(task.number(), task)?;
    Ok(lease)
}

/// Records the lapse of an active lease, and blocks a task that keeps losing its agents.
pub(super) fn expire(turn: &mut Turn<'_, '_>, number: u64) -> Result<Lease, StoreError> {
    let (stored, mut task) = with_task(turn, number)?;
    let lease = end(turn, &mut task, &stored, LeaseStatus::Expired, None)?;
    task.lapses += 1;
    if task.lapses < MAX_LAPSES {
        turn.set.update(task.number(), task)?;
        return Ok(lease);
    }
    task.task.status = TaskStatus::Blocked;
    task.task.status_reason = Some(Reason {
        code: Name::from_static("lease.lapsed-repeatedly"),
        summary: Text::clipped(&format!(
            "{MAX_LAPSES} leases of this task lapsed. Find out why its agents go silent, then \
             resume it."
        )),
    });
    tasks::save(turn, task, "task.blocked")?;
    Ok(lease)
}

fn with_task(
    turn: &mut Turn<'_, '_>,
    lease: u64,
) -> Result<(Arc<StoredLease>, StoredTask), StoreError> {
    let stored = turn.set.linked::<StoredLease>(lease)?;
    let task = StoredTask::clone(&*turn.set.linked(number_of(&stored.lease.task_id))?);
    Ok((stored, task))
}

/// Revokes the lease of `task`, if it has one. The caller saves the task.
pub(super) fn revoke_any(
    turn: &mut Turn<'_, '_>,
    task: &mut StoredTask,
    reason: Option<&Reason>,
) -> Result<Option<Lease>, StoreError> {
    let Some(number) = task.lease else { return Ok(None) };
    let stored = turn.set.linked::<StoredLease>(number)?;
    end(turn, task, &stored, LeaseStatus::Revoked, reason).map(Some)
}

/// Ends the active lease of `task`. The caller saves the task.
pub(super) fn end(
    turn: &mut Turn<'_, '_>,
    task: &mut StoredTask,
    stored: &StoredLease,
    status: LeaseStatus,
    reason: Option<&Reason>,
) -> Result<Lease, StoreError> {
    let mut lease = Lease { status, ..stored.lease.clone() };
    lease.revise(turn.now());
    let ended = StoredLease { lease: lease.clone(), reason: reason.cloned(), ..*stored };
    turn.set.update(stored.number(), ended)?;
    task.lease = None;
    turn.set.edit::<StoredSession>(number_of(&lease.session_id), |session| session.held -= 1)?;
    turn.tally(stored.goal, |tally| tally.leases -= 1)?;
    if stored.asked {
        permissions::withdraw_requests(turn, stored.number())?;
    }
    let event = match status {
        LeaseStatus::Expired => "lease.expired",
        LeaseStatus::Revoked => "lease.revoked",
        _ => "lease.released",
    };
    let event = Event::new(event, &lease.id).moving(stored.lease.status.as_str(), status.as_str());
    turn.emit(Some(task.number()), event);
    Ok(lease)
}

/// The `CONFLICT` that names who holds a task, and until when.
pub(super) fn held_by(turn: &mut Turn<'_, '_>, lease: &Lease, advice: &str) -> Result<Fault> {
    let holder = turn.set.linked::<StoredSession>(number_of(&lease.session_id))?;
    let Lease { task_id, session_id, expires_at, .. } = lease.clone();
    let agent_id = holder.session.agent_id.clone();
    let message =
        format!("{task_id} is held by {agent_id} ({session_id}) until {expires_at}. {advice}");
    let details = Details::Holder { session_id, agent_id, expires_at };
    Ok(refuse_with(ErrorCode::Conflict, message, details))
}
