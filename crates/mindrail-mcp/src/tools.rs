//! One tool for each operation in the catalogue.

use std::{collections::HashMap, str::FromStr, sync::LazyLock};

use mindrail_protocol::{Effect, Exposure, Operation};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};

use crate::{coerce::Shape, schema};

/// Which tools are offered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Toolset {
    /// Every tool that the principal may call, with whole schemas.
    #[default]
    Full,
    /// What a working agent needs, with short schemas.
    Worker,
}

/// A name that is not a toolset's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be full or worker")]
pub struct UnknownToolset;

impl FromStr for Toolset {
    type Err = UnknownToolset;

    fn from_str(name: &str) -> Result<Self, UnknownToolset> {
        match name {
            "full" => Ok(Self::Full),
            "worker" => Ok(Self::Worker),
            _ => Err(UnknownToolset),
        }
    }
}

/// The name of an operation's tool: `ClaimNextTask` is `mindrail_claim_next_task`.
pub fn tool_name(operation: Operation) -> String {
    let mut name = String::from("mindrail");
    for letter in operation.name().chars() {
        if letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// An operation as a tool.
pub(crate) struct Entry {
    pub(crate) operation: Operation,
    pub(crate) arguments: Shape,
    full: Tool,
    worker: Option<Tool>,
}

impl Entry {
    fn of(operation: Operation) -> Self {
        let mut full = schema::full(operation);
        let description = full.shift_remove("description").unwrap_or_default();
        let tool = |schema: JsonObject| {
            let description = description.as_str().unwrap_or_default().to_owned();
            Tool::new(tool_name(operation), description, schema).annotate(annotations(operation))
        };
        let is_worker = operation.exposure() == Exposure::Worker;
        Self {
            operation,
            arguments: Shape::of(&full),
            worker: is_worker.then(|| tool(schema::short(operation, full.clone()))),
            full: tool(full),
        }
    }

    /// How `toolset` lists it, if it does.
    pub(crate) fn in_toolset(&self, toolset: Toolset) -> Option<&Tool> {
        match toolset {
            Toolset::Full => Some(&self.full),
            Toolset::Worker => self.worker.as_ref(),
        }
    }
}

fn annotations(operation: Operation) -> ToolAnnotations {
    let closed = ToolAnnotations::new().open_world(false);
    match operation.effect() {
        Effect::Reads => closed.read_only(true),
        effect => closed.read_only(false).destructive(effect == Effect::Destroys),
    }
}

/// Every tool, built once.
pub(crate) struct Tools {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
}

pub(crate) static TOOLS: LazyLock<Tools> = LazyLock::new(|| {
    let exposed = Operation::ALL.iter().filter(|it| it.exposure() != Exposure::Hidden);
    let entries: Vec<_> = exposed.copied().map(Entry::of).collect();
    let by_name = entries.iter().map(|entry| tool_name(entry.operation)).zip(0..).collect();
    Tools { entries, by_name }
});

impl Tools {
    /// In the catalogue's order, which puts the queries first.
    pub(crate) fn all(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Entry> {
        self.entries.get(*self.by_name.get(name)?)
    }
}
