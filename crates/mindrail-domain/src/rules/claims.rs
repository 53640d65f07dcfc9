//! Handing a task to a session.

use mindrail_protocol::*;

use super::{Turn, briefing, leases, liveness, revision::Revised, sessions, tasks};
use crate::{Demand, Subject, Wait, fault::*, state::*};

pub(super) fn claim(turn: &mut Turn<'_, '_>, input: &ClaimTask) -> Result<ClaimedTask> {
    let stored = turn.set.named::<StoredTask>(&input.task_id)?;
    let session = &sessions::usable(turn.set, turn.principal, &input.session_id)?.session;
    let agent = turn.set.linked::<Agent>(number_of(&session.agent_id))?;
    let task = &stored.task;
    check_capabilities(task, &agent)?;
    if let Some(lease) = stored.lease {
        let lease = turn.set.linked::<StoredLease>(lease)?.lease.clone();
        if lease.session_id == session.id {
            return Ok(ClaimedTask { task: task.clone(), lease });
        }
        return Err(leases::held_by(turn, &lease, "Take another task, with ClaimNextTask.")?);
    }
    task.check_revision(input.expected_task_revision)?;
    match task.status {
        TaskStatus::Ready | TaskStatus::Running => grant(turn, &stored, session),
        TaskStatus::Pending => {
            let waiting_on = super::unmet_dependencies(turn.set, &stored)?;
            let ids: Vec<&str> = waiting_on.iter().map(|it| it.id.as_str()).collect();
            let (id, ids) = (&task.id, ids.join(", "));
            let message = format!("{id} waits on {ids}. Take another task, with ClaimNextTask.");
            let details = Details::Dependencies { waiting_on };
            Err(refuse_with(ErrorCode::DependencyUnsatisfied, message, details))
        }
        _ => Err(tasks::wrong_status(task, "Take another task, with ClaimNextTask.")),
    }
}

fn check_capabilities(task: &Task, agent: &Agent) -> Result<()> {
    let lacking = task.required_capabilities.iter().filter(|it| !agent.capabilities.contains(it));
    let missing: Vec<Name> = lacking.cloned().collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
    let message = format!(
        "{} needs capabilities that {} lacks: {names}. Take another task, with ClaimNextTask.",
        task.id, agent.id
    );
    Err(refuse_with(ErrorCode::CapabilityMismatch, message, Details::Capabilities { missing }))
}

pub(super) fn claim_next(turn: &mut Turn<'_, '_>, input: &ClaimNextTask) -> Result<Payload> {
    let holder = turn.set.named::<StoredSession>(&input.session_id)?;
    // A session that holds a task gets it back whatever the goal is, even one that does not exist.
    let goal_id = input.goal_id.as_ref().filter(|_| holder.held == 0);
    let goal = goal_id.map(|id| turn.set.named::<Goal>(id)).transpose()?;
    let session = &holder.session;
    sessions::check_owner(turn.principal, session)?;
    sessions::check_active(session)?;
    if holder.held > 0
        && let Some(oldest) = turn.set.first::<StoredLease>(&ListKey::leases_of(holder.number()))?
    {
        let lease = liveness::extend(turn, &oldest, session)?;
        let task = turn.set.linked::<StoredTask>(number_of(&lease.task_id))?.task.clone();
        return briefing::brief(turn.set, ClaimedTask { task, lease }, true);
    }

    let agent = turn.set.linked::<Agent>(number_of(&session.agent_id))?;
    let scope = goal.as_ref().map_or(ALL_GOALS, |goal| goal.number());
    if let Some(best) = turn.set.claimable(scope, &agent.capabilities, Place::default(), 1)?.pop() {
        let task = turn.set.linked::<StoredTask>(best.task())?;
        let claimed = grant(turn, &task, session)?;
        return briefing::brief(turn.set, claimed, false);
    }

    let subjects = goal_id.map(Subject::of).into_iter().chain([Subject::of(&agent.id)]);
    let mut wait = Wait::through(session, subjects);
    wait.demand = Some(Demand { goal: goal_id.cloned(), capabilities: agent.capabilities.clone() });
    if goal.is_some_and(|goal| goal.status != GoalStatus::Active) {
        wait.longest = std::time::Duration::ZERO;
    }
    turn.wait = Some(wait);
    Ok(Payload::of(&NextTask::Nothing { remaining: turn.set.tally_of(scope)?.tasks })?)
}

fn grant(turn: &mut Turn<'_, '_>, stored: &StoredTask, session: &Session) -> Result<ClaimedTask> {
    let mut stored = stored.clone();
    let (number, now) = (next(&mut turn.counters().leases), turn.now());
    let lease = Lease {
        id: LeaseId::numbered([number, turn.salt()]),
        workspace_id: turn.set.workspace_id(),
        task_id: stored.task.id.clone(),
        session_id: session.id.clone(),
        status: LeaseStatus::Active,
        fencing_token: FencingToken::clamped(next(&mut stored.leases)),
        attempt: next(&mut stored.attempts),
        expires_at: liveness::lease_end(session, now),
        created_at: now,
        updated_at: now,
        revision: Revision::MIN,
    };
    let (goal, check_at) = (stored.goal(), lease.expires_at);
    let record = StoredLease { lease: lease.clone(), goal, check_at, asked: false, reason: None };
    turn.set.insert(number, record);
    turn.set.edit::<StoredSession>(number_of(&session.id), |session| session.held += 1)?;
    turn.tally(goal, |tally| tally.leases += 1)?;
    turn.emit(Some(stored.number()), Event::new("lease.granted", &lease.id));

    stored.lease = Some(number);
    if stored.task.status == TaskStatus::Ready {
        stored.task.status = TaskStatus::Running;
        return Ok(ClaimedTask { task: tasks::save(turn, stored, "task.claimed")?, lease });
    }
    // Taking over a running task changes nothing in its record, so its revision stays.
    let task = stored.task.clone();
    turn.emit(Some(stored.number()), Event::new("task.claimed", &task.id));
    turn.set.update(stored.number(), stored)?;
    Ok(ClaimedTask { task, lease })
}
