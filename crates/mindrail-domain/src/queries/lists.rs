//! The queries that return pages.

use mindrail_protocol::*;

use super::{Reading, paging::Pager};
use crate::{View, fault::*, rules::sessions, state::*};

/// The pager of a list's input. Its cursors are good only with the same selectors.
macro_rules! pager {
    ($set:ident, $input:ident $(, $selector:ident)*) => {
        Pager::new(
            (name_of($input), $set.workspace_id(), $(&$input.$selector,)*),
            $input.limit,
            $input.cursor.as_ref(),
        )?
    };
}

fn name_of<I: Input>(_: &I) -> &'static str {
    I::OPERATION.name()
}

fn listed(set: &mut WorkingSet<'_>, pager: &Pager, list: &ListKey) -> Result<Vec<u64>> {
    Ok(set.list(list, pager.after, pager.wanted())?)
}

/// Answers `ListWorkspaces`, the one query that is about no single workspace.
pub fn list_workspaces(view: &mut dyn View, input: &ListWorkspaces) -> Result<Reading> {
    let pager = Pager::new(name_of(input), input.limit, input.cursor.as_ref())?;
    let mut workspaces = Vec::new();
    for listing in view.workspaces(pager.after, pager.wanted())? {
        workspaces.push((listing.number, serde_json::from_str::<Head>(&listing.head)?.workspace));
    }
    pager.page(workspaces)
}

pub(super) fn goals(set: &mut WorkingSet<'_>, input: &ListGoals) -> Result<Reading> {
    let pager = pager!(set, input, status);
    let numbers = match input.status {
        Some(status) => listed(set, &pager, &ListKey::goals_with(status))?,
        None => pager.counting_to(set.head.counters.goals),
    };
    pager.records(set, &numbers, Goal::clone)
}

pub(super) fn goal_tasks(set: &mut WorkingSet<'_>, input: &ListGoalTasks) -> Result<Reading> {
    let pager = pager!(set, input, goal_id, status);
    let goal = set.named::<Goal>(&input.goal_id)?.number();
    let counts = set.tally_of(goal)?.tasks;
    let mut numbers = Vec::new();
    for &status in TaskStatus::ALL {
        if input.status.is_none_or(|only| only == status) && counts.get(status) > 0 {
            numbers.extend(listed(set, &pager, &ListKey::tasks_with(goal, status))?);
        }
    }
    numbers.sort_unstable();
    numbers.truncate(pager.wanted());
    pager.records(set, &numbers, |stored: &StoredTask| stored.task.clone())
}

pub(super) fn claimable_tasks(
    set: &mut WorkingSet<'_>,
    principal: &Principal,
    input: &ListClaimableTasks,
) -> Result<Reading> {
    let pager = pager!(set, input, session_id);
    let session = sessions::usable(set, principal, &input.session_id)?;
    let agent = set.linked::<Agent>(number_of(&session.session.agent_id))?;
    let places =
        set.claimable(ALL_GOALS, &agent.capabilities, Place(pager.after), pager.wanted())?;
    let tasks =
        set.all_linked::<StoredTask>(&places.iter().map(|it| it.task()).collect::<Vec<_>>())?;
    pager.page(places.iter().zip(&tasks).map(|(place, stored)| (place.0, &stored.task)))
}

pub(super) fn checkpoints(
    set: &mut WorkingSet<'_>,
    input: &ListTaskCheckpoints,
) -> Result<Reading> {
    let pager = pager!(set, input, task_id);
    let task = set.named::<StoredTask>(&input.task_id)?.number();
    let numbers = listed(set, &pager, &ListKey::checkpoints_of(task))?;
    pager.records(set, &numbers, Checkpoint::clone)
}

pub(super) fn decisions(
    set: &mut WorkingSet<'_>,
    input: &ListPermissionDecisions,
) -> Result<Reading> {
    let pager = pager!(set, input, request_id);
    let stored = set.named::<StoredRequest>(&input.request_id)?;
    let all = [&stored.by_policy].into_iter().chain(&stored.by_human);
    pager.page(all.map(|it| (it.sequence, it)).filter(|(sequence, _)| *sequence > pager.after))
}

pub(super) fn pending_requests(
    set: &mut WorkingSet<'_>,
    input: &ListPendingHumanPermissions,
) -> Result<Reading> {
    let pager = pager!(set, input);
    let numbers = listed(set, &pager, &ListKey::pending_requests())?;
    pager.records(set, &numbers, |stored: &StoredRequest| PendingRequest {
        request: stored.request.clone(),
        latest_decision: stored.latest().clone(),
    })
}

pub(super) fn audit_events(set: &mut WorkingSet<'_>, input: &ListAuditEvents) -> Result<Reading> {
    let pager = pager!(set, input, task_id);
    let last = set.head.counters.events;
    let after = pager.after.max(input.after_sequence.get()).min(last);
    // The run that holds the first wanted event may start a little earlier.
    let runs_after = after.saturating_sub(RUN_LENGTH - 1);
    let runs = match &input.task_id {
        Some(id) => {
            let list = ListKey::events_of(set.named::<StoredTask>(id)?.number());
            let firsts = set.list(&list, runs_after, pager.wanted() + RUN_LENGTH as usize)?;
            let runs = set.all_linked::<EventRun>(&firsts)?;
            firsts.into_iter().zip(runs).collect()
        }
        None => set.event_runs(runs_after, last.min(after + pager.wanted() as u64))?,
    };
    let workspace = set.workspace_id();
    let events = runs.iter().flat_map(|(first, run)| run.expand(*first, &workspace));
    pager.page(events.filter(|event| event.sequence > after).map(|event| (event.sequence, event)))
}

pub(super) fn agents(set: &mut WorkingSet<'_>, input: &ListAgents) -> Result<Reading> {
    let pager = pager!(set, input);
    let numbers = pager.counting_to(set.head.counters.agents);
    pager.records(set, &numbers, Agent::clone)
}

pub(super) fn active_leases(set: &mut WorkingSet<'_>, input: &ListActiveLeases) -> Result<Reading> {
    let pager = pager!(set, input);
    let numbers = listed(set, &pager, &ListKey::active_leases())?;
    pager.records(set, &numbers, |stored: &StoredLease| stored.lease.clone())
}

pub(super) fn tokens(
    set: &mut WorkingSet<'_>,
    principal: &Principal,
    input: &ListTokens,
) -> Result<Reading> {
    let pager = pager!(set, input);
    let mut numbers = Vec::new();
    for subject in ActorType::ALL.iter().filter(|it| principal.role.may_administer(**it)) {
        numbers.extend(listed(set, &pager, &ListKey::tokens_for(*subject))?);
    }
    numbers.sort_unstable();
    pager.records(set, &numbers, Token::clone)
}
