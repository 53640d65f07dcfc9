//! What a worker is told along with its task.

use mindrail_protocol::*;

use crate::{budget::Budget, fault::*, state::*};

/// Dependencies are read in steps, since most of a long list would not fit.
const DEPENDENCIES_AT_ONCE: usize = 64;

pub(super) fn brief(
    set: &mut WorkingSet<'_>,
    ClaimedTask { task, lease }: ClaimedTask,
    resumed: bool,
) -> Result<NextTask> {
    let mut briefing = Box::new(Briefing {
        task,
        lease,
        latest_checkpoint: None,
        goal: None,
        dependencies: Vec::new(),
        resumed,
        truncated: None,
    });
    if !fill(set, &mut briefing)? {
        briefing.truncated = Some(true);
    }
    Ok(NextTask::Claimed(briefing))
}

/// Adds the optional parts in order, and says whether all of them fitted.
fn fill(set: &mut WorkingSet<'_>, briefing: &mut Briefing) -> Result<bool> {
    let mut budget = Budget::page();
    budget.spend_on(briefing)?;
    let stored = set.linked::<StoredTask>(number_of(&briefing.task.id))?;
    if let Some(number) = stored.checkpoint {
        let checkpoint = set.linked::<Checkpoint>(number)?;
        if !budget.spend_on(&checkpoint)? {
            return Ok(false);
        }
        briefing.latest_checkpoint = Some(Checkpoint::clone(&checkpoint));
    }

    let goal = set.linked::<Goal>(stored.goal())?;
    if !budget.spend_on(&goal)? {
        return Ok(false);
    }
    briefing.goal = Some(Goal::clone(&goal));

    for ids in stored.task.dependency_task_ids.chunks(DEPENDENCIES_AT_ONCE) {
        let tasks = set.all_linked::<StoredTask>(&ids.iter().map(number_of).collect::<Vec<_>>())?;
        set.prefetch::<Checkpoint>(
            &tasks.iter().filter_map(|it| it.checkpoint).collect::<Vec<_>>(),
        )?;
        for dependency in tasks {
            let result = result_of(set, &dependency)?;
            if !budget.spend_on(&result)? {
                return Ok(false);
            }
            briefing.dependencies.push(result);
        }
    }
    Ok(true)
}

fn result_of(set: &mut WorkingSet<'_>, stored: &StoredTask) -> Result<DependencyResult> {
    let (summary, evidence) = match stored.checkpoint.filter(|_| !stored.resolved) {
        Some(number) => {
            let result = set.linked::<Checkpoint>(number)?;
            (Some(result.summary.clone()), result.evidence.clone())
        }
        None => (stored.task.note.clone(), EvidenceList::default()),
    };
    let Task { id, title, .. } = &stored.task;
    Ok(DependencyResult { id: id.clone(), title: title.clone(), summary, evidence })
}
