//! The gate's settings.

use std::{sync::Arc, time::Duration};

use crate::{AllowedOrigin, HostCheck, Observer};

const MIB: usize = 1024 * 1024;

/// The largest body of any request but an import.
pub const BODY_LIMIT: usize = MIB;

/// The largest body of `POST /v0.1/commands/CreateTasks`.
pub const IMPORT_BODY_LIMIT: usize = 16 * MIB;

/// What the gate lets through. Start from the default and change what you need.
#[derive(Clone)]
pub struct GateConfig {
    /// The origins whose pages may call. None by default.
    pub allowed_origins: Vec<AllowedOrigin>,
    /// Which `Host` a request may name. Any by default; a server on loopback should restrict it.
    pub host_check: HostCheck,
    /// Requests a second for each token, which is also its burst; 0 for no limit. Default 2,000.
    pub rate_limit: u32,
    /// The bytes that the bodies of unanswered requests may add up to. Default 128 MiB.
    ///
    /// A workspace holds at most as much as it leaves free. Bodies up to 4 KiB are not counted,
    /// and a body is never refused while no other is in flight.
    pub bytes_in_flight: usize,
    /// How long a whole body may take to arrive. Default 30 seconds.
    pub body_timeout: Duration,
    /// Told of every request, once.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Default for GateConfig {
    fn default() -> Self {
        Self {
            allowed_origins: Vec::new(),
            host_check: HostCheck::Any,
            rate_limit: 2_000,
            bytes_in_flight: 128 * MIB,
            body_timeout: Duration::from_secs(30),
            observer: None,
        }
    }
}
