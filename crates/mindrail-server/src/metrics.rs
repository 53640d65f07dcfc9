//! What the server counts.

use std::{fmt, sync::atomic::AtomicU64, time::Duration};

use mindrail_protocol::ErrorCode;
use prometheus_client::{
    encoding::{EncodeLabelSet, LabelSetEncoder, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::requests::{Called, Ending};

/// From a read in memory to the longest wait.
const SECONDS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0];

// Labels are enums, so their number is bounded and finding a series allocates nothing.
impl EncodeLabelSet for Called {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> fmt::Result {
        [("operation", self.name())].encode(encoder)
    }
}

impl EncodeLabelSet for Ending {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> fmt::Result {
        [("code", self.name())].encode(encoder)
    }
}

/// Totals over all workspaces.
pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<(Called, Ending), Counter>,
    durations: Family<Called, Histogram>,
    batch_sizes: Histogram,
    lapses: Counter,
    pub(crate) connections: Gauge,
    pub(crate) waiters: Gauge<f64, AtomicU64>,
    pub(crate) pending_approvals: Gauge<f64, AtomicU64>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn added<M: Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("mindrail");
        let to = &mut registry;
        Self {
            requests: added(to, "requests", "Requests by operation and code", Family::default()),
            durations: added(
                to,
                "request_duration_seconds",
                "Time from a request's headers to its answer, waits included",
                Family::new_with_constructor(|| Histogram::new(SECONDS)),
            ),
            batch_sizes: added(
                to,
                "commit_batch_size",
                "Commands in each commit",
                Histogram::new(exponential_buckets(1.0, 2.0, 11)),
            ),
            lapses: added(to, "lapses", "Leases that lapsed", Counter::default()),
            connections: added(to, "connections", "Open connections", Gauge::default()),
            waiters: added(to, "waiters", "Calls that are waiting", Gauge::default()),
            pending_approvals: added(
                to,
                "pending_approvals",
                "Permission requests that wait for a human",
                Gauge::default(),
            ),
            registry,
        }
    }

    /// Everything, in the OpenMetrics text format.
    pub(crate) fn page(&self) -> Result<String, fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &self.registry).map(|()| page)
    }

    pub(crate) fn request_ended(&self, called: Called, ending: Ending, elapsed: Duration) {
        self.requests.get_or_create(&(called, ending)).inc();
        self.durations.get_or_create(&called).observe(elapsed.as_secs_f64());
    }

    /// Counts a request that was refused before the gate, for want of a connection.
    pub(crate) fn turned_away(&self) {
        self.requests.get_or_create(&(Called(None), Ending::Refused(ErrorCode::Unavailable))).inc();
    }
}

impl mindrail_runtime::Observer for Metrics {
    fn committed(&self, commands: usize, lapsed_leases: u64) {
        // A commit of lapses or of pruning alone is no batch.
        if commands > 0 {
            self.batch_sizes.observe(commands as f64);
        }
        self.lapses.inc_by(lapsed_leases);
    }
}
