//! Time, as the runtime is given it.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use mindrail_protocol::Time;

/// The source of time. It may jump either way; a workspace's own clock never runs backwards.
#[async_trait]
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Time;

    /// Returns once [`now`](Self::now) has reached `time`.
    async fn sleep_until(&self, time: Time);
}

/// The machine's clock.
#[derive(Debug, Clone, Copy, Default)]
pub struct SystemClock;

/// Timers do not count a suspend or a step of the clock, so a long sleep looks up now and then.
const LONGEST_NAP: Duration = Duration::from_secs(5);

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Time {
        SystemTime::now().into()
    }

    async fn sleep_until(&self, time: Time) {
        while self.now() < time {
            tokio::time::sleep(time.since(self.now()).min(LONGEST_NAP)).await;
        }
    }
}
