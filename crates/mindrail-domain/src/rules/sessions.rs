//! Starting, keeping and ending sessions.

use std::sync::Arc;

use mindrail_protocol::*;

use super::{Turn, agents, leases, liveness, revision::Revised};
use crate::{StoreError, fault::*, state::*};

pub(super) fn start(turn: &mut Turn<'_, '_>, input: &StartSession) -> Result<Session> {
    let Some(agent_id) = input.agent_id.clone().or_else(|| turn.principal.agent_id()) else {
        return Err(invalid_field("agentId", "is required unless an agent calls"));
    };
    let agent = agents::active(turn, &agent_id)?;
    let (number, now) = (next(&mut turn.counters().sessions), turn.now());
    let session = Session {
        id: SessionId::numbered([number, agent.number(), turn.salt()]),
        workspace_id: turn.set.workspace_id(),
        agent_id,
        status: SessionStatus::Active,
        lease_seconds: input.lease_seconds,
        last_seen_at: now,
        ended_at: None,
        created_at: now,
        updated_at: now,
        revision: Revision::MIN,
    };
    let expires_at = now + turn.lifetimes.session_timeout;
    let stored =
        StoredSession { session: session.clone(), expires_at, check_at: expires_at, held: 0 };
    turn.set.insert(number, stored);
    turn.emit(None, Event::new("session.started", &session.id));
    Ok(session)
}

/// The agent that a session belongs to, if the session exists. Its id says so, which spares the
/// authorizer a read.
pub fn owner_by_id(session: &SessionId) -> Option<AgentId> {
    session.number(1).map(|agent| AgentId::numbered([agent]))
}

pub(super) fn heartbeat(turn: &mut Turn<'_, '_>, input: &HeartbeatSession) -> Result<Session> {
    let mut stored = StoredSession::clone(&*usable(turn.set, turn.principal, &input.session_id)?);
    stored.session.check_revision(input.expected_session_revision)?;
    liveness::see(&mut stored, turn.now(), turn.lifetimes);
    stored.session.revise(turn.now());
    turn.set.update(stored.number(), stored.clone())?;
    Ok(stored.session)
}

pub(super) fn end(turn: &mut Turn<'_, '_>, input: &EndSession) -> Result<EndedSession> {
    let stored = usable(turn.set, turn.principal, &input.session_id)?;
    stored.session.check_revision(input.expected_session_revision)?;
    Ok(close(turn, stored.number(), SessionStatus::Ended)?)
}

/// Ends an active session, and its leases with it.
pub(super) fn close(
    turn: &mut Turn<'_, '_>,
    number: u64,
    status: SessionStatus,
) -> Result<EndedSession, StoreError> {
    let mut stored = StoredSession::clone(&*turn.set.linked(number)?);
    let (event, ended_at) = match status {
        SessionStatus::Expired => ("session.expired", stored.expires_at),
        _ => ("session.ended", turn.now()),
    };
    let session = &mut stored.session;
    turn.emit(
        None,
        Event::new(event, &session.id).moving(session.status.as_str(), status.as_str()),
    );
    (session.status, session.ended_at) = (status, Some(ended_at));
    session.revise(turn.now());
    let session = session.clone();
    turn.set.update(number, stored)?;

    let held = turn.set.whole_list(&ListKey::leases_of(number))?;
    let lose = |lease| match status {
        SessionStatus::Expired => leases::expire(turn, lease),
        _ => leases::take_away(turn, lease, None),
    };
    Ok(EndedSession { session, leases: held.into_iter().map(lose).collect::<Result<_, _>>()? })
}

/// The named session, if it is active and the principal may act through it.
pub(crate) fn usable(
    set: &mut WorkingSet<'_>,
    principal: &Principal,
    id: &SessionId,
) -> Result<Arc<StoredSession>> {
    let stored = set.named::<StoredSession>(id)?;
    check_owner(principal, &stored.session)?;
    check_active(&stored.session)?;
    Ok(stored)
}

pub(super) fn is_own(principal: &Principal, session: &Session) -> bool {
    principal.role == Role::Agent && principal.actor.id.as_str() == session.agent_id.as_str()
}

pub(super) fn check_owner(principal: &Principal, session: &Session) -> Result<()> {
    if principal.role != Role::Agent || is_own(principal, session) {
        return Ok(());
    }
    let message = format!("{} is another agent's. Use your own, from StartSession.", session.id);
    Err(refuse(ErrorCode::ActorNotAuthorized, message))
}

pub(super) fn check_active(session: &Session) -> Result<()> {
    if session.status == SessionStatus::Active {
        return Ok(());
    }
    let advice = "Stop any work under it, start a new session, and claim again.";
    let status = (session.status.as_str(), None);
    Err(in_the_way(ErrorCode::SessionNotActive, &session.id, status, advice))
}
