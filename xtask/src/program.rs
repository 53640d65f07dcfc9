//! The `mindrail` program that a task runs.

use std::{path::PathBuf, process::Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;

use crate::project;

/// How the program is built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Debug,
    Release,
}

/// Where the program comes from. A task flattens this into its own options.
#[derive(clap::Args)]
pub(crate) struct Program {
    /// Use this mindrail program, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl Program {
    /// The absolute path of the program that was given, or else of one built now.
    pub(crate) fn path(&self, profile: Profile) -> Result<PathBuf> {
        match &self.binary {
            Some(given) => {
                given.canonicalize().with_context(|| format!("--binary {}", given.display()))
            }
            None => build("--bin", "mindrail", profile),
        }
    }
}

/// Builds one executable of the workspace, such as `--example embedded`, and returns its path.
pub(crate) fn build(kind: &str, name: &str, profile: Profile) -> Result<PathBuf> {
    let output = project::cargo()
        .args(["build", "--message-format=json-render-diagnostics", kind, name])
        // With the whole workspace's features, builds share their dependencies.
        .arg("--workspace")
        .args((profile == Profile::Release).then_some("--release"))
        .stderr(Stdio::inherit())
        .output()
        .context("running cargo")?;
    ensure!(output.status.success(), "{name} did not build");
    let executable = Message::parse_stream(output.stdout.as_slice()).find_map(|line| match line {
        Ok(Message::CompilerArtifact(built)) if built.target.name == name => built.executable,
        _ => None,
    });
    executable.map(Into::into).with_context(|| format!("cargo built no executable named {name}"))
}
