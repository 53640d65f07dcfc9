//! Holding a lease for as long as someone works under it.

use std::time::Duration;

use mindrail_protocol::{Fence, GetLease, LeaseSeconds, LeaseStatus, RenewLease};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::{Client, ClientError};

/// How soon a cancellation is noticed. Looks are queries, so they add nothing to the audit trail.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(200);

/// Why a lease can no longer be counted on.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LeaseLost {
    /// The server refused to renew it.
    #[error(transparent)]
    Refused(ClientError),
    /// No renewal got through for as long as the lease lasts.
    #[error("the server was out of reach for the whole lease")]
    OutOfReach,
}

impl Client {
    /// Renews a lease that has just been claimed, and returns only once it is lost. Drop the future
    /// to stop.
    ///
    /// It rides out any outage that ends within the lease. Time is kept by this machine's
    /// monotonic clock, so a server whose clock differs does no harm.
    pub async fn keep_alive(&self, fence: &Fence, lease_seconds: LeaseSeconds) -> LeaseLost {
        let length = Duration::from_secs(lease_seconds.get());
        let period = length / 3;
        // A connection that has gone silent must leave time to try another.
        let client = self.with_patience(Duration::ZERO).with_timeout(period);
        let mut renewed = Instant::now();
        loop {
            let renewal = async {
                client.watch(fence, renewed + period).await;
                client.renew(fence).await
            };
            match timeout_at(renewed + length, renewal).await {
                Ok(Ok(sent)) => renewed = sent,
                Ok(Err(refusal)) => return LeaseLost::Refused(refusal),
                Err(_) => return LeaseLost::OutOfReach,
            }
        }
    }

    /// Returns at `due`, or sooner if the lease has ended.
    async fn watch(&self, fence: &Fence, due: Instant) {
        let has_ended = async {
            loop {
                sleep_until(Instant::now() + LOOK_EVERY).await;
                match self.call(GetLease { lease_id: fence.lease_id.clone() }).await {
                    Ok(lease) if lease.status != LeaseStatus::Active => break,
                    Err(error) if is_final(&error) => break,
                    _ => {}
                }
            }
        };
        let _ = timeout_at(due, has_ended).await;
    }

    /// Returns when the renewal that succeeded was sent. Each try is a new command, because a
    /// replay extends nothing.
    async fn renew(&self, fence: &Fence) -> Result<Instant, ClientError> {
        loop {
            let sent = Instant::now();
            match self.call(fence.with(RenewLease::default())).await {
                Ok(_) => return Ok(sent),
                Err(error) if is_final(&error) => return Err(error),
                Err(_) => sleep_until(sent + RETRY_AFTER).await,
            }
        }
    }
}

/// Whether the server has said that the lease is gone, and not merely failed to say anything.
fn is_final(error: &ClientError) -> bool {
    let is_fault =
        error.code().is_none_or(|code| code == mindrail_protocol::ErrorCode::InternalError);
    !is_fault && !error.is_transient()
}
