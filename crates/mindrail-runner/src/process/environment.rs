//! What the runner's children must not inherit.

use std::{ffi::OsString, sync::Arc};

use mindrail_application::Secret;
use tokio::process::Command;

/// The variables that point git at a repository, as its hooks and aliases inherit them.
const GIT_LOCATION: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// The names of environment variables to leave out.
#[derive(Debug, Clone)]
pub(crate) struct Withheld(Arc<[OsString]>);

impl Withheld {
    /// All of MindRail's own settings, and any other variable that holds `credential`.
    pub(crate) fn credentials(credential: &Secret) -> Self {
        let credential = credential.expose().trim();
        let secret = std::env::vars_os().filter(|(name, value)| {
            name.as_encoded_bytes().starts_with(b"MINDRAIL_")
                || value.to_string_lossy().contains(credential)
        });
        Self(secret.map(|(name, _)| name).collect())
    }

    /// These, and whatever would lead git out of a worktree and into the user's checkout.
    pub(crate) fn and_git_location(&self) -> Self {
        Self(self.0.iter().cloned().chain(GIT_LOCATION.iter().map(OsString::from)).collect())
    }

    pub(crate) fn remove_from(&self, command: &mut Command) {
        for name in self.0.iter() {
            command.env_remove(name);
        }
    }
}
