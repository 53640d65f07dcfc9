//! Running git so that no hook, prompt or inherited setting gets in the way.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    process::Output,
};

use tokio::process::Command;

use crate::process::Withheld;

/// Nobody is there to answer a prompt or unlock a key, and `--check` is the gate that hooks are.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
    "status.showUntrackedFiles=normal",
];

const FALLBACK_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "MindRail"),
    ("GIT_AUTHOR_EMAIL", "mindrail@localhost"),
    ("GIT_COMMITTER_NAME", "MindRail"),
    ("GIT_COMMITTER_EMAIL", "mindrail@localhost"),
];

/// Why work on a repository failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// The program could not be run.
    #[error("cannot run git: {0}")]
    NotRun(io::Error),
    /// It ran and refused.
    #[error("git {action} failed: {message}")]
    Failed {
        /// Its subcommand.
        action: String,
        /// What it said.
        message: String,
    },
    /// A file beside git's own could not be used.
    #[error("cannot use {path}: {cause}")]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Only a person can put things right; the text says how.
    #[error("{0}")]
    NeedsPerson(String),
}

impl GitError {
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// Git, in one directory.
#[derive(Clone)]
pub(super) struct Git {
    directory: PathBuf,
    withheld: Withheld,
    variables: Vec<(&'static str, &'static str)>,
}

impl Git {
    /// Git in `directory`, which commits as the user if the user has told it who they are.
    pub(super) async fn new(directory: &Path, withheld: Withheld) -> Result<Self, GitError> {
        let mut git = Self { directory: directory.to_owned(), withheld, variables: Vec::new() };
        for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            let asked = git.output(&["-c", "user.useConfigOnly=true", "var", identity]).await?;
            if !asked.status.success() {
                git.variables = FALLBACK_IDENTITY.to_vec();
            }
        }
        Ok(git)
    }

    /// Git in the worktree at `root`. Should that be damaged, it looks for no repository above it.
    pub(super) fn confined_to(&self, root: &Path) -> Self {
        let mut git = Self { directory: root.to_owned(), ..self.clone() };
        git.variables.extend([("GIT_DIR", ".git"), ("GIT_WORK_TREE", ".")]);
        git
    }

    /// The output of a command that must succeed, without its last line break.
    pub(super) async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String, GitError> {
        let output = self.output(arguments).await?;
        if output.status.success() { Ok(text(&output)) } else { Err(failure(arguments, &output)) }
    }

    /// The output of a command whose exit code 1 means no.
    pub(super) async fn ask(&self, arguments: &[&str]) -> Result<Option<String>, GitError> {
        let output = self.output(arguments).await?;
        match output.status.code() {
            Some(0) => Ok(Some(text(&output))),
            Some(1) => Ok(None),
            _ => Err(failure(arguments, &output)),
        }
    }

    /// The fields that a command prints under `-z`.
    pub(super) async fn list(&self, arguments: &[&str]) -> Result<Vec<String>, GitError> {
        Ok(self.run(arguments).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    async fn output(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output, GitError> {
        let mut command = Command::new("git");
        self.withheld.remove_from(&mut command);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.current_dir(&self.directory).envs(self.variables.iter().copied());
        command.env("GIT_TERMINAL_PROMPT", "0").stdin(std::process::Stdio::null());
        // In a group of its own, Ctrl-C cannot stop it halfway and leave a lock file behind.
        command.process_group(0).output().await.map_err(GitError::NotRun)
    }
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
}

fn failure(arguments: &[impl AsRef<OsStr>], output: &Output) -> GitError {
    let action = arguments.first().map(|it| it.as_ref().display().to_string()).unwrap_or_default();
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    GitError::Failed { action, message: String::from_utf8_lossy(said).trim().to_owned() }
}
