//! Text for people.

use std::fmt::Display;

use super::safe;

/// Collects what a command shows. Everything that is put in is escaped.
#[derive(Debug, Default)]
pub(crate) struct Screen {
    text: String,
}

impl Screen {
    /// Adds one line.
    pub(crate) fn line(&mut self, text: impl Display) {
        self.text.push_str(&safe(&text.to_string()));
        self.text.push('\n');
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }
}
