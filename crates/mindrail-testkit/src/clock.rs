//! A clock that moves only when it is told to.

use std::time::Duration;

use async_trait::async_trait;
use mindrail_protocol::Time;
use mindrail_runtime::Clock;
use tokio::sync::watch;

/// 2030-01-01T00:00:00Z.
const START_MILLIS: u64 = 1_893_456_000_000;

/// A clock that stands still until it is moved, either way.
#[derive(Debug)]
pub struct ManualClock(watch::Sender<Time>);

impl Default for ManualClock {
    fn default() -> Self {
        Self(watch::Sender::new(Time::from_millis(START_MILLIS)))
    }
}

impl ManualClock {
    /// Jumps forwards.
    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|now| *now = *now + by);
    }

    /// Jumps backwards.
    pub fn rewind(&self, by: Duration) {
        let millis = u64::try_from(by.as_millis()).unwrap_or(u64::MAX);
        self.0.send_modify(|now| *now = Time::from_millis(now.as_millis().saturating_sub(millis)));
    }
}

#[async_trait]
impl Clock for ManualClock {
    fn now(&self) -> Time {
        *self.0.borrow()
    }

    async fn sleep_until(&self, time: Time) {
        // The sender lives as long as `self`, so this cannot fail.
        let _ = self.0.subscribe().wait_for(|now| *now >= time).await;
    }
}
