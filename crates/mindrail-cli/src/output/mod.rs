//! Data goes to standard output and all else to standard error. No write panics.

mod screen;
mod text;
pub(crate) mod words;

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Context;
pub(crate) use screen::Screen;
use serde::Serialize;
pub(crate) use text::{json_line, safe, toml_string};

/// Whoever read standard output has stopped.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub(crate) struct ClosedPipe;

/// Standard output, as JSON or for people.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Output {
    /// Whether `--json` was given.
    pub(crate) is_json: bool,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json }
    }

    /// Prints `data` as one line of JSON, or else whatever `draw` puts on the screen.
    pub(crate) fn print(
        self,
        data: &impl Serialize,
        draw: impl FnOnce(&mut Screen),
    ) -> anyhow::Result<()> {
        write(self.render(data, draw)?)
    }

    /// What [`print`](Self::print) would write.
    pub(crate) fn render(
        self,
        data: &impl Serialize,
        draw: impl FnOnce(&mut Screen),
    ) -> anyhow::Result<String> {
        if self.is_json {
            return Ok(json_line(data)?);
        }
        let mut screen = Screen::on(&io::stdout());
        draw(&mut screen);
        Ok(screen.into_text())
    }

    /// Prints `items` as a JSON array, or else as a table with one `row` for each.
    pub(crate) fn list<T: Serialize, const N: usize>(
        self,
        items: &[T],
        noun: &str,
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> anyhow::Result<()> {
        if items.is_empty() && !self.is_json {
            note(format!("No {noun}."));
        }
        self.print(&items, |screen| screen.table(header, items.iter().map(row)))
    }
}

/// Writes to standard output as is, so nobody else's text may be in it.
pub(crate) fn write(bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes one escaped line to standard error.
pub(crate) fn note(message: impl Display) {
    // With standard error gone, there is nowhere left to report that.
    let _ = io::stderr().write_all(format!("{}\n", safe(&message.to_string())).as_bytes());
}
