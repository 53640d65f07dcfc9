//! Registering, revising and disabling agents.

use mindrail_protocol::*;

use super::{Turn, revision::Revised, sessions, tokens};
use crate::{fault::*, state::*};

pub(super) fn register(turn: &mut Turn<'_, '_>, input: &RegisterAgent) -> Result<Agent> {
    let number = next(&mut turn.counters().agents);
    let agent = Agent {
        id: AgentId::numbered([number]),
        workspace_id: turn.set.workspace_id(),
        display_name: input.display_name.clone(),
        capabilities: input.capabilities.clone(),
        status: AgentStatus::Active,
        created_at: turn.now(),
        updated_at: turn.now(),
        revision: Revision::MIN,
    };
    turn.set.insert(number, agent.clone());
    turn.emit(None, Event::new("agent.registered", &agent.id));
    Ok(agent)
}

pub(super) fn revise(turn: &mut Turn<'_, '_>, input: &ReviseAgent) -> Result<Agent> {
    let before = active(turn, &input.agent_id)?;
    let mut agent = before.clone();
    agent.display_name = input.display_name.clone().unwrap_or(agent.display_name);
    agent.capabilities = input.capabilities.clone().unwrap_or(agent.capabilities);
    if agent == before { Ok(agent) } else { save(turn, agent, "agent.revised") }
}

pub(super) fn disable(turn: &mut Turn<'_, '_>, input: &DisableAgent) -> Result<Agent> {
    let agent = Agent { status: AgentStatus::Disabled, ..active(turn, &input.agent_id)? };
    let agent = save(turn, agent, "agent.disabled")?;
    for session in turn.set.whole_list(&ListKey::active_sessions_of(agent.number()))? {
        sessions::close(turn, session, SessionStatus::Ended)?;
    }
    let unrevoked = turn.set.whole_list(&ListKey::unrevoked_tokens_of(agent.number()))?;
    for token in turn.set.all_linked::<Token>(&unrevoked)? {
        tokens::mark_revoked(turn, Token::clone(&token))?;
    }
    Ok(agent)
}

/// The named agent, unless it is disabled.
pub(super) fn active(turn: &mut Turn<'_, '_>, id: &AgentId) -> Result<Agent> {
    let agent = turn.set.named::<Agent>(id)?;
    if agent.status != AgentStatus::Active {
        let (status, advice) = (agent.status.as_str(), "That is final: register another agent.");
        return Err(in_the_way(ErrorCode::InvalidStateTransition, id, (status, None), advice));
    }
    Ok(Agent::clone(&agent))
}

fn save(turn: &mut Turn<'_, '_>, mut agent: Agent, event: &'static str) -> Result<Agent> {
    agent.revise(turn.now());
    let old = turn.set.update(agent.number(), agent.clone())?;
    turn.emit(
        None,
        Event::new(event, &agent.id).moving(old.status.as_str(), agent.status.as_str()),
    );
    Ok(agent)
}
