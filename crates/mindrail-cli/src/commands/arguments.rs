//! Arguments that several commands share.

use std::{fs::File, io, path::Path};

use anyhow::Context;
use mindrail_plan::Document;
use mindrail_protocol::{Criteria, Name, Reason, Text};

/// Why an operator ends something.
#[derive(Debug, clap::Args)]
pub(super) struct Why {
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<Text<1000>>,
}

impl Why {
    /// The reason for what was `done`, a lower-case participle.
    pub(super) fn reason(self, done: &str) -> anyhow::Result<Reason> {
        let code: Name = format!("operator.{done}").parse()?;
        let summary =
            self.reason.unwrap_or_else(|| Text::clipped(&format!("{done} by an operator")));
        Ok(Reason { code, summary })
    }
}

/// The values of a repeated `--criterion`, if there are any.
pub(super) fn criteria(given: Vec<Text<1000>>) -> anyhow::Result<Option<Criteria>> {
    (!given.is_empty()).then(|| Criteria::new(given)).transpose().context("--criterion")
}

/// Reads a plan or a policy; `-` is standard input.
pub(super) fn read_document(path: &Path) -> anyhow::Result<Document> {
    if path == Path::new("-") {
        return Ok(Document::decode("<stdin>", io::stdin())?);
    }
    let name = path.display().to_string();
    Ok(Document::decode(&name, File::open(path).with_context(|| format!("cannot read {name}"))?)?)
}
