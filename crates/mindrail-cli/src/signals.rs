//! Being asked to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// The signals that ask a long-running command to stop. From its creation, they kill no longer.
pub(crate) struct StopSignals([Signal; 2]);

impl StopSignals {
    /// `SIGHUP` is left alone, so that `nohup` keeps working.
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// Waits for the next one, and returns the exit code that a shell gives for it.
    pub(crate) async fn next(&mut self) -> u8 {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    }
}
