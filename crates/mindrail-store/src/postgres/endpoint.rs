//! Where the database is, and how to log in to it.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio_postgres::{
    Client, Config, Socket,
    config::{Host, SslMode, TargetSessionAttrs},
    error::SqlState,
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    failure::Failure,
    tls::{Tls, TlsMode},
    url,
};

/// How long one host gets to accept a login, unless the URL has a `connect_timeout`.
const CONNECT_PATIENCE: Duration = Duration::from_secs(4);
/// After a login that timed out, others fail at once for this long. Otherwise each caller in a
/// queue would wait out a timeout of its own, one after another.
const RESPITE: Duration = Duration::from_millis(500);

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

/// The socket's half of a session. Nothing is sent or received unless it is polled.
pub(super) type Wire = tokio_postgres::Connection<Socket, Stream>;

pub(super) struct Endpoint {
    config: Config,
    tls: Tls,
    patience: Duration,
    timed_out_at: Mutex<Option<Instant>>,
}

impl Endpoint {
    pub(super) fn new(url: &str) -> Result<Self, String> {
        let (mut config, mut tls) = url::parse(url)?;
        if config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_))) {
            (tls.mode, tls.roots) = (Some(TlsMode::Disable), None);
        }
        if config.get_application_name().is_none() {
            config.application_name("mindrail");
        }
        // A standby would answer reads from the past.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let for_each = config.get_connect_timeout().copied().unwrap_or(CONNECT_PATIENCE);
        config.connect_timeout(for_each);
        let patience = for_each.saturating_mul(config.get_hosts().len() as u32);
        Ok(Self { config, tls: tls.load()?, patience, timed_out_at: Mutex::default() })
    }

    pub(super) fn label(&self) -> String {
        url::label(&self.config)
    }

    pub(super) async fn connect(&self) -> Result<(Client, Wire), Failure> {
        if self.timed_out_at.lock().is_some_and(|at| at.elapsed() < RESPITE) {
            return Err(Failure::Silent(self.patience));
        }
        let started = Instant::now();
        let outcome = within(self.patience, self.negotiate()).await;
        if outcome.is_err() && started.elapsed() >= self.patience {
            *self.timed_out_at.lock() = Some(Instant::now());
        }
        outcome
    }

    async fn negotiate(&self) -> Result<(Client, Wire), Failure> {
        match (self.log_in(self.tls.first).await, self.tls.fallback) {
            (Err(first), Some(mode)) if !first.is(&SqlState::INVALID_PASSWORD) => {
                let is_telling = |second: &Failure| second.is(&SqlState::INVALID_PASSWORD);
                self.log_in(mode).await.map_err(|it| if is_telling(&it) { it } else { first })
            }
            (outcome, _) => outcome,
        }
    }

    async fn log_in(&self, mode: SslMode) -> Result<(Client, Wire), Failure> {
        Ok(self.config.clone().ssl_mode(mode).connect(self.tls.connector.clone()).await?)
    }
}

/// Gives `work` a deadline.
pub(super) async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(patience, work).await.unwrap_or(Err(Failure::Silent(patience)))
}

/// Moves bytes until `work`, which uses the wire's client, is done.
pub(super) async fn drive<T>(
    wire: &mut Wire,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        outcome = &mut work => outcome,
        end = wire => match work.now_or_never() {
            // The server's last words say more than the closed socket does.
            Some(Err(failure)) => Err(failure),
            _ => Err(end.err().map_or(Failure::Lost, Failure::from)),
        },
    }
}
