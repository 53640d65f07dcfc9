//! The socket, and the bound on its connections.

mod connection;
mod pace;
pub(crate) mod tls;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::anyhow;
use axum::Router;
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use connection::Terms;
pub(crate) use pace::Timeouts;

/// A whole fleet reconnects at once after a restart. The kernel cuts this to its own maximum.
const BACKLOG: u32 = 65_535;

/// How long a connection past the bound has to send the request that will be refused.
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(2);

/// The pause after a failed accept, in which descriptors may come free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Takes the port. Connections queue on it until [`Listener::run`].
pub(crate) fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|cause| match cause.kind() {
        io::ErrorKind::AddrInUse => anyhow!(
            "{address} is already in use. Stop what listens there, or give --listen another port."
        ),
        _ => anyhow!("cannot listen on {address}: {cause}"),
    })
}

/// How many connections may be open at once.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Capacity {
    /// Those that are served.
    pub(crate) served: usize,
    /// Those beyond, which are open only to be told so.
    pub(crate) overflow: usize,
}

/// A bound socket and what to do with its connections.
pub(crate) struct Listener {
    pub(crate) socket: TcpListener,
    pub(crate) tls: Option<TlsAcceptor>,
    pub(crate) timeouts: Timeouts,
    pub(crate) capacity: Capacity,
    pub(crate) routes: Router,
    /// What answers on a connection past the bound.
    pub(crate) overflow_routes: Router,
    /// Counts the open connections.
    pub(crate) open: Gauge,
}

impl Listener {
    /// Serves until `stop`, then closes the port and waits for the requests under way.
    pub(crate) async fn run(self, stop: CancellationToken) {
        let Self { socket, tls, timeouts, capacity, routes, overflow_routes, open } = self;
        let lane = |places, terms| (Arc::new(Semaphore::new(places)), Arc::new(terms));
        let brief = Timeouts { headers: OVERFLOW_TIMEOUT, idle: OVERFLOW_TIMEOUT };
        let lanes = [
            lane(capacity.served, Terms { routes, tls: tls.clone(), timeouts, keep_alive: true }),
            lane(
                capacity.overflow,
                Terms { routes: overflow_routes, tls, timeouts: brief, keep_alive: false },
            ),
        ];
        let connections = TaskTracker::new();
        while let Some(stream) = stop.run_until_cancelled(accept(&socket)).await {
            let free = lanes.iter().find_map(|(places, terms)| {
                Some((Arc::clone(places).try_acquire_owned().ok()?, Arc::clone(terms)))
            });
            let Some((place, terms)) = free else { continue };
            // A token of its own, so that connections do not contend for one lock on every poll.
            let (stop, open) = (stop.child_token(), open.clone());
            open.inc();
            connections.spawn(async move {
                terms.serve(stream, stop).await;
                drop(place);
                open.dec();
            });
        }
        drop(socket);
        connections.close();
        connections.wait().await;
    }
}

/// The next connection. No error ends the listener: they pass, like a lack of descriptors.
async fn accept(socket: &TcpListener) -> TcpStream {
    let mut has_warned = false;
    loop {
        match socket.accept().await {
            Ok((stream, _)) => return stream,
            Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(cause) => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!(%cause, "cannot accept connections for now");
                }
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
