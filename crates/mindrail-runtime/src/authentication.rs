//! Tokens to principals, and whose session is whose.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use foldhash::HashMap;
use mindrail_application::{Authenticator, Authorizer, AuthorizerError, Secret};
use mindrail_protocol::{Claim, ErrorCode, Principal, ProtocolError, Time};
use parking_lot::Mutex;

use crate::Runtime;

/// How long another server's revocation can go unnoticed at the gate. Commands and queries check
/// the token again in their own transaction.
const TRUST: Duration = Duration::from_millis(500);
const MAX_REMEMBERED: usize = 16_384;

type Digest = [u8; 32];

/// The tokens that were found valid a moment ago.
#[derive(Default)]
pub(crate) struct Tokens(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    valid: HashMap<Digest, (Principal, Range<Time>)>,
    /// Counts revocations, so that a look-up which began before one is not remembered.
    epoch: u64,
}

impl Tokens {
    pub(crate) fn forget_all(&self) {
        let mut remembered = self.0.lock();
        remembered.valid.clear();
        remembered.epoch += 1;
    }

    /// The token's principal, or else the epoch in which to look it up.
    fn recall(&self, token: &Digest, now: Time) -> Result<Principal, u64> {
        let remembered = self.0.lock();
        let known = remembered.valid.get(token).filter(|(_, trusted)| trusted.contains(&now));
        known.map(|(principal, _)| principal.clone()).ok_or(remembered.epoch)
    }

    fn remember(&self, epoch: u64, token: Digest, principal: Principal, trusted: Range<Time>) {
        let mut remembered = self.0.lock();
        if remembered.valid.len() >= MAX_REMEMBERED {
            remembered.valid.clear();
        }
        if remembered.epoch == epoch {
            remembered.valid.insert(token, (principal, trusted));
        }
    }
}

#[async_trait]
impl Authenticator for Runtime {
    async fn authenticate(&self, credential: &str) -> Result<Principal, ProtocolError> {
        let shared = self.shared();
        // Digests are compared, so the time that takes says nothing about the token.
        let digest = Secret::digest(credential);
        if shared.admin_digest == Some(digest) {
            return Ok(Principal::ADMIN);
        }
        let now = shared.clock.now();
        let epoch = match shared.tokens.recall(&digest, now) {
            Ok(principal) => return Ok(principal),
            Err(epoch) => epoch,
        };
        let found = shared.readers.read(move |reader| {
            let Some((workspace, token)) = reader.connection.find_token(&digest.into())? else {
                let message = "The token is not known here. Check it, or ask for a new one.";
                return Err(ProtocolError::new(ErrorCode::Unauthenticated, message).into());
            };
            reader.within(&workspace, |snapshot| snapshot.authenticate(token))
        });
        let (principal, valid_for) = found.await?;
        let trusted = now..now + valid_for.unwrap_or(TRUST).min(TRUST);
        shared.tokens.remember(epoch, digest, principal.clone(), trusted);
        Ok(principal)
    }
}

#[async_trait]
impl Authorizer for Runtime {
    async fn authorize(
        &self,
        principal: &Principal,
        claim: Claim<'_>,
    ) -> Result<bool, AuthorizerError> {
        let (Some(session), Some(agent)) = (claim.session_id, principal.agent_id()) else {
            return Ok(true);
        };
        if mindrail_domain::owner_by_id(session).is_none_or(|owner| owner == agent) {
            return Ok(true);
        }
        // An id that names nothing is the dispatcher's to refuse, as not found.
        let (workspace, session) = (claim.workspace_id.clone(), session.clone());
        let exists = self.shared().readers.read(move |reader| {
            reader.within(&workspace, |snapshot| Ok(snapshot.has_session(&session)?))
        });
        Ok(!exists.await?)
    }
}
