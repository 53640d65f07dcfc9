//! The edges between tasks.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use mindrail_protocol::*;

use super::{Turn, tasks};
use crate::{StoreError, fault::*, state::*};

/// How much of a long cycle a refusal's details name.
const MAX_CYCLE_DETAILS: usize = 100;

/// The tasks that a caller names as dependencies.
pub(super) fn named(turn: &mut Turn<'_, '_>, ids: &[TaskId]) -> Result<Vec<Arc<StoredTask>>> {
    turn.set.prefetch::<StoredTask>(&ids.iter().map(number_of).collect::<Vec<_>>())?;
    ids.iter().map(|id| turn.set.named(id)).collect()
}

pub(super) fn check_goal(
    dependencies: &[Arc<StoredTask>],
    goal: &GoalId,
    path: &str,
) -> Result<()> {
    match dependencies.iter().find(|dependency| dependency.task.goal_id != *goal) {
        Some(foreign) => Err(invalid_field(
            path,
            format!("{} is not a task of {goal}; dependencies stay inside one goal", foreign.id()),
        )),
        None => Ok(()),
    }
}

/// Makes `dependent` wait for `dependency`, which has not succeeded.
pub(super) fn link(turn: &mut Turn<'_, '_>, dependent: u64, dependency: u64) -> Result<()> {
    turn.set.set_entry(ListKey::dependents_of(dependency).entry(dependent), true);
    if !turn.set.linked::<StoredTask>(dependency)?.awaited {
        turn.set.edit::<StoredTask>(dependency, |task| task.awaited = true)?;
    }
    Ok(())
}

/// Changes the dependencies of a task that exists. The caller sets its status and saves it.
pub(super) fn change(
    turn: &mut Turn<'_, '_>,
    stored: &mut StoredTask,
    (added, path): (&[Arc<StoredTask>], &str),
    removed: &[Arc<StoredTask>],
) -> Result<()> {
    check_goal(added, &stored.task.goal_id, path)?;
    let number = stored.number();
    let mut ids = stored.task.dependency_task_ids.to_vec();
    for dependency in removed {
        let Some(position) = ids.iter().position(|id| id == dependency.id()) else { continue };
        ids.remove(position);
        if dependency.task.status != TaskStatus::Succeeded {
            turn.set.set_entry(ListKey::dependents_of(dependency.number()).entry(number), false);
            stored.unmet -= 1;
        }
    }
    let added: Vec<_> = added.iter().filter(|it| !ids.contains(it.id())).collect();
    check_no_cycle(turn, stored, added.iter().map(|it| it.number()).collect())?;
    for dependency in added {
        ids.push(dependency.id().clone());
        if dependency.task.status != TaskStatus::Succeeded {
            link(turn, number, dependency.number())?;
            stored.unmet += 1;
        }
    }
    stored.task.dependency_task_ids = within_limit(ids, path)?;
    Ok(())
}

pub(super) fn within_limit(ids: Vec<TaskId>, path: &str) -> Result<Dependencies> {
    Dependencies::new(ids).map_err(|_| {
        invalid_field(
            path,
            format!("would give the task more than {MAX_DEPENDENCIES} dependencies"),
        )
    })
}

/// Searches breadth first from the new dependencies, so that each level is one read.
fn check_no_cycle(turn: &mut Turn<'_, '_>, task: &StoredTask, mut level: Vec<u64>) -> Result<()> {
    let target = task.number();
    let mut needed_by = HashMap::new();
    needed_by.extend(level.iter().map(|dependency| (*dependency, target)));
    // No path can lead to a task that nothing waits for.
    let is_needed =
        task.awaited && !turn.set.list(&ListKey::dependents_of(target), 0, 1)?.is_empty();
    while is_needed && !level.is_empty() && !needed_by.contains_key(&target) {
        for from in turn.set.all_linked::<StoredTask>(&std::mem::take(&mut level))? {
            for to in from.task.dependency_task_ids.iter().map(number_of) {
                needed_by.entry(to).or_insert_with(|| {
                    level.push(to);
                    from.number()
                });
            }
        }
    }
    let Some(&last) = needed_by.get(&target) else { return Ok(()) };
    let back = |task: &u64| needed_by.get(task).copied().filter(|_| *task != target);
    let mut cycle: Vec<u64> = std::iter::successors(Some(last), back).collect();
    cycle.reverse();
    Err(cycle_refusal(cycle.into_iter().map(|task| TaskId::numbered([task]).to_id()).collect()))
}

/// The refusal of a cycle, in which each task needs the next and the last needs the first.
pub(super) fn cycle_refusal(mut cycle: Vec<Id>) -> Fault {
    cycle.extend(cycle.first().cloned());
    let path = cycle.iter().map(Id::as_str).collect::<Vec<_>>().join(" -> ");
    let message = format!("The dependencies would form a cycle: {path}. Remove one of them.");
    cycle.truncate(MAX_CYCLE_DETAILS);
    refuse_with(ErrorCode::InvalidInput, message, Details::Cycle { cycle })
}

/// Tells the tasks that waited for `task` that it has succeeded.
pub(super) fn release_dependents(turn: &mut Turn<'_, '_>, task: u64) -> Result<(), StoreError> {
    let list = ListKey::dependents_of(task);
    let numbers = turn.set.whole_list(&list)?;
    for dependent in turn.set.all_linked::<StoredTask>(&numbers)? {
        let mut dependent = StoredTask::clone(&dependent);
        turn.set.set_entry(list.clone().entry(dependent.number()), false);
        dependent.unmet -= 1;
        if dependent.unmet == 0 && dependent.task.status == TaskStatus::Pending {
            dependent.task.status = TaskStatus::Ready;
            tasks::save(turn, dependent, "task.ready")?;
        } else {
            turn.set.update(dependent.number(), dependent)?;
        }
    }
    Ok(())
}

pub(crate) fn unmet_dependencies(
    set: &mut WorkingSet<'_>,
    stored: &StoredTask,
) -> Result<Vec<UnmetDependency>, StoreError> {
    if stored.unmet == 0 {
        return Ok(Vec::new());
    }
    let numbers: Vec<u64> = stored.task.dependency_task_ids.iter().map(number_of).collect();
    let all = set.all_linked::<StoredTask>(&numbers)?;
    let unmet = all.iter().map(|it| &it.task).filter(|task| task.status != TaskStatus::Succeeded);
    Ok(unmet.map(|task| UnmetDependency { id: task.id.clone(), status: task.status }).collect())
}
