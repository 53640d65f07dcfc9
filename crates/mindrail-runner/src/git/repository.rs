//! The user's repository, and the goals' branches in it.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use mindrail_protocol::{Goal, Sha256, Task};
use sha2::Digest;

use super::{Commit, GitError, Worktree, command::Git, lock::Lock, names};
use crate::process::Withheld;

/// A repository. Nothing here reads or writes the files or the index of the user's checkout.
pub(crate) struct Repository {
    git: Git,
    /// Where the runner was started, below the top of the checkout.
    prefix: PathBuf,
    /// Inside the repository, so that every runner that shares it finds the same ones.
    locks: PathBuf,
    /// Tells this repository's worktrees from those of others.
    name: String,
}

/// One entry of `git worktree list`.
struct Checkout {
    path: PathBuf,
    branch: Option<String>,
}

impl Repository {
    /// The repository around `directory`, if there is one. One that git refuses is an error, since
    /// going on without it would set the child loose in the user's checkout.
    pub(crate) async fn around(
        directory: &Path,
        withheld: Withheld,
    ) -> Result<Option<Self>, GitError> {
        if !directory.ancestors().any(|it| it.join(".git").exists()) {
            return Ok(None);
        }
        let git = Git::new(directory, withheld).await?;
        let common = git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
        let prefix = git.run(&["rev-parse", "--show-prefix"]).await?.into();
        let digest = Sha256::from(<[u8; 32]>::from(sha2::Sha256::digest(&common)));
        let folder = Path::new(&common).parent().and_then(Path::file_name).unwrap_or_default();
        let name = format!("{:.40}-{digest:.8}", folder.to_string_lossy());
        let locks = Path::new(&common).join("mindrail");
        let repository = Self { git, prefix, locks, name };
        repository.head().await?;
        repository.ensure_room_for_branches().await?;
        Ok(Some(repository))
    }

    /// A ref cannot also be a directory of refs.
    async fn ensure_room_for_branches(&self) -> Result<(), GitError> {
        for name in [names::GOALS, names::TASKS] {
            if self.resolve(&format!("refs/heads/{name}")).await?.is_some() {
                return Err(GitError::NeedsPerson(format!(
                    "git cannot make the runner's {name}/ branches beside a branch named {name}; \
                     rename it with `git branch -m {name} NEW-NAME`"
                )));
            }
        }
        Ok(())
    }

    async fn head(&self) -> Result<Commit, GitError> {
        let advice = "this repository has no commit to start from; make one, or pass --in-place";
        self.resolve("HEAD").await?.ok_or_else(|| GitError::NeedsPerson(advice.into()))
    }

    async fn resolve(&self, name: &str) -> Result<Option<Commit>, GitError> {
        let commit = format!("{name}^{{commit}}");
        Ok(self.git.ask(&["rev-parse", "--quiet", "--verify", &commit]).await?.map(Commit))
    }

    pub(crate) async fn has(&self, commit: &Commit) -> Result<bool, GitError> {
        Ok(self.resolve(&commit.0).await?.is_some())
    }

    /// The name of the goal's branch, if this repository has it.
    pub(crate) async fn branch_of(&self, goal: &Goal) -> Option<String> {
        let tip = self.resolve(&goal_ref(goal)).await;
        matches!(tip, Ok(Some(_))).then(|| names::goal_branch(goal))
    }

    /// What worktrees are cut from, if that lacks the file at `path` below the runner's directory.
    /// An ignored file does not count, since a task may build it.
    pub(crate) async fn start_lacking(
        &self,
        goal: Option<&Goal>,
        path: &str,
    ) -> Result<Option<String>, GitError> {
        let branch = match goal {
            Some(goal) => self.branch_of(goal).await,
            None => None,
        };
        let start = branch.unwrap_or_else(|| "HEAD".into());
        let is_committed = ["rev-parse", "--quiet", "--verify", &format!("{start}:./{path}")];
        let is_ignored = ["check-ignore", "--quiet", "--no-index", "--", path];
        let is_lacking = self.git.ask(&is_committed).await?.is_none()
            && self.git.ask(&is_ignored).await?.is_none();
        Ok(is_lacking.then_some(start))
    }

    /// The tip of the goal's branch, which starts at HEAD.
    pub(crate) async fn tip(&self, goal: &Goal) -> Result<Commit, GitError> {
        let branch = goal_ref(goal);
        let _turn = self.lock_bookkeeping().await?;
        if let Some(tip) = self.resolve(&branch).await? {
            return Ok(tip);
        }
        let head = self.head().await?;
        self.git.run(&["update-ref", "-m", "mindrail: start", &branch, &head.0, ""]).await?;
        Ok(head)
    }

    /// Whether `commit` is on the goal's branch.
    pub(crate) async fn has_landed(&self, goal: &Goal, commit: &Commit) -> Result<bool, GitError> {
        let tip = self.tip(goal).await?;
        let is_ancestor = ["merge-base", "--is-ancestor", &commit.0, &tip.0];
        Ok(self.has(commit).await? && self.git.ask(&is_ancestor).await?.is_some())
    }

    /// Where the goal's branch is checked out. To move it then would change that checkout.
    pub(crate) async fn checkout_of(&self, goal: &Goal) -> Result<Option<PathBuf>, GitError> {
        let _turn = self.lock_bookkeeping().await?;
        let branch = Some(goal_ref(goal));
        Ok(self.checkouts().await?.into_iter().find(|it| it.branch == branch).map(|it| it.path))
    }

