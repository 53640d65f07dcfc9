//! Transactions over a link that is replaced when it fails.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mindrail_domain::Mode;
use tokio_postgres::{Row, error::SqlState};

use super::{
    endpoint::Endpoint,
    failure::Failure,
    link::{Link, PATIENCE},
    sql::{Sql, Step},
};

/// How long a link that lay idle gets to answer, before a new one is tried.
const STALE_PATIENCE: Duration = Duration::from_secs(2);
/// A transaction that has sent nothing for this long is stuck rather than busy.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
enum Transaction {
    /// There is none, or it has failed. Nothing can be sent.
    None,
    /// `BEGIN` will travel with the first statement.
    Unsent,
    Open {
        last_used: Instant,
    },
}

pub(super) struct Session {
    endpoint: Arc<Endpoint>,
    mode: Mode,
    link: Option<Link>,
    transaction: Transaction,
    /// Steps that travel ahead of the next round trip.
    deferred: Vec<Step>,
}

impl Session {
    pub(super) fn new(endpoint: Arc<Endpoint>, mode: Mode) -> Self {
        Self { endpoint, mode, link: None, transaction: Transaction::None, deferred: Vec::new() }
    }

    pub(super) fn begin(&mut self) {
        self.rollback();
        self.transaction = Transaction::Unsent;
        self.defer(Step::new(Sql::begin(self.mode)));
    }

    pub(super) fn defer(&mut self, step: Step) {
        self.deferred.push(step);
    }

    /// Sends what was deferred and then `step`, in one round trip. A failure ends the transaction.
    pub(super) fn send(&mut self, step: Step) -> Result<Vec<Row>, Failure> {
        self.defer(step);
        let steps = std::mem::take(&mut self.deferred);
        let is_first = match std::mem::replace(&mut self.transaction, Transaction::None) {
            Transaction::None => return Err(Failure::Lost),
            Transaction::Unsent => true,
            Transaction::Open { .. } => false,
        };
        let mut outcome = self.exchange(&steps, if is_first { STALE_PATIENCE } else { PATIENCE });
        // Nothing rests yet on a transaction's first round trip, so it can be made again.
        if is_first && self.link.is_none() {
            self.link = Some(Link::open(&self.endpoint)?);
            outcome = self.exchange(&steps, PATIENCE);
        }
        if outcome.is_ok() {
            self.transaction = Transaction::Open { last_used: Instant::now() };
        }
        outcome
    }

    fn exchange(&mut self, steps: &[Step], patience: Duration) -> Result<Vec<Row>, Failure> {
        let outcome = self.link.as_mut().ok_or(Failure::Lost)?.send(steps, patience);
        match &outcome {
            Ok(_) => {}
            Err(failure) if failure.is(&SqlState::LOCK_NOT_AVAILABLE) => self.post("ROLLBACK"),
            // Whatever the cause, a new session is the one state that is known to be sound.
            Err(_) => self.link = None,
        }
        outcome
    }

    pub(super) fn commit(&mut self) -> Result<(), Failure> {
        self.send(Step::new(Sql::Commit))?;
        self.transaction = Transaction::None;
        Ok(())
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.transaction, Transaction::None)
    }

    pub(super) fn rollback(&mut self) {
        self.deferred.clear();
        if let Transaction::Open { .. } =
            std::mem::replace(&mut self.transaction, Transaction::None)
        {
            self.post("ROLLBACK");
        }
    }

    /// Tells the database that an open transaction's process is still running.
    pub(super) fn show_life(&mut self) {
        if let Transaction::Open { last_used } = self.transaction
            && last_used.elapsed() < LONGEST_SILENCE
        {
            self.post("");
        }
    }

    fn post(&mut self, sql: &str) {
        self.link.take_if(|link| link.post(sql).is_err());
    }
}
