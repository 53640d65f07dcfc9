//! What a worker is told along with its task.

use mindrail_protocol::*;

use crate::{budget::Budget, fault::*, state::*};

/// Dependencies are read in steps, since most of a long list would not fit.
const DEPENDENCIES_AT_ONCE: usize = 64;

/// The [`NextTask`] that hands over `claimed`.
pub(super) fn brief(
    set: &mut WorkingSet<'_>,
    claimed: ClaimedTask,
    resumed: bool,
) -> Result<Payload> {
    let ClaimedTask { task, lease } = claimed;
    let bare = Briefing {
        task,
        lease,
        latest_checkpoint: None,
        goal: None,
        dependencies: Vec::new(),
        resumed,
        truncated: None,
    };
    let mut encode = |budget| -> Result<Payload> {
        let mut briefing = Box::new(bare.clone());
        briefing.truncated = (!fill(set, &mut briefing, budget)?).then_some(true);
        Ok(Payload::of(&NextTask::Claimed(briefing))?)
    };
    // Nearly every briefing fits, and then its parts need not be measured one by one.
    if bare.task.dependency_task_ids.len() <= DEPENDENCIES_AT_ONCE {
        let whole = encode(Budget::unlimited())?;
        if Budget::page().spend(&whole) {
            return Ok(whole);
        }
    }
    encode(Budget::page())
}

/// Adds the optional parts in order, and says whether all of them fitted.
fn fill(set: &mut WorkingSet<'_>, briefing: &mut Briefing, mut budget: Budget) -> Result<bool> {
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
