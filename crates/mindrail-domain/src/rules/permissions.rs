//! Asking for, deciding and checking permissions.

use mindrail_protocol::{Outcome, *};

use super::{Turn, leases};
use crate::{StoreError, Subject, Wait, fault::*, state::*};

pub(crate) fn current_policy(set: &mut WorkingSet<'_>) -> Result<Policy, StoreError> {
    Ok(set
        .get::<Policy>(THE_POLICY)?
        .map_or_else(mindrail_policy::initial, |it| Policy::clone(&it)))
}

pub(super) fn set_policy(turn: &mut Turn<'_, '_>, input: &SetPolicy) -> Result<Policy> {
    let policy = mindrail_policy::seal(input.default_outcome, input.rules.clone());
    if policy != current_policy(turn.set)? {
        // A policy has no index entries, so the first and a later one are written alike.
        turn.set.insert(THE_POLICY, policy.clone());
        let version = policy.policy_ref.version.clone();
        turn.emit(None, Event::about("policy.set", Name::from_static("policy"), version));
    }
    Ok(policy)
}

pub(super) fn request(
    turn: &mut Turn<'_, '_>,
    Fenced { fence, input }: &Fenced<RequestPermission>,
) -> Result<DecidedRequest> {
    let held = leases::check_fence(turn, fence)?;
    let RequestPermission { permission, justification, resource } = input.clone();
    let lease = held.lease.number();
    let same = StoredRequest::same_words(lease, &permission, &justification, resource.as_ref());
    if let Some(asked) = turn.set.first::<StoredRequest>(&same)? {
        return Ok(decided(&asked));
    }

    let policy = current_policy(turn.set)?;
    let ruling = mindrail_policy::evaluate(&policy, &permission, resource.as_ref());
    let number = next(&mut turn.counters().requests);
    let Fence { task_id, session_id, lease_id, fencing_token } = fence.clone();
    let request = PermissionRequest {
        id: RequestId::numbered([number]),
        workspace_id: turn.set.workspace_id(),
        task_id,
        session_id,
        lease_id,
        fencing_token,
        permission,
        justification,
        resource,
        created_at: turn.now(),
    };
    let by_policy = PermissionDecision {
        id: DecisionId::numbered([number, 1]),
        workspace_id: turn.set.workspace_id(),
        request_id: request.id.clone(),
        sequence: 1,
        outcome: ruling.outcome,
        basis: Basis::Policy,
        decided_by: Actor::RUNTIME,
        reason_code: ruling.reason_code,
        reason: None,
        policy_ref: Some(policy.policy_ref),
        supersedes_decision_id: None,
        created_at: turn.now(),
    };
    turn.emit(Some(held.task.number()), Event::new("permission.requested", &request.id));
    emit_decision(turn, &request, &by_policy);

    let (goal, pending) = (held.lease.goal, ruling.outcome == Outcome::HumanRequired);
    let stored = StoredRequest { request, by_policy, by_human: None, goal, pending };
    turn.tally(goal, |tally| tally.requests += u64::from(pending))?;
    turn.set.edit::<StoredLease>(lease, |lease| lease.asked = true)?;
    let result = decided(&stored);
    turn.set.insert(number, stored);
    Ok(result)
}

