//! Deadlines for a connection that is slow or silent.
//!
//! hyper's own timer is one deadline for both a request's headers and the pause before them, and
//! does not cover a caller who never reads its answer.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Instant, sleep_until},
};

/// How long a connection may take over its own part.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timeouts {
    /// For the TLS handshake, and for a request's headers from their first byte.
    pub(crate) headers: Duration,
    /// To read an answer and begin the next request.
    pub(crate) idle: Duration,
}

#[derive(Clone, Copy)]
enum Phase {
    Headers {
        until: Instant,
    },
    /// The gate bounds a body, and the protocol bounds a wait.
    Answering,
    Idle {
        until: Instant,
    },
}

/// Where one connection stands in its cycle of request and answer.
pub(super) struct Pace {
    timeouts: Timeouts,
    phase: Mutex<Phase>,
}

impl Pace {
    pub(super) fn new(timeouts: Timeouts) -> Self {
        let phase = Phase::Headers { until: Instant::now() + timeouts.headers };
        Self { timeouts, phase: Mutex::new(phase) }
    }

    pub(super) fn request_began(&self) {
        *self.phase.lock() = Phase::Answering;
    }

    pub(super) fn request_answered(&self) {
        *self.phase.lock() = Phase::Idle { until: Instant::now() + self.timeouts.idle };
    }

    fn bytes_arrived(&self) {
        let mut phase = self.phase.lock();
        if matches!(*phase, Phase::Idle { .. }) {
            *phase = Phase::Headers { until: Instant::now() + self.timeouts.headers };
        }
    }

    /// Completes when the connection misses a deadline.
    pub(super) async fn overdue(&self) {
        loop {
            // No deadline set from now on can fall before this, so requests never touch the timer.
            let now = Instant::now();
            let soonest = now + self.timeouts.headers.min(self.timeouts.idle);
            let next_look = match *self.phase.lock() {
                Phase::Headers { until } | Phase::Idle { until } if until <= now => return,
                Phase::Headers { until } | Phase::Idle { until } => until.min(soonest),
                Phase::Answering => soonest,
            };
            sleep_until(next_look).await;
        }
    }
}

/// A stream that tells a [`Pace`] when bytes arrive.
pub(super) struct Paced<'a, S> {
    pub(super) stream: &'a mut S,
    pub(super) pace: &'a Pace,
}

impl<S: AsyncRead + Unpin> AsyncRead for Paced<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if read.is_ready() {
            self.pace.bytes_arrived();
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Paced<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
