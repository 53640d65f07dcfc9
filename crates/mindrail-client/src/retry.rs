//! When to try again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

/// The pauses between the attempts of one call.
pub(crate) struct Retries {
    backoff: ExponentialBackoff,
    patience: Duration,
    first_failure: Option<Instant>,
}

impl Retries {
    pub(crate) fn within(patience: Duration) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(25))
            .with_max_delay(Duration::from_millis(500))
            .with_jitter()
            .without_max_times()
            .build();
        Self { backoff, patience, first_failure: None }
    }

    /// How long to pause after a failure, or `None` once patience has run out.
    ///
    /// Patience counts from the first failure, so that a long wait before it uses none.
    pub(crate) fn pause(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let left = self.patience.saturating_sub(spent);
        let asked = retry_after.unwrap_or_default();
        if left.is_zero() || asked > left {
            return None;
        }
        Some(asked.saturating_add(self.backoff.next()?).min(left))
    }
}
