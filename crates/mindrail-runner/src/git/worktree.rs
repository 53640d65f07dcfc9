//! One task's worktree.

use std::path::{Path, PathBuf};

use super::{Commit, GitError, command::Git, markers, nested};

/// While this ref exists, whatever differs from its commit is a check's doing. Each worktree has
/// its own, and it outlives a runner that is killed.
const UNDER_CHECK: &str = "refs/worktree/mindrail-check";

const SET_ASIDE: &str = "refs/mindrail/set-aside";

/// Why what a child left cannot be committed.
pub(crate) enum Obstacle {
    /// These files have conflicts.
    Conflicts(Vec<String>),
    /// These directories are repositories of their own.
    Repositories(Vec<String>),
}

/// The checkout of a task's branch.
pub(crate) struct Worktree {
    git: Git,
    root: PathBuf,
    prefix: PathBuf,
    branch: String,
}

impl Worktree {
    pub(super) fn new(git: &Git, root: &Path, prefix: &Path, branch: &str) -> Self {
        let git = git.confined_to(root);
        Self { git, root: root.into(), prefix: prefix.into(), branch: branch.into() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn branch(&self) -> &str {
        &self.branch
    }

    /// The counterpart of the directory in which the runner was started.
    pub(crate) fn working_directory(&self) -> Result<PathBuf, GitError> {
        let directory: PathBuf = self.root.join(&self.prefix).components().collect();
        std::fs::create_dir_all(&directory).map_err(GitError::at(&directory))?;
        Ok(directory)
    }

    pub(crate) async fn head(&self) -> Result<Commit, GitError> {
        self.git.run(&["rev-parse", "--verify", "HEAD"]).await.map(Commit)
    }

    /// Commits whatever was left, which also concludes a merge. If it has gained conflict markers
    /// or repositories that `tip` lacks, it commits nothing and says where.
    pub(crate) async fn save(
        &self,
        tip: &Commit,
        message: &str,
    ) -> Result<Option<Obstacle>, GitError> {
        self.return_to_branch().await?;
        let is_merging = self.is_merging().await?;
        let merging = if is_merging { "MERGE_HEAD" } else { "HEAD" };
        let fork = Commit(self.git.run(&["merge-base", &tip.0, "HEAD", merging]).await?);
        let repositories = nested::unlink(&self.git, &fork).await?;
        if !repositories.is_empty() {
            return Ok(Some(Obstacle::Repositories(repositories)));
        }
        self.git.run(&["add", "--all"]).await?;
        let marked = markers::in_files(&self.git, &self.root, &fork).await?;
        if !marked.is_empty() {
            return Ok(Some(Obstacle::Conflicts(marked)));
        }
        if is_merging || self.git.ask(&["diff", "--cached", "--quiet"]).await?.is_none() {
            self.git.run(&["commit", "--quiet", "--cleanup=whitespace", "-m", message]).await?;
        }
        Ok(None)
    }

    pub(crate) async fn has_unsaved(&self) -> Result<bool, GitError> {
        Ok(!self.git.run(&["status", "--porcelain", "--ignore-submodules=dirty"]).await?.is_empty())
    }

    /// Notes that all work is in `commit`, so that `undo_check` may drop the rest.
    pub(crate) async fn begin_check(&self, commit: &Commit) -> Result<(), GitError> {
        self.git.run(&["update-ref", UNDER_CHECK, &commit.0]).await.map(drop)
    }

    /// Undoes a check that an earlier runner died in. A person may have edited the worktree since,
    /// so all that it holds is first kept under a ref.
    pub(crate) async fn undo_abandoned_check(&self) -> Result<(), GitError> {
        if self.git.ask(&["rev-parse", "--quiet", "--verify", UNDER_CHECK]).await?.is_some() {
            self.git.ask(&["add", "--all", "--ignore-errors"]).await?;
            let tree = self.git.run(&["write-tree"]).await?;
            let message = format!("Set aside from {}", self.branch);
            let kept = self.git.run(&["commit-tree", "-p", "HEAD", "-m", &message, &tree]).await?;
            self.git.run(&["update-ref", &format!("{SET_ASIDE}/{kept}"), &kept]).await?;
        }
        self.undo_check().await
    }

    /// Drops all but the ignored files of what a check left, if one has begun since the last call.
    pub(crate) async fn undo_check(&self) -> Result<(), GitError> {
        let begun = self.git.ask(&["rev-parse", "--quiet", "--verify", UNDER_CHECK]).await?;
        let Some(commit) = begun else { return Ok(()) };
        self.git.run(&["symbolic-ref", "HEAD", &self.branch]).await?;
        self.git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules", &commit]).await?;
        // The second pass takes what only a `.gitignore` of the check's own had hidden.
        for _ in 0..2 {
            self.git.run(&["clean", "--quiet", "-ffd"]).await?;
        }
        self.git.run(&["update-ref", "-d", UNDER_CHECK]).await.map(drop)
    }

    /// The files that differ between two commits.
    pub(crate) async fn changed(
        &self,
        from: &Commit,
        to: &Commit,
    ) -> Result<Vec<String>, GitError> {
        self.git.list(&["diff-tree", "-r", "--name-only", "-z", &from.0, &to.0]).await
    }

    /// Takes over work that the child did on a branch of its own, or on none.
    async fn return_to_branch(&self) -> Result<(), GitError> {
        if self.git.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?.as_ref() == Some(&self.branch)
        {
            return Ok(());
        }
        if !self.contains(&self.branch).await? {
            return Err(GitError::NeedsPerson(format!(
                "the worktree {} has left {}; switch it back",
                self.root.display(),
                self.branch
            )));
        }
        self.git.run(&["update-ref", &self.branch, "HEAD"]).await?;
        self.git.run(&["symbolic-ref", "HEAD", &self.branch]).await.map(drop)
    }

    async fn contains(&self, commit: &str) -> Result<bool, GitError> {
        Ok(self.git.ask(&["merge-base", "--is-ancestor", commit, "HEAD"]).await?.is_some())
    }

    async fn is_merging(&self) -> Result<bool, GitError> {
        Ok(self.git.ask(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).await?.is_some())
    }

    /// The files of a merge that is under way and that nobody has saved since.
    pub(crate) async fn unmerged(&self) -> Result<Vec<String>, GitError> {
        self.git.list(&["diff", "--name-only", "-z", "--diff-filter=U"]).await
    }

    /// Merges `commit` in, and returns the files in conflict. Their markers stay for the next
    /// child to edit, since one in a sandbox could not start the merge itself.
    pub(crate) async fn merge(&self, commit: &Commit, what: &str) -> Result<Vec<String>, GitError> {
        let message =
            format!("Merge {what} into {}", self.root.file_name().unwrap_or_default().display());
        let merged = self.git.run(&["merge", "--ff", "--no-edit", "-m", &message, &commit.0]).await;
        let Err(error) = merged else { return Ok(Vec::new()) };
        let conflicts = self.unmerged().await?;
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    /// Whether the branch changes anything, beyond what it has from `tip` and `dependencies`.
    pub(crate) async fn has_own_change(
        &self,
        tip: &Commit,
        dependencies: &[Commit],
    ) -> Result<bool, GitError> {
        let mut own_commit = vec!["rev-list", "-1", "--no-merges", "HEAD", "--not", &tip.0];
        own_commit.extend(dependencies.iter().map(|commit| commit.0.as_str()));
        own_commit.push("--");
        let since_fork = format!("{tip}...HEAD");
        Ok(!self.git.run(&own_commit).await?.is_empty()
            && self.git.ask(&["diff", "--quiet", &since_fork, "--"]).await?.is_none())
    }

    /// The commit to move the goal's branch to from `tip`. If a child committed conflict markers on
    /// the way, the task's commits first become one, so that the history has none either.
    pub(crate) async fn result(&self, tip: &Commit, message: &str) -> Result<Commit, GitError> {
        if markers::in_history(&self.git, tip).await? {
            let squash = ["commit-tree", "HEAD^{tree}", "-p", &tip.0, "-m", message];
            let squashed = self.git.run(&squash).await?;
            self.git.run(&["reset", "--soft", &squashed]).await?;
        }
        self.head().await
    }
}
