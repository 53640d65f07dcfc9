//! The matrix as a value, and the checks that use it.

use std::{collections::BTreeSet, fmt};

use super::{
    Channel, Entry, Era, Mode,
    matrix::{EVERY_METHOD, FILE, GROUPS, SDK_VERSION},
};

/// The order of a row's cells.
pub(super) const COLUMNS: [(Mode, Era); 4] = [
    (Mode::Stateless, Era::Handshake),
    (Mode::Stateless, Era::Inline),
    (Mode::Stateful, Era::Handshake),
    (Mode::Stateful, Era::Inline),
];

/// The channels by which the SDK can refuse one method, in one era and mode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    /// The row. `unknown/method` and `notifications/unknown` stand for all that have none.
    pub method: &'static str,
    /// The caller's era.
    pub era: Era,
    /// The SDK's mode.
    pub mode: Mode,
    /// Every channel that it has.
    pub channels: BTreeSet<Channel>,
}

impl Cell {
    /// Checks that each listed channel was observed, and no other.
    pub fn compare(&self, observed: &BTreeSet<Channel>) -> Result<(), Mismatch> {
        if self.channels == *observed {
            return Ok(());
        }
        Err(Mismatch(format!(
            "row {}, era {}, {}: expected [{}], observed [{}]. If the SDK has changed, edit {FILE} \
             in the same change.",
            self.method,
            self.era,
            self.mode,
            joined(self.channels.difference(observed)),
            joined(observed.difference(&self.channels)),
        )))
    }
}

/// A disagreement with the matrix, and where to mend it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

/// What the SDK does, for every method, era and mode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Matrix {
    /// Row by row.
    pub cells: Vec<Cell>,
}

impl Matrix {
    /// The release of `rmcp` that [`pinned`](Self::pinned) describes.
    pub const SDK_VERSION: &str = SDK_VERSION;

    /// The table for the SDK that this crate is built with.
    pub fn pinned() -> Self {
        let mut cells = Vec::new();
        for group in GROUPS {
            for &method in group.methods {
                for (column, (mode, era)) in COLUMNS.into_iter().enumerate() {
                    let channels = EVERY_METHOD[column].iter().chain(group.channels[column]);
                    cells.push(Cell {
                        method,
                        era,
                        mode,
                        channels: channels.copied().flatten().copied().collect(),
                    });
                }
            }
        }
        Self { cells }
    }

    /// Rejects an entry of the register whose channel one of its methods does not carry.
    pub fn carries(&self, entry: &Entry) -> Result<(), Mismatch> {
        let refusal = entry.refusal;
        let has_row = |method: &&str| self.cells.iter().any(|cell| cell.method == *method);
        if let Some(method) = entry.methods.iter().find(|method| !has_row(method)) {
            return Err(Mismatch(format!(
                "{refusal:?} names {method}, which has no row in {FILE}."
            )));
        }
        let mut cells = self.cells.iter().filter(|cell| {
            cell.mode == Mode::Stateless
                && (entry.methods.is_empty() || entry.methods.contains(&cell.method))
        });
        match cells.find(|cell| !cell.channels.contains(&entry.channel(cell.era))) {
            None => Ok(()),
            Some(Cell { method, era, .. }) => Err(Mismatch(format!(
                "{refusal:?} uses [{}], which row {method}, era {era}, does not carry. Give it a \
                 channel from {FILE}.",
                entry.channel(*era)
            ))),
        }
    }
}

pub(super) fn joined(items: impl IntoIterator<Item: fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
