//! One connection, from its handshake to its close.

use std::{pin::pin, time::Duration};

use axum::Router;
use futures_util::FutureExt;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::Service;

use super::pace::{Pace, Paced, Timeouts};

/// The most that a connection buffers, and the most that a request's headers may take.
const BUFFER_BYTES: usize = 64 * 1024;

/// How long a caller may go on sending a request that has already been refused.
const LINGER: Duration = Duration::from_secs(2);

/// How connections are served.
pub(super) struct Terms {
    pub(super) routes: Router,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) timeouts: Timeouts,
    pub(super) keep_alive: bool,
}

impl Terms {
    /// Serves `stream` until it closes or falls behind. After `stop`, no new request is read.
    pub(super) async fn serve(&self, stream: TcpStream, stop: CancellationToken) {
        // Otherwise an answer written in two parts waits for a delayed acknowledgement.
        let _ = stream.set_nodelay(true);
        let pace = Pace::new(self.timeouts);
        let conversation = async {
            match &self.tls {
                None => self.converse(stream, &pace, &stop).await,
                // Boxed, so that plain connections do not carry room for a TLS session.
                Some(tls) => Box::pin(self.converse_in_tls(tls, stream, &pace, &stop)).await,
            }
        };
        tokio::select! {
            biased;
            () = conversation => {}
            () = pace.overdue() => tracing::debug!("closed a slow or idle connection"),
        }
    }

    async fn converse_in_tls(
        &self,
        tls: &TlsAcceptor,
        stream: TcpStream,
        pace: &Pace,
        stop: &CancellationToken,
    ) {
        match stop.run_until_cancelled(tls.accept(stream)).await {
            Some(Ok(stream)) => self.converse(stream, pace, stop).await,
            Some(Err(cause)) => tracing::debug!(%cause, "a TLS handshake failed"),
            None => {}
        }
    }

    async fn converse(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        pace: &Pace,
        stop: &CancellationToken,
    ) {
        {
            let service = service_fn(|request| {
                pace.request_began();
                self.routes.clone().call(request).inspect(|_| pace.request_answered())
            });
            let mut connection = pin!(
                http1::Builder::new()
                    .header_read_timeout(None)
                    .keep_alive(self.keep_alive)
                    .max_buf_size(BUFFER_BYTES)
                    .max_header_size(BUFFER_BYTES)
                    .serve_connection(TokioIo::new(Paced { stream: &mut stream, pace }), service)
            );
            let outcome = tokio::select! {
                biased;
                outcome = connection.as_mut() => outcome,
                () = stop.cancelled() => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            };
            if let Err(cause) = outcome {
                tracing::debug!(%cause, "a connection broke off");
            }
        }
        // Closing over unread bytes resets the connection, and the caller may then lose the
        // refusal that it was sent.
        let mut nowhere = tokio::io::sink();
        let rest = tokio::io::copy(&mut stream, &mut nowhere);
        stop.run_until_cancelled(timeout(LINGER, rest)).await;
    }
}
