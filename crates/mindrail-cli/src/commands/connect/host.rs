//! What each host's configuration looks like.

use anyhow::Context as _;
use mindrail_protocol::Name;
use mindrail_runner::Context;
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

/// The keys of an entry for HTTP, which hosts refuse beside a command.
const HTTP_KEYS: [&str; 6] =
    ["type", "url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Host {
    Claude,
    Codex,
    Cursor,
    Vscode,
    Gemini,
}

/// The command line of the bridge.
pub(super) struct Launch {
    pub(super) command: String,
    pub(super) args: Vec<String>,
}

impl Host {
    pub(super) fn name(self) -> Name {
        Name::from_static(match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Vscode => "vscode",
            Self::Gemini => "gemini",
        })
    }

    /// Its configuration file in a project.
    pub(super) fn file(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    /// The others' files may hold comments, which rewriting them as JSON would lose.
    pub(super) fn is_writable(self) -> bool {
        matches!(self, Self::Claude | Self::Codex)
    }

    /// The text of its file with the bridge added to what is `existing`.
    pub(super) fn configure(self, existing: &str, launch: &Launch) -> anyhow::Result<String> {
        match self {
            Self::Codex => configure_toml(existing, launch),
            _ => self.configure_json(existing, launch),
        }
    }

    fn configure_json(self, existing: &str, launch: &Launch) -> anyhow::Result<String> {
        let is_blank = existing.trim().is_empty();
        let mut root: Value = if is_blank { json!({}) } else { serde_json::from_str(existing)? };
        let mut entry = root.as_object_mut().context("it is not a JSON object")?;
        for key in [if self == Self::Vscode { "servers" } else { "mcpServers" }, "mindrail"] {
            let inner = entry.entry(key).or_insert(json!({})).as_object_mut();
            entry = inner.with_context(|| format!("{key} is not an object"))?;
        }
        entry.retain(|key, _| !HTTP_KEYS.contains(&key.as_str()));
        if self != Self::Gemini {
            entry.shift_insert(0, "type".into(), "stdio".into());
        }
        entry.insert("command".into(), json!(launch.command));
        entry.insert("args".into(), json!(launch.args));
        Ok(format!("{root:#}\n"))
    }
}

fn configure_toml(existing: &str, launch: &Launch) -> anyhow::Result<String> {
    let mut document: DocumentMut = existing.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| existing.get(..span.start)).unwrap_or_default();
        anyhow::anyhow!("{} at line {}", error.message(), before.split('\n').count())
    })?;
    let mut entry: &mut dyn TableLike = document.as_table_mut();
    for key in ["mcp_servers", "mindrail"] {
        if !entry.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            entry.insert(key, Item::Table(table));
        }
        let inner = entry.get_mut(key).and_then(Item::as_table_like_mut);
        entry = inner.with_context(|| format!("{key} is not a table"))?;
    }
    for key in HTTP_KEYS {
        entry.remove(key);
    }
    entry.insert("command", value(&launch.command));
    entry.insert("args", value(launch.args.iter().collect::<Array>()));
    // Codex passes on only the variables that are listed, and a runner's child needs this one.
    let mut passed = entry.get("env_vars").and_then(Item::as_array).cloned().unwrap_or_default();
    if !passed.iter().any(|name| name.as_str() == Some(Context::VARIABLE)) {
        passed.push(Context::VARIABLE);
        entry.insert("env_vars", value(passed));
    }
    // Without it, `codex exec` cancels every call.
    if !entry.contains_key("default_tools_approval_mode") {
        entry.insert("default_tools_approval_mode", value("approve"));
    }
    Ok(document.to_string())
}
