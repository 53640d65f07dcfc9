//! The limit on requests a second for each token.

use std::{
    hash::{BuildHasher, RandomState},
    num::NonZeroU32,
    sync::atomic::{AtomicUsize, Ordering},
};

use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use mindrail_protocol::Details;

use crate::{Cause, Rejection};

/// Idle tokens are forgotten after this many requests, which bounds the memory.
const SWEEP_EVERY: usize = 8192;

pub(crate) struct RateLimit {
    per_second: NonZeroU32,
    /// Keyed by a salted hash, so that no token stays in memory.
    limiter: DefaultKeyedRateLimiter<u64>,
    salt: RandomState,
    requests: AtomicUsize,
}

impl RateLimit {
    /// None for a rate of 0.
    pub(crate) fn new(per_second: u32) -> Option<Self> {
        // The limiter counts in whole nanoseconds.
        let per_second = NonZeroU32::new(per_second.min(1_000_000_000))?;
        Some(Self {
            per_second,
            limiter: DefaultKeyedRateLimiter::keyed(Quota::per_second(per_second)),
            salt: RandomState::new(),
            requests: AtomicUsize::new(1),
        })
    }

    pub(crate) fn tokens(&self) -> usize {
        self.limiter.len()
    }

    /// Counts one request of a token that has been authenticated.
    pub(crate) fn check(&self, token: &str) -> Result<(), Rejection> {
        if self.requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_EVERY) {
            self.limiter.retain_recent();
        }
        self.limiter.check_key(&self.salt.hash_one(token)).map_err(|until| {
            let wait = until.wait_time_from(self.limiter.clock().now());
            let retry_after_seconds = (wait.as_secs_f64().ceil() as u64).max(1);
            let Rejection { cause, error } = Cause::Rate.because(format!(
                "This token has sent more than {} requests a second. Wait {retry_after_seconds} s \
                 and send the same request again.",
                self.per_second
            ));
            Rejection { cause, error: error.with(Details::RetryAfter { retry_after_seconds }) }
        })
    }
}
