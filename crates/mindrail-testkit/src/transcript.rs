//! Watching a child process from outside.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// Long enough for a machine that is busy with much else.
const PATIENCE: Duration = Duration::from_secs(60);

/// Asks `probe` until it has a value. The error says that `what` did not happen within a minute.
pub fn wait_until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> io::Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = probe() {
            return Ok(value);
        }
        // Prompt at first, so that a benchmark can time a start with this.
        thread::sleep((start.elapsed() / 20).min(Duration::from_millis(50)));
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("gave up waiting until {what}")))
}

/// The lines of several pipes, gathered as they come so that no writer blocks.
#[derive(Debug, Default)]
pub(crate) struct Transcript(Arc<Mutex<String>>);

impl Transcript {
    pub(crate) fn follow(&self, pipe: Option<impl Read + Send + 'static>) {
        let Some(pipe) = pipe else { return };
        let shared = Arc::clone(&self.0);
        thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let mut text = shared.lock().unwrap_or_else(PoisonError::into_inner);
                text.push_str(&String::from_utf8_lossy(&line));
                text.push('\n');
            }
        });
    }

    pub(crate) fn text(&self) -> String {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether every pipe has been read to its end.
    pub(crate) fn has_ended(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
