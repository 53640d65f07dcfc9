//! What a runtime's owner chooses.

use std::{sync::Arc, time::Duration};

use mindrail_application::Secret;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Hears what the writers do. It is called on their threads, so it must be quick.
pub trait Observer: Send + Sync {
    /// A transaction has ended well, having run this many commands and recorded this many lapsed
    /// leases.
    fn committed(&self, commands: usize, lapsed_leases: u64);
}

/// What a runtime's owner chooses.
#[derive(Clone)]
pub struct Settings {
    /// The admin credential. Without one, only a host's own authenticator can make an admin.
    pub admin_token: Option<Secret>,
    /// How long a session may be silent.
    pub session_timeout: Duration,
    /// How long a command can be retried.
    pub receipt_retention: Duration,
    /// The most commands, and the most queries, that one workspace may have queued.
    pub max_queued: usize,
    /// The most calls that one workspace may have waiting.
    pub max_waiters: usize,
    /// Makes the random parts of ids repeatable, for simulations.
    pub seed: Option<u64>,
    /// Hears of each commit.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            admin_token: None,
            session_timeout: DAY,
            receipt_retention: 30 * DAY,
            max_queued: 10_000,
            max_waiters: 10_000,
            seed: None,
            observer: None,
        }
    }
}
