//! What a controller does to a task.

use mindrail_protocol::*;

use super::{Turn, dependencies, goals, leases, revision::Revised, tasks};
use crate::{StoreError, fault::*, state::*};

/// The named task, if its revision is as expected and its goal has not ended.
fn changeable(
    turn: &mut Turn<'_, '_>,
    id: &TaskId,
    revision: Option<Revision>,
) -> Result<StoredTask> {
    let stored = turn.set.named::<StoredTask>(id)?;
    stored.task.check_revision(revision)?;
    goals::check_active(&*turn.set.linked(stored.goal())?)?;
    Ok(StoredTask::clone(&stored))
}

pub(super) fn resume(turn: &mut Turn<'_, '_>, input: &ResumeTask) -> Result<Task> {
    let stored = changeable(turn, &input.task_id, input.expected_task_revision)?;
    if stored.task.status != TaskStatus::Blocked {
        let advice = "Only a blocked task can be resumed; a failed one is retried.";
        return Err(tasks::wrong_status(&stored.task, advice));
    }
    requeue(turn, stored, input.note.as_ref(), "task.resumed")
}

pub(super) fn retry(turn: &mut Turn<'_, '_>, input: &RetryTask) -> Result<Task> {
    let stored = changeable(turn, &input.task_id, input.expected_task_revision)?;
    if stored.task.status != TaskStatus::Failed {
        let advice = "Only a failed task can be retried; a blocked one is resumed.";
        return Err(tasks::wrong_status(&stored.task, advice));
    }
    let goal = turn.set.linked::<Goal>(stored.goal())?;
    goals::make_room(turn, &goal, 1, false)?;
    requeue(turn, stored, input.note.as_ref(), "task.retried")
}

fn requeue(
    turn: &mut Turn<'_, '_>,
    mut stored: StoredTask,
    note: Option<&Summary>,
    event: &'static str,
) -> Result<Task> {
    (stored.task.status, stored.task.status_reason) = (stored.queued_status(), None);
    stored.task.note = note.cloned().or(stored.task.note);
    (stored.attempts, stored.lapses) = (0, 0);
    Ok(tasks::save(turn, stored, event)?)
}

pub(super) fn resolve(turn: &mut Turn<'_, '_>, input: &ResolveTask) -> Result<Task> {
    let mut stored = changeable(turn, &input.task_id, None)?;
    if stored.task.status == TaskStatus::Succeeded {
        return Err(tasks::wrong_status(&stored.task, "There is nothing left to resolve."));
    }
    leases::revoke_any(turn, &mut stored, None)?;
    (stored.task.note, stored.resolved) = (Some(input.note.clone()), true);
    Ok(tasks::succeed(turn, stored, "task.resolved")?)
}

pub(super) fn cancel(turn: &mut Turn<'_, '_>, input: &CancelTask) -> Result<CancelledTask> {
    let stored = changeable(turn, &input.task_id, input.expected_task_revision)?;
    if !stored.task.status.is_open() {
        return Err(tasks::wrong_status(&stored.task, "Only an unfinished task can be cancelled."));
    }
    Ok(cancel_open(turn, stored, &input.reason)?)
}

pub(super) fn cancel_open(
    turn: &mut Turn<'_, '_>,
    mut stored: StoredTask,
    reason: &Reason,
) -> Result<CancelledTask, StoreError> {
    let lease = leases::revoke_any(turn, &mut stored, Some(reason))?;
    (stored.task.status, stored.task.status_reason) = (TaskStatus::Cancelled, Some(reason.clone()));
    Ok(CancelledTask { task: tasks::save(turn, stored, "task.cancelled")?, lease })
}

pub(super) fn revise(turn: &mut Turn<'_, '_>, input: &ReviseTask) -> Result<Task> {
    let (add, remove) = (&input.add_dependency_task_ids, &input.remove_dependency_task_ids);
    if let Some(both) = remove.iter().find(|id| add.contains(id)) {
        let rule = format!("{both} is also in addDependencyTaskIds");
        return Err(invalid_field("removeDependencyTaskIds", rule));
    }
    let (added, removed) = (dependencies::named(turn, add)?, dependencies::named(turn, remove)?);
    let mut stored = changeable(turn, &input.task_id, input.expected_task_revision)?;
    if matches!(stored.task.status, TaskStatus::Succeeded | TaskStatus::Cancelled) {
        return Err(tasks::wrong_status(&stored.task, "It can no longer change; add a new task."));
    }
    if let Some(lease) = stored.lease {
        let lease = turn.set.linked::<StoredLease>(lease)?;
        return Err(leases::held_by(turn, &lease.lease, "Wait, or use RevokeLease first.")?);
    }

    let before = stored.task.clone();
    dependencies::change(turn, &mut stored, (&added, "addDependencyTaskIds"), &removed)?;
    stored.task.status = match before.status {
        TaskStatus::Pending | TaskStatus::Ready => stored.queued_status(),
        TaskStatus::Running if stored.unmet > 0 => TaskStatus::Pending,
        kept => kept,
    };
    let task = &mut stored.task;
    overwrite(&mut task.title, &input.title);
    overwrite(&mut task.objective, &input.objective);
    overwrite(&mut task.acceptance_criteria, &input.acceptance_criteria);
    overwrite(&mut task.required_capabilities, &input.required_capabilities);
    overwrite(&mut task.priority, &input.priority);
    if *task == before { Ok(before) } else { Ok(tasks::save(turn, stored, "task.revised")?) }
}

fn overwrite<T: Clone>(field: &mut T, given: &Option<T>) {
    if let Some(given) = given {
        field.clone_from(given);
    }
}
