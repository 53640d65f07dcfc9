//! Registering, revoking and checking tokens.

use mindrail_protocol::*;

use super::{Turn, agents};
use crate::{StoreError, fault::*, state::*};

pub(super) fn register(turn: &mut Turn<'_, '_>, input: &RegisterToken) -> Result<Token> {
    let subject = input.subject.clone();
    if subject == Actor::ADMIN || subject == Actor::RUNTIME {
        return Err(invalid_field("subject", format!("{subject} is reserved")));
    }
    if subject.kind == ActorType::Agent {
        agents::active(turn, &subject.id.clone().into())?;
    }
    if turn.set.is_token_hash_taken(&input.sha256)? {
        let message = "A token with this hash was registered before. Make a new token.";
        return Err(refuse(ErrorCode::Conflict, message));
    }
    let number = next(&mut turn.counters().tokens);
    let token = Token {
        id: TokenId::numbered([number]),
        workspace_id: turn.set.workspace_id(),
        name: input.name.clone(),
        subject,
        created_at: turn.now(),
        expires_at: input.expires_at,
        revoked_at: None,
    };
    turn.set.insert(number, token.clone());
    turn.set.add_token_hash(input.sha256.clone(), number);
    turn.emit(None, Event::new("token.registered", &token.id));
    Ok(token)
}

pub(super) fn revoke(turn: &mut Turn<'_, '_>, input: &RevokeToken) -> Result<Token> {
    let token = turn.set.named::<Token>(&input.token_id)?;
    if !turn.principal.role.may_administer(token.subject.kind) {
        return Err(not_found(&input.token_id));
    }
    Ok(mark_revoked(turn, Token::clone(&token))?)
}

pub(super) fn mark_revoked(turn: &mut Turn<'_, '_>, mut token: Token) -> Result<Token, StoreError> {
    if token.revoked_at.is_none() {
        token.revoked_at = Some(turn.now());
        turn.set.update(token.number(), token.clone())?;
        turn.emit(None, Event::new("token.revoked", &token.id));
    }
    Ok(token)
}

/// Refuses a principal whose token has stopped working since it was authenticated.
pub(crate) fn check(set: &mut WorkingSet<'_>, principal: &Principal, now: Time) -> Result<()> {
    match &principal.token_id {
        Some(id) => check_valid(set.by_id::<Token>(id)?.as_deref(), now),
        None => Ok(()),
    }
}

pub(crate) fn check_valid(token: Option<&Token>, now: Time) -> Result<()> {
    let cause = match token {
        None => "is not known here",
        Some(token) if token.revoked_at.is_some() => "was revoked",
        Some(token) if token.expires_at.is_some_and(|at| at <= now) => "has expired",
        Some(_) => return Ok(()),
    };
    Err(refuse(ErrorCode::Unauthenticated, format!("The token {cause}. Ask for a new one.")))
}
