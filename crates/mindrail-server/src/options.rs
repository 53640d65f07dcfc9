//! The flags of `mindrail serve`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use clap::{
    Args,
    builder::{BoolishValueParser, RangedU64ValueParser},
};
use mindrail_client::ServerUrl;
use mindrail_http::{AllowedHost, AllowedOrigin, GateConfig, IMPORT_BODY_LIMIT};
use mindrail_runtime::Settings;

use crate::{
    data_dir::DataDirOption,
    logging::{LogFormat, LogLevel},
    storage::StoreOptions,
};

#[derive(Args)]
pub(crate) struct ServeOptions {
    #[command(flatten)]
    pub(crate) place: DataDirOption,
    #[command(flatten)]
    pub(crate) store: StoreOptions,
    /// How long a session lasts without a sign of life
    #[arg(long, env = "MINDRAIL_SESSION_TIMEOUT", value_name = "TIME")]
    #[arg(default_value = "24h", value_parser = duration)]
    pub(crate) session_timeout: Duration,
    /// How long a command can be replayed by its commandId
    #[arg(long, env = "MINDRAIL_RECEIPT_RETENTION", value_name = "TIME")]
    #[arg(default_value = "30d", value_parser = duration)]
    pub(crate) receipt_retention: Duration,
    /// The form of the log on stderr
    #[arg(long, env = "MINDRAIL_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    #[arg(default_value = "text")]
    pub(crate) log_format: LogFormat,
    /// How much to log; debug adds a line for every request
    #[arg(long, env = "MINDRAIL_LOG_LEVEL", value_name = "LEVEL", ignore_case = true)]
    #[arg(default_value = "info")]
    pub(crate) log_level: LogLevel,
    #[command(flatten)]
    pub(crate) network: Network,
    #[command(flatten)]
    pub(crate) limits: Limits,
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub(crate) struct Network {
    /// The address and port to listen on; port 0 picks a free one
    #[arg(long, env = "MINDRAIL_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = "127.0.0.1:7245", value_parser = address)]
    pub(crate) listen: SocketAddr,
    /// The certificate chain to serve HTTPS with, in PEM form
    #[arg(long, env = "MINDRAIL_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM form
    #[arg(long, env = "MINDRAIL_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,
    /// Allow plain HTTP beyond loopback, because a proxy in front provides TLS
    #[arg(long, env = "MINDRAIL_BEHIND_TLS_PROXY", value_parser = BoolishValueParser::new())]
    pub(crate) behind_tls_proxy: bool,
    /// The URL that commands on this machine should use, when the certificate or proxy needs a name
    #[arg(long, env = "MINDRAIL_PUBLIC_URL", value_name = "URL")]
    pub(crate) public_url: Option<ServerUrl>,
    /// An origin whose web pages may call; repeat it or separate with commas
    #[arg(long, env = "MINDRAIL_ALLOWED_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub(crate) allowed_origin: Vec<AllowedOrigin>,
    /// A further Host name to accept on loopback, such as a proxy's; repeat it or separate with commas
    #[arg(long, env = "MINDRAIL_ALLOWED_HOST", value_name = "NAME", value_delimiter = ',')]
    pub(crate) allowed_host: Vec<AllowedHost>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// Requests a second for each token; 0 for no limit
    #[arg(long, env = "MINDRAIL_RATE_LIMIT", value_name = "N")]
    #[arg(default_value_t = GateConfig::default().rate_limit)]
    pub(crate) rate_limit: u32,
    /// Commands, and queries, that each workspace may have queued
    #[arg(long, env = "MINDRAIL_MAX_QUEUED", value_name = "N")]
    #[arg(default_value_t = Settings::default().max_queued, value_parser = count())]
    pub(crate) max_queued: usize,
    /// Calls that each workspace may have waiting
    #[arg(long, env = "MINDRAIL_MAX_WAITERS", value_name = "N")]
    #[arg(default_value_t = Settings::default().max_waiters, value_parser = count())]
    pub(crate) max_waiters: usize,
    /// Connections that may be open at once
    #[arg(long, env = "MINDRAIL_MAX_CONNECTIONS", value_name = "N")]
    #[arg(default_value = "16000", value_parser = count())]
    pub(crate) max_connections: usize,
    /// What the bodies of unanswered requests may add up to
    #[arg(long, env = "MINDRAIL_MAX_BYTES_IN_FLIGHT", value_name = "SIZE")]
    #[arg(default_value = "128MiB", value_parser = room_for_bodies)]
    pub(crate) max_bytes_in_flight: usize,
    /// How long a TLS handshake and a request's headers may take
    #[arg(long, env = "MINDRAIL_HEADER_TIMEOUT", value_name = "TIME")]
    #[arg(default_value = "10s", value_parser = duration)]
    pub(crate) header_timeout: Duration,
    /// How long a request's body may take
    #[arg(long, env = "MINDRAIL_BODY_TIMEOUT", value_name = "TIME")]
    #[arg(default_value = "30s", value_parser = duration)]
    pub(crate) body_timeout: Duration,
    /// How long a connection stays open between requests
    #[arg(long, env = "MINDRAIL_IDLE_TIMEOUT", value_name = "TIME")]
    #[arg(default_value = "2m", value_parser = duration)]
    pub(crate) idle_timeout: Duration,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=10_000_000)
}

/// `90s`, `15m` or `30d`; a bare number is seconds.
fn duration(text: &str) -> anyhow::Result<Duration> {
    const CENTURY: Duration = Duration::from_hours(100 * 366 * 24);
    let seconds = text.trim().parse().map(Duration::from_secs);
    let duration = seconds.or_else(|_| humantime::parse_duration(text)).ok();
    let duration = duration.context("must be a time such as 90s, 15m, 24h or 30d")?;
    let allowed = Duration::from_millis(1)..=CENTURY;
    ensure!(allowed.contains(&duration), "must be between 1ms and 100 years");
    Ok(duration)
}

fn room_for_bodies(text: &str) -> anyhow::Result<usize> {
    let size = text.trim().parse::<ByteSize>().ok().context("must be a size such as 128MiB")?;
    let (bytes, least) = (usize::try_from(size.as_u64())?, IMPORT_BODY_LIMIT);
    ensure!(bytes >= least, "must be at least {} MiB, the largest body", least >> 20);
    Ok(bytes)
}

fn address(text: &str) -> anyhow::Result<SocketAddr> {
    // Of `localhost`'s addresses, IPv4 is the one that clients try by default.
    let found =
        text.trim().to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.context("must be an address of this machine and a port, such as 127.0.0.1:7245")
}
