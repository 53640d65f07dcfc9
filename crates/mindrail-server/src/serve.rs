//! `mindrail serve`, from its checks to its exit.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use axum::http::Uri;
use mindrail_cli::DataDir;
use mindrail_client::ServerUrl;
use mindrail_http::{GateConfig, HostCheck};
use mindrail_runtime::{Runtime, Settings, SystemClock};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::{
    credentials::Credentials,
    listener::{self, Listener, Timeouts},
    logging::{self, LogFormat},
    metrics::Metrics,
    operating::Operating,
    options::{Network, ServeOptions},
    process, replica,
    requests::Requests,
    say,
};

/// How long requests under way get after a signal. The rest of the promised five seconds is for
/// the log, should its reader have stalled.
const GRACE: Duration = Duration::from_millis(3500);

pub(crate) fn run(options: &ServeOptions) -> anyhow::Result<()> {
    let tls = secure(&options.network)?;
    let data_dir = options.place.create()?;
    let _lock = options.store.lock(&data_dir)?;
    let load = || Credentials::load(&data_dir);
    let is_replica = options.store.is_shared();
    let credentials = if is_replica { replica::in_turn(&data_dir, load) } else { load() }?;
    let _log = logging::start(options.log_format, options.log_level)?;
    if is_replica && credentials.is_admin_stored {
        tracing::warn!(
            "the admin token is this data directory's own; give servers elsewhere and this one the \
             same MINDRAIL_ADMIN_TOKEN"
        );
    }

    let tokio = tokio::runtime::Runtime::new()?;
    let outcome = tokio.block_on(serve(options, tls, &data_dir, credentials));
    // Whatever is still running has not been acknowledged, so nothing waits for it.
    tokio.shutdown_background();
    outcome
}

async fn serve(
    options: &ServeOptions,
    tls: Option<TlsAcceptor>,
    data_dir: &DataDir,
    credentials: Credentials,
) -> anyhow::Result<()> {
    let ServeOptions { network, limits, .. } = options;
    let socket = listener::bind(network.listen)?;
    let metrics = Arc::new(Metrics::new());
    let capacity = process::make_room_for_connections(limits.max_connections);
    let settings = Settings {
        admin_token: Some(credentials.admin),
        session_timeout: options.session_timeout,
        receipt_retention: options.receipt_retention,
        max_queued: limits.max_queued,
        // Each waiter holds a connection, and one workspace must not come to hold them all.
        max_waiters: limits.max_waiters.min(capacity.served - capacity.served / 4),
        observer: Some(metrics.clone()),
        ..Settings::default()
    };
    let store = options.store.open(data_dir).await?;
    let runtime = Runtime::start(store, Arc::new(SystemClock), settings).await;
    let runtime = runtime.context("cannot start on the store")?;
    // Until here a signal simply ends the process, however long the store takes to open.
    let stop_requested = process::stop_requested()?;

    let gate = GateConfig {
        allowed_origins: network.allowed_origin.clone(),
        host_check: host_check(network)?,
        rate_limit: limits.rate_limit,
        bytes_in_flight: limits.max_bytes_in_flight,
        body_timeout: limits.body_timeout,
        observer: Some(Arc::new(Requests::new(metrics.clone()))),
    };
    let operating = Operating::new(runtime.clone(), metrics.clone(), credentials.metrics.as_ref());
    let (scheme, address) = (if tls.is_some() { "https" } else { "http" }, socket.local_addr()?);
    let listener = Listener {
        socket,
        tls,
        timeouts: Timeouts { headers: limits.header_timeout, idle: limits.idle_timeout },
        capacity,
        routes: mindrail_mcp::router(runtime.application(), gate).merge(operating.routes()),
        overflow_routes: operating.overflow_routes(),
        open: metrics.connections.clone(),
    };
    let stop = CancellationToken::new();
    let listening = tokio::spawn(listener.run(stop.clone()));

    let url = match &network.public_url {
        Some(url) => url.clone(),
        None => format!("{scheme}://{}", reachable(address)).parse::<ServerUrl>()?,
    };
    // A full disk must not keep the server from answering queries.
    let published = data_dir.publish_address(&url).inspect_err(|cause| {
        tracing::warn!(%cause, "commands on this machine will need --url and MINDRAIL_TOKEN");
    });
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, data_dir = &*data_dir.path().to_string_lossy(), "started");
    let mut greeting = format!("MindRail is listening on {scheme}://{address}");
    if options.log_format == LogFormat::Text {
        greeting += &next_step(data_dir, &url, credentials.is_admin_stored);
    }
    say(greeting);

    tokio::select! {
        () = stop_requested => {}
        never = replica::stand_in(data_dir, &url), if options.store.is_shared() => match never {},
    }
    tracing::info!("stopping");
    // The admin token must not follow the address to whoever takes the port next.
    drop(published);
    stop.cancel();
    match tokio::time::timeout(GRACE, async { tokio::join!(runtime.shutdown(), listening) }).await {
        Ok(_) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped with requests unfinished after {GRACE:?}"),
    }
    Ok(())
}

/// Loads the certificate, and refuses to let tokens cross a network in the clear.
fn secure(network: &Network) -> anyhow::Result<Option<TlsAcceptor>> {
    if let (Some(cert), Some(key)) = (&network.tls_cert, &network.tls_key) {
        return listener::tls::acceptor(cert, key).map(Some);
    }
    ensure!(
        is_loopback(network) || network.behind_tls_proxy,
        "{} is beyond loopback, where tokens need TLS; pass --tls-cert and --tls-key, or \
         --behind-tls-proxy if a proxy provides it",
        network.listen
    );
    Ok(None)
}

fn is_loopback(network: &Network) -> bool {
    network.listen.ip().to_canonical().is_loopback()
}

fn host_check(network: &Network) -> anyhow::Result<HostCheck> {
    if !is_loopback(network) {
        return Ok(HostCheck::Any);
    }
    let mut names = network.allowed_host.clone();
    if let Some(url) = &network.public_url {
        names.extend(url.as_str().parse::<Uri>()?.host().map(str::parse).transpose()?);
    }
    Ok(HostCheck::LoopbackOr(names))
}

/// Where a client on this machine finds a server that listens on `address`.
fn reachable(address: SocketAddr) -> SocketAddr {
    let ip = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip.to_canonical(),
    };
    SocketAddr::new(ip, address.port())
}

/// The command that gives a first agent its token, ready to paste into another terminal.
fn next_step(data_dir: &DataDir, url: &ServerUrl, is_admin_stored: bool) -> String {
    let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let path = std::path::absolute(data_dir.path()).unwrap_or_else(|_| data_dir.path().into());
    let add = "mindrail agent add NAME";
    let command = if !is_admin_stored {
        format!("MINDRAIL_TOKEN=\"$MINDRAIL_ADMIN_TOKEN\" {add} --url {}", quoted(url.as_str()))
    } else if DataDir::locate(None).is_ok_and(|usual| usual == *data_dir) {
        add.to_owned()
    } else {
        format!("{add} --data-dir {}", quoted(&path.to_string_lossy()))
    };
    format!("\nNext, give an agent its token:\n\n  {command}\n")
}
