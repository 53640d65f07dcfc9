//! Tells a busy server from a frozen one.
//!
//! The database ends a transaction that stays silent for a few seconds, which frees the lock of a
//! frozen server. The rules may compute for longer than that, so a thread speaks for them meanwhile.
//! It freezes when the process does.

use std::{
    io,
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use parking_lot::Mutex;

use super::session::Session;

const INTERVAL: Duration = Duration::from_millis(500);

/// The thread ends soon after the last clone is dropped.
#[derive(Clone, Default)]
pub(super) struct Pulse(Arc<Mutex<Vec<Weak<Mutex<Session>>>>>);

impl Pulse {
    pub(super) fn start() -> io::Result<Self> {
        let pulse = Self::default();
        let watched = Arc::downgrade(&pulse.0);
        thread::Builder::new().name("mindrail-pulse".into()).spawn(move || {
            while watched.upgrade().map(|sessions| Self(sessions).beat()).is_some() {
                thread::sleep(INTERVAL);
            }
        })?;
        Ok(pulse)
    }

    pub(super) fn watch(&self, session: &Arc<Mutex<Session>>) {
        self.0.lock().push(Arc::downgrade(session));
    }

    fn beat(&self) {
        self.0.lock().retain(|session| {
            let Some(session) = session.upgrade() else { return false };
            // One that is in use is talking to the database already.
            if let Some(mut session) = session.try_lock() {
                session.show_life();
            }
            true
        });
    }
}