    /// Moves the goal's branch, unless it has left `from`. Says whether it did.
    pub(crate) async fn advance(
        &self,
        goal: &Goal,
        from: &Commit,
        to: &Commit,
    ) -> Result<bool, GitError> {
        let branch = goal_ref(goal);
        match self.git.run(&["update-ref", "-m", "mindrail: land", &branch, &to.0, &from.0]).await {
            Ok(_) => Ok(true),
            Err(_) if self.tip(goal).await? != *from => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Waits for the turn to land on the goal's branch.
    pub(crate) async fn lock_landing(&self, goal: &Goal) -> Result<Lock, GitError> {
        Lock::acquire(&self.locks.join(names::goal_name(goal)).join(".landing")).await
    }

    /// Waits until no earlier holder of the task is still at work in its worktree.
    pub(crate) async fn lock_task(&self, goal: &Goal, task: &Task) -> Result<Lock, GitError> {
        Lock::acquire(&self.task_lock(goal, task)).await
    }

    fn task_lock(&self, goal: &Goal, task: &Task) -> PathBuf {
        self.locks.join(names::goal_name(goal)).join(names::task_name(task))
    }

    /// Git's list of worktrees is not safe to read while another git adds to it.
    async fn lock_bookkeeping(&self) -> Result<Lock, GitError> {
        Lock::acquire(&self.locks.join(".worktrees")).await
    }

    /// The task's worktree: the one that an earlier attempt left, or a new one below `home`.
    pub(crate) async fn worktree(
        &self,
        home: &Path,
        goal: &Goal,
        task: &Task,
    ) -> Result<Worktree, GitError> {
        let tip = self.tip(goal).await?;
        let branch = names::task_branch(goal, task);
        let full_name = format!("refs/heads/{branch}");
        let place = Path::new(&self.name).join(names::goal_name(goal)).join(names::task_name(task));
        let open = |root: &Path| Worktree::new(&self.git, root, &self.prefix, &full_name);

        let _turn = self.lock_bookkeeping().await?;
        for Checkout { path, branch: checked_out } in self.checkouts().await? {
            // Another runner may keep its worktrees elsewhere, but under the same last parts.
            if path.ends_with(&place) {
                if path.exists() {
                    return Ok(open(&path));
                }
                self.remove_worktree(&path).await?;
            } else if checked_out.as_ref() == Some(&full_name) {
                return Err(GitError::NeedsPerson(format!(
                    "{branch} is checked out in {}; switch that checkout to another branch",
                    path.display()
                )));
            }
        }
        if self.resolve(&full_name).await?.is_none() {
            self.git.run(&["update-ref", &full_name, &tip.0, ""]).await?;
        }
        let root = home.join(place);
        set_aside(&root)?;
        let [worktree, add, quiet] = ["worktree", "add", "--quiet"].map(OsStr::new);
        self.git.run(&[worktree, add, quiet, root.as_os_str(), branch.as_ref()]).await?;
        Ok(open(&root))
    }

    /// Removes the worktree and the branch of a task that has landed. Git refuses if the worktree
    /// holds anything uncommitted, and a branch with commits that have not landed stays.
    pub(crate) async fn clean_up(
        &self,
        goal: &Goal,
        task: &Task,
        worktree: &Worktree,
    ) -> Result<(), GitError> {
        // Nobody claims a task that has succeeded, so its lock has no further use.
        let _ = std::fs::remove_file(self.task_lock(goal, task));
        let head = worktree.head().await?;
        if !self.has_landed(goal, &head).await? {
            return Err(GitError::NeedsPerson("it has commits that have not landed".into()));
        }
        let _turn = self.lock_bookkeeping().await?;
        self.remove_worktree(worktree.root()).await?;
        self.git.run(&["update-ref", "-d", worktree.branch(), &head.0]).await.map(drop)
    }

    async fn remove_worktree(&self, root: &Path) -> Result<(), GitError> {
        self.git.run(&["worktree".as_ref(), "remove".as_ref(), root.as_os_str()]).await.map(drop)
    }

    async fn checkouts(&self) -> Result<Vec<Checkout>, GitError> {
        let mut checkouts: Vec<Checkout> = Vec::new();
        // `-z` would need a newer git than long-term distributions have.
        for line in self.git.run(&["worktree", "list", "--porcelain"]).await?.lines() {
            match (line.split_once(' '), checkouts.last_mut()) {
                (Some(("branch", branch)), Some(last)) => last.branch = Some(branch.into()),
                (Some(("worktree", path)), _) => {
                    checkouts.push(Checkout { path: path.into(), branch: None });
                }
                _ => {}
            }
        }
        Ok(checkouts)
    }
}

fn goal_ref(goal: &Goal) -> String {
    format!("refs/heads/{}", names::goal_branch(goal))
}

/// Renames what an earlier clone at the same path left at `root`: it may hold uncommitted work.
fn set_aside(root: &Path) -> Result<(), GitError> {
    let mut names = (1..).map(|number| root.with_extension(format!("old-{number}")));
    match names.find(|name| !name.exists()) {
        Some(free) if root.exists() => std::fs::rename(root, free).map_err(GitError::at(root)),
        _ => Ok(()),
    }
}
