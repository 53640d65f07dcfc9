//! What the server counts, and the log line of each request.

use std::{fmt, sync::atomic::AtomicU64};

use mindrail_http::{Observation, Report};
use mindrail_protocol::{ErrorCode, Id, Operation};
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
use tracing::Level;

/// From a read in memory to the longest wait.
const SECONDS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0];

/// Labels are enums, so their number is bounded and finding a series allocates nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Called(Option<Operation>);

impl Called {
    fn name(self) -> &'static str {
        self.0.map_or("none", Operation::name)
    }
}

impl EncodeLabelSet for Called {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> fmt::Result {
        [("operation", self.name())].encode(encoder)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Ending {
    Succeeded,
    Refused(ErrorCode),
    /// The caller left before the answer.
    Abandoned,
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "OK",
            Self::Refused(code) => code.as_str(),
            Self::Abandoned => "ABANDONED",
        }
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

impl mindrail_http::Observer for Metrics {
    fn observe(&self, seen: &Observation) {
        let called = Called(seen.report.operation);
        let ending = match (seen.report.code, seen.status) {
            (Some(code), _) => Ending::Refused(code),
            (None, Some(_)) => Ending::Succeeded,
            (None, None) => Ending::Abandoned,
        };
        self.requests.get_or_create(&(called, ending)).inc();
        self.durations.get_or_create(&called).observe(seen.elapsed.as_secs_f64());
        log(seen, called, ending);
    }
}

/// A refusal's message is left out, since it may quote the request.
fn log(seen: &Observation, called: Called, ending: Ending) {
    let Report { command_id, correlation_id, .. } = &seen.report;
    macro_rules! at {
        ($level:expr) => {
            tracing::event!(
                $level,
                transport = seen.transport.as_str(),
                operation = called.name(),
                code = ending.name(),
                command_id = command_id.as_ref().map(Id::as_str),
                correlation_id = correlation_id.as_ref().map(Id::as_str),
                micros = u64::try_from(seen.elapsed.as_micros()).ok(),
                "request"
            )
        };
    }
    match ending {
        Ending::Refused(ErrorCode::InternalError) => at!(Level::ERROR),
        // These are routine, or come in floods.
        Ending::Succeeded
        | Ending::Abandoned
        | Ending::Refused(
            ErrorCode::HumanDecisionRequired | ErrorCode::RateLimited | ErrorCode::Unauthenticated,
        ) => at!(Level::DEBUG),
        Ending::Refused(_) => at!(Level::INFO),
    }
}
