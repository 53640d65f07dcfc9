//! The hook by which a host counts and logs requests.

use std::time::{Duration, Instant};

use http::StatusCode;
use mindrail_protocol::{ErrorCode, Id, Operation, Response};

/// The adapter that a request was sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Transport {
    /// `/v0.1/…`.
    Http,
    /// `/mcp`.
    Mcp,
}

impl Transport {
    /// Its name, for a label or a log.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Mcp => "mcp",
        }
    }
}

/// What is known of a request. It holds no token and none of a task's text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// The operation, if the route, tool or resource named one.
    pub operation: Option<Operation>,
    /// The code, if it was refused.
    pub code: Option<ErrorCode>,
    /// Its `commandId`, if the body was read and had one.
    pub command_id: Option<Id>,
    /// Its `correlationId`, likewise.
    pub correlation_id: Option<Id>,
}

impl Report {
    /// Takes the code and the ids from a request's answer.
    pub fn answered(&mut self, response: Response) {
        self.code = response.outcome.err().map(|error| error.code);
        self.command_id = response.command_id;
        self.correlation_id = response.correlation_id;
    }
}

/// One request, once it is over.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// Where it was sent.
    pub transport: Transport,
    /// What it was, and how it ended.
    pub report: Report,
    /// The status of its answer; none if the caller left before there was one.
    pub status: Option<StatusCode>,
    /// The time from its head to its answer, waiting included.
    pub elapsed: Duration,
}

/// Told of every request that reaches the gate, refused or not. A closure is one.
pub trait Observer: Send + Sync {
    /// Called once for each request, on its path: be quick, and do not panic.
    fn observe(&self, observation: &Observation);
}

impl<F: Fn(&Observation) + Send + Sync> Observer for F {
    fn observe(&self, observation: &Observation) {
        self(observation);
    }
}

/// Tells the observer when dropped, so that a caller who leaves is counted too.
pub(crate) struct Watch<'a> {
    observer: Option<(&'a dyn Observer, Instant)>,
    pub(crate) seen: Observation,
}

impl<'a> Watch<'a> {
    pub(crate) fn start(observer: Option<&'a dyn Observer>, transport: Transport) -> Self {
        let report = Report::default();
        Self {
            observer: observer.map(|observer| (observer, Instant::now())),
            seen: Observation { transport, report, status: None, elapsed: Duration::ZERO },
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if let Some((observer, started)) = self.observer {
            self.seen.elapsed = started.elapsed();
            observer.observe(&self.seen);
        }
    }
}
