//! What every change of a task has in common.

use mindrail_protocol::*;

use super::{Turn, dependencies, goals, revision::Revised};
use crate::{StoreError, fault::*, state::*};

/// Stages a task that this command changed, with its revision, its totals and its event.
pub(super) fn save(
    turn: &mut Turn<'_, '_>,
    mut stored: StoredTask,
    event: &'static str,
) -> Result<Task, StoreError> {
    stored.task.revise(turn.now());
    let (number, goal, task) = (stored.number(), stored.goal(), stored.task.clone());
    let before = turn.set.update(number, stored)?.task.status;
    if before != task.status {
        turn.tally(goal, |tally| {
            *tally.tasks.get_mut(before) -= 1;
            *tally.tasks.get_mut(task.status) += 1;
        })?;
    }
    let event = Event::new(event, &task.id).moving(before.as_str(), task.status.as_str());
    turn.emit(Some(number), event);
    Ok(task)
}

/// Saves a task as succeeded, and moves on whatever waited for that.
pub(super) fn succeed(
    turn: &mut Turn<'_, '_>,
    mut stored: StoredTask,
    event: &'static str,
) -> Result<Task, StoreError> {
    (stored.task.status, stored.task.status_reason) = (TaskStatus::Succeeded, None);
    let (number, goal, awaited) = (stored.number(), stored.goal(), stored.awaited);
    let task = save(turn, stored, event)?;
    if awaited {
        dependencies::release_dependents(turn, number)?;
    }
    goals::succeed_if_done(turn, goal)?;
    Ok(task)
}

pub(super) fn wrong_status(task: &Task, advice: &str) -> Fault {
    let status = (task.status.as_str(), task.status_reason.as_ref());
    in_the_way(ErrorCode::InvalidStateTransition, &task.id, status, advice)
}