pub(super) fn decide(
    turn: &mut Turn<'_, '_>,
    input: &RecordPermissionDecision,
) -> Result<PermissionDecision> {
    let stored = turn.set.named::<StoredRequest>(&input.request_id)?;
    let (id, latest) = (&input.request_id, stored.latest());
    let (outcome, by) = (latest.outcome, &latest.decided_by);
    if latest.id != input.expected_previous_decision_id {
        let message = format!(
            "The latest decision of {id} is {} ({outcome}, by {by}). Read it, then decide.",
            latest.id
        );
        return Err(about(ErrorCode::Conflict, message, latest));
    }
    if outcome != Outcome::HumanRequired {
        let message = format!("{id} is decided ({outcome}, by {by}). The agent must ask anew.");
        return Err(about(ErrorCode::InvalidStateTransition, message, latest));
    }
    let decision = PermissionDecision {
        id: DecisionId::numbered([stored.number(), 2]),
        workspace_id: turn.set.workspace_id(),
        request_id: id.clone(),
        sequence: 2,
        outcome: input.outcome.into(),
        basis: Basis::Human,
        decided_by: turn.principal.actor.clone(),
        reason_code: input.reason_code.clone(),
        reason: input.reason.clone(),
        policy_ref: None,
        supersedes_decision_id: Some(latest.id.clone()),
        created_at: turn.now(),
    };
    stop_pending(turn, &stored)?;
    turn.set.edit::<StoredRequest>(stored.number(), |it| it.by_human = Some(decision.clone()))?;
    emit_decision(turn, &stored.request, &decision);
    Ok(decision)
}

pub(super) fn await_decision(
    turn: &mut Turn<'_, '_>,
    Fenced { fence, input }: &Fenced<AwaitPermission>,
) -> Result<DecidedRequest> {
    let stored = turn.set.named::<StoredRequest>(&input.request_id)?;
    let held = leases::check_fence(turn, fence)?;
    let (id, latest) = (&input.request_id, stored.latest());
    if stored.request.lease_id != fence.lease_id {
        let message = format!("{id} was made under another lease. Ask again, under yours.");
        return Err(refuse(ErrorCode::Conflict, message));
    }
    match latest.outcome {
        Outcome::Allow => Ok(decided(&stored)),
        Outcome::Deny => {
            let reason = latest.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            let message = format!(
                "{id} was denied by {} ({}{reason}). Do not do it; find another way, or block \
                 the task.",
                latest.decided_by, latest.reason_code
            );
            Err(about(ErrorCode::PermissionDenied, message, latest))
        }
        Outcome::HumanRequired => {
            let subjects = [Subject::of(id), Subject::of(&fence.lease_id)];
            turn.wait = Some(Wait::through(&held.session.session, subjects));
            let message = format!(
                "No human has decided {id} yet. Do not act; call AwaitPermission again, with \
                 waitSeconds."
            );
            Err(about(ErrorCode::HumanDecisionRequired, message, latest))
        }
    }
}

/// Takes the undecided requests of a lease that has ended off the humans' list.
pub(super) fn withdraw_requests(turn: &mut Turn<'_, '_>, lease: u64) -> Result<(), StoreError> {
    let numbers = turn.set.whole_list(&ListKey::requests_under(lease))?;
    let requests = turn.set.all_linked::<StoredRequest>(&numbers)?;
    requests.iter().try_for_each(|stored| stop_pending(turn, stored))
}

fn stop_pending(turn: &mut Turn<'_, '_>, stored: &StoredRequest) -> Result<(), StoreError> {
    if stored.pending {
        turn.set.edit::<StoredRequest>(stored.number(), |it| it.pending = false)?;
        turn.tally(stored.goal, |tally| tally.requests -= 1)?;
    }
    Ok(())
}

fn emit_decision(turn: &mut Turn<'_, '_>, request: &PermissionRequest, made: &PermissionDecision) {
    let event = match made.outcome {
        Outcome::Allow => "permission.allowed",
        Outcome::Deny => "permission.denied",
        Outcome::HumanRequired => "permission.escalated",
    };
    let task = Some(number_of(&request.task_id));
    turn.emit_as(&made.decided_by, task, Event::new(event, &request.id));
}

fn decided(stored: &StoredRequest) -> DecidedRequest {
    DecidedRequest { request: stored.request.clone(), decision: stored.latest().clone() }
}

fn about(code: ErrorCode, message: String, decision: &PermissionDecision) -> Fault {
    refuse_with(code, message, Details::Decision { decision: decision.clone() })
}
