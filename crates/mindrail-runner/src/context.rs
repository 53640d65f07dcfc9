//! What a child needs to reach the server, in a file of its own.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use mindrail_application::Secret;
use mindrail_client::ServerUrl;
use mindrail_protocol::Fence;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tempfile::TempDir;

use crate::heard::HEARD_FILE;

const CONTEXT_FILE: &str = "context.json";
const BRIEFING_FILE: &str = "briefing.md";

/// The content of the file that `MINDRAIL_CONTEXT` names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    /// The server's base URL.
    pub url: ServerUrl,
    /// The file of certificates to trust, if the runner was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_cert: Option<PathBuf>,
    /// An agent's token.
    #[serde(serialize_with = "write_secret", deserialize_with = "read_secret")]
    pub token: Secret,
    /// The proof that the child's session holds its task.
    pub fence: Fence,
}

/// A context that is named but cannot be used.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot read the context {path} that MINDRAIL_CONTEXT names: {cause}. A context lasts only \
     as long as the attempt that it was made for"
)]
pub struct ContextError {
    path: PathBuf,
    cause: io::Error,
}

impl Context {
    /// The environment variable that holds the file's path.
    pub const VARIABLE: &str = "MINDRAIL_CONTEXT";

    /// The context of this process, if a runner started it.
    ///
    /// One that is named but unreadable is an error, so that no caller goes on as someone else.
    pub fn from_environment() -> Result<Option<Self>, ContextError> {
        std::env::var_os(Self::VARIABLE).map(|path| Self::read(path.as_ref())).transpose()
    }

    /// Reads a context file.
    pub fn read(path: &Path) -> Result<Self, ContextError> {
        let read = || Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        read().map_err(|cause| ContextError { path: path.to_owned(), cause })
    }
}

fn write_secret<S: Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose())
}

fn read_secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Secret, D::Error> {
    String::deserialize(deserializer).map(Secret::from)
}

/// One attempt's context and briefing, in a private directory that goes when this is dropped.
pub(crate) struct Handout(TempDir);

impl Handout {
    pub(crate) fn write(context: &Context, briefing: &str) -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let directory =
            tempfile::Builder::new().prefix("mindrail-").permissions(private).tempdir()?;
        let context = serde_json::to_string_pretty(context)?;
        for (name, text) in
            [(CONTEXT_FILE, context.as_str()), (BRIEFING_FILE, briefing), (HEARD_FILE, "")]
        {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(0o600);
            options.open(directory.path().join(name))?.write_all(text.as_bytes())?;
        }
        Ok(Self(directory))
    }

    pub(crate) fn context(&self) -> PathBuf {
        self.0.path().join(CONTEXT_FILE)
    }

    pub(crate) fn briefing(&self) -> PathBuf {
        self.0.path().join(BRIEFING_FILE)
    }

    pub(crate) fn heard(&self) -> PathBuf {
        self.0.path().join(HEARD_FILE)
    }

    /// Removes the handout around `context`, for a runner that may not live to do so.
    pub(crate) fn withdraw(context: &Path) -> io::Result<()> {
        for name in [CONTEXT_FILE, BRIEFING_FILE, HEARD_FILE] {
            std::fs::remove_file(context.with_file_name(name))?;
        }
        context.parent().map_or(Ok(()), std::fs::remove_dir)
    }
}
