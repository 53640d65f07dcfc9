//! What is noted of each request: its count, its time and its line in the log.

use std::{num::NonZeroU32, sync::Arc};

use governor::{DefaultDirectRateLimiter, Quota};
use mindrail_http::{Observation, Observer, Report};
use mindrail_protocol::{ErrorCode, Id, Operation};
use tracing::Level;

use crate::metrics::Metrics;

/// Refusals come in floods, under overload or at a stop, and must not fill the log's disk.
const REFUSAL_LINES: Quota =
    Quota::per_second(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(100).unwrap());

/// The operation that a request named, if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Called(pub(crate) Option<Operation>);

impl Called {
    pub(crate) fn name(self) -> &'static str {
        self.0.map_or("none", Operation::name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Ending {
    Succeeded,
    Refused(ErrorCode),
    /// The caller left before the answer.
    Abandoned,
}

impl Ending {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "OK",
            Self::Refused(code) => code.as_str(),
            Self::Abandoned => "ABANDONED",
        }
    }
}

/// The gate's observer.
pub(crate) struct Requests {
    metrics: Arc<Metrics>,
    refusal_lines: DefaultDirectRateLimiter,
}

impl Requests {
    pub(crate) fn new(metrics: Arc<Metrics>) -> Self {
        Self { metrics, refusal_lines: DefaultDirectRateLimiter::direct(REFUSAL_LINES) }
    }

    /// A refusal's message is left out, since it may quote the request.
    fn log(&self, seen: &Observation, called: Called, ending: Ending) {
        use ErrorCode::{HumanDecisionRequired, InternalError, RateLimited, Unauthenticated};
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
            Ending::Refused(InternalError) => at!(Level::ERROR),
            // These would crowd out the refusals that tell an operator something.
            Ending::Refused(HumanDecisionRequired | RateLimited | Unauthenticated) => {
                at!(Level::DEBUG);
            }
            Ending::Refused(_) if self.refusal_lines.check().is_ok() => at!(Level::INFO),
            _ => at!(Level::DEBUG),
        }
    }
}

impl Observer for Requests {
    fn observe(&self, seen: &Observation) {
        let called = Called(seen.report.operation);
        let ending = match (seen.report.code, seen.status) {
            (Some(code), _) => Ending::Refused(code),
            (None, Some(_)) => Ending::Succeeded,
            (None, None) => Ending::Abandoned,
        };
        self.metrics.request_ended(called, ending, seen.elapsed);
        self.log(seen, called, ending);
    }
}
