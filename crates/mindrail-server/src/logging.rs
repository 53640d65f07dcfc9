//! The log: what may reach it, and in what form.

use std::io;

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt};

/// Lines that may wait for a slow reader of stderr. Later ones are dropped: requests never wait.
const BACKLOG_LINES: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

impl From<LogLevel> for LevelFilter {
    fn from(level: LogLevel) -> Self {
        match level {
            LogLevel::Error => Self::ERROR,
            LogLevel::Warn => Self::WARN,
            LogLevel::Info => Self::INFO,
            LogLevel::Debug => Self::DEBUG,
            LogLevel::Trace => Self::TRACE,
        }
    }
}

/// Sends the log to stderr. Dropping the guard writes out what is left.
pub(crate) fn start(format: LogFormat, level: LogLevel) -> anyhow::Result<WorkerGuard> {
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(BACKLOG_LINES).finish(io::stderr());
    let lines = fmt::layer().with_writer(writer).with_ansi(false).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // Only MindRail's own crates are heard, at any level: libraries log whole requests.
    let own_crates = Targets::new().with_target("mindrail", level);
    let subscriber = tracing_subscriber::registry().with(lines).with(own_crates);
    tracing::subscriber::set_global_default(subscriber)?;

    std::panic::set_hook(Box::new(|panic| {
        // A formatted message may quote a caller's text; a literal cannot.
        let cause = panic.payload().downcast_ref::<&'static str>().copied();
        let location = panic.location().map(tracing::field::display);
        tracing::error!(location, cause, "panic");
    }));
    Ok(guard)
}
