//! Creating, ending and reopening goals.

use mindrail_protocol::*;

use super::{Turn, control, revision::Revised};
use crate::{StoreError, budget::Budget, fault::*, state::*};

const MAX_OPEN_TASKS: u64 = 100_000;

pub(super) fn create(turn: &mut Turn<'_, '_>, input: &CreateGoal) -> Result<Goal> {
    if let Some(key) = &input.key
        && let Some(known) = turn.set.first::<Goal>(&ListKey::goal_keyed(key))?
    {
        return Ok(Goal::clone(&known));
    }
    let number = next(&mut turn.counters().goals);
    let goal = Goal {
        id: GoalId::numbered([number]),
        workspace_id: turn.set.workspace_id(),
        key: input.key.clone(),
        title: input.title.clone(),
        objective: input.objective.clone(),
        success_criteria: input.success_criteria.clone(),
        status: GoalStatus::Active,
        status_reason: None,
        created_at: turn.now(),
        updated_at: turn.now(),
        revision: Revision::MIN,
    };
    turn.set.insert(number, goal.clone());
    turn.set.insert(number, Tally::default());
    turn.emit(None, Event::new("goal.created", &goal.id));
    Ok(goal)
}

pub(super) fn cancel(turn: &mut Turn<'_, '_>, input: &CancelGoal) -> Result<EndedGoal> {
    let goal = turn.set.named::<Goal>(&input.goal_id)?;
    goal.check_revision(input.expected_goal_revision)?;
    end(turn, &goal, GoalStatus::Cancelled, &input.reason)
}

pub(super) fn close(turn: &mut Turn<'_, '_>, input: &CloseGoal) -> Result<EndedGoal> {
    let goal = turn.set.named::<Goal>(&input.goal_id)?;
    let open = turn.set.linked::<Tally>(goal.number())?.tasks.open();
    match input.outcome {
        GoalOutcome::Failed => end(turn, &goal, GoalStatus::Failed, &input.reason),
        GoalOutcome::Succeeded if open == 0 => {
            end(turn, &goal, GoalStatus::Succeeded, &input.reason)
        }
        GoalOutcome::Succeeded => Err(wrong_status(
            &goal,
            &format!("{open} of its tasks are unfinished. Finish or cancel them first."),
        )),
    }
}

fn end(
    turn: &mut Turn<'_, '_>,
    goal: &Goal,
    status: GoalStatus,
    reason: &Reason,
) -> Result<EndedGoal> {
    check_active(goal)?;
    let mut open = Vec::new();
    for status in TaskStatus::ALL.iter().filter(|status| status.is_open()) {
        open.extend(turn.set.whole_list(&ListKey::tasks_with(goal.number(), *status))?);
    }
    open.sort_unstable();
    let (mut tasks, mut leases) = (Vec::new(), Vec::new());
    for task in turn.set.all_linked::<StoredTask>(&open)? {
        let cancelled = control::cancel_open(turn, StoredTask::clone(&task), reason)?;
        tasks.push(cancelled.task);
        leases.extend(cancelled.lease);
    }
    let goal = save(turn, Goal { status, status_reason: Some(reason.clone()), ..goal.clone() })?;

    // Leases go first: they are few, and they say whose work has stopped.
    let mut budget = Budget::page();
    budget.spend_on(&goal)?;
    let cancelled_task_count = tasks.len() as u64;
    budget.keep_fitting(&mut leases)?;
    budget.keep_fitting(&mut tasks)?;
    Ok(EndedGoal { goal, tasks, leases, cancelled_task_count })
}

pub(super) fn succeed_if_done(turn: &mut Turn<'_, '_>, goal: u64) -> Result<(), StoreError> {
    let tasks = turn.set.linked::<Tally>(goal)?.tasks;
    if tasks.succeeded == tasks.total() {
        let goal = Goal::clone(&*turn.set.linked(goal)?);
        save(turn, Goal { status: GoalStatus::Succeeded, ..goal })?;
    }
    Ok(())
}

/// Makes sure that `goal` can take `count` more unfinished tasks, reopening it if asked.
pub(super) fn make_room(
    turn: &mut Turn<'_, '_>,
    goal: &Goal,
    count: u64,
    reopen: bool,
) -> Result<()> {
    // A controller who ends a goal always gives a reason.
    let succeeded_by_itself = goal.status == GoalStatus::Succeeded && goal.status_reason.is_none();
    match (succeeded_by_itself, reopen) {
        (true, true) => drop(save(turn, Goal { status: GoalStatus::Active, ..goal.clone() })?),
        (true, false) => return Err(wrong_status(goal, "To add to it, send reopenGoal: true.")),
        (false, _) => check_active(goal)?,
    }
    if turn.set.linked::<Tally>(goal.number())?.tasks.open() + count > MAX_OPEN_TASKS {
        let message = format!(
            "{} would hold more than {MAX_OPEN_TASKS} unfinished tasks. Let some finish, or use \
             another goal.",
            goal.id
        );
        return Err(refuse(ErrorCode::InvalidInput, message));
    }
    Ok(())
}

pub(super) fn check_active(goal: &Goal) -> Result<()> {
    match goal.status {
        GoalStatus::Active => Ok(()),
        _ => Err(wrong_status(goal, "It and its tasks can no longer change; use another goal.")),
    }
}

fn wrong_status(goal: &Goal, advice: &str) -> Fault {
    let status = (goal.status.as_str(), goal.status_reason.as_ref());
    in_the_way(ErrorCode::InvalidStateTransition, &goal.id, status, advice)
}

fn save(turn: &mut Turn<'_, '_>, mut goal: Goal) -> Result<Goal, StoreError> {
    goal.revise(turn.now());
    let old = turn.set.update(goal.number(), goal.clone())?;
    let event = match goal.status {
        GoalStatus::Active => "goal.reopened",
        GoalStatus::Succeeded => "goal.succeeded",
        GoalStatus::Failed => "goal.failed",
        GoalStatus::Cancelled => "goal.cancelled",
    };
    turn.emit(None, Event::new(event, &goal.id).moving(old.status.as_str(), goal.status.as_str()));
    Ok(goal)
}
