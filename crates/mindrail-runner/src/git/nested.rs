//! Repositories inside a worktree. Git would commit a link to each, and none of its files.

use std::collections::BTreeSet;

use super::{Commit, GitError, command::Git};

const LINK_MODE: &str = "160000";

/// The repositories that are new since `base`, and that `.gitmodules` does not declare. Links to
/// them leave the index, so that deleting their `.git` is all it takes to have their files added.
pub(super) async fn unlink(git: &Git, base: &Commit) -> Result<Vec<String>, GitError> {
    let untracked = git.list(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
    // Git lists no other directory.
    let mut found: BTreeSet<_> = untracked.iter().filter_map(|it| it.strip_suffix('/')).collect();

    let changes =
        git.list(&["diff-index", "-z", "--ignore-submodules=dirty", &base.0, "--"]).await?;
    for [change, path] in changes.as_chunks().0 {
        let mut are_links = change.trim_start_matches(':').split(' ').map(|it| it == LINK_MODE);
        if (are_links.next(), are_links.next()) == (Some(false), Some(true)) {
            found.insert(path);
        }
    }
    if found.is_empty() {
        return Ok(Vec::new());
    }

    let paths = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let declared = git.ask(&paths).await?.unwrap_or_default();
    for (_key, path) in declared.split('\0').filter_map(|entry| entry.split_once('\n')) {
        found.remove(path);
    }
    for path in &found {
        git.run(&["update-index", "--force-remove", "--", path]).await?;
    }
    Ok(found.into_iter().map(str::to_owned).collect())
}
