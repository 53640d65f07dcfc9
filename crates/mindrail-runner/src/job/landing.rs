//! A task's way through git: from the goal's branch into a worktree, and back.

use std::time::Duration;

use super::{
    Holder, Job,
    attempt::Attempt,
    history::{self, History},
    outcome::{Fault, Halt, Output, Success, name_files},
};
use crate::{
    GitError, Step,
    git::{Commit, Obstacle, Repository, Worktree, goal_branch},
};

const CHECKOUT_POLL: Duration = Duration::from_millis(500);

/// A worktree that is ready for a child.
pub(super) struct Site<'a> {
    repository: &'a Repository,
    pub(super) worktree: Worktree,
    /// The files in which the child has conflicts to resolve.
    pub(super) conflicts: Vec<String>,
    /// Dependencies' commits that came from another repository, and are not on the goal's branch.
    foreign: Vec<Commit>,
}

impl Holder<'_> {
    /// Opens the task's worktree, if tasks get one, and brings it up to date.
    pub(super) async fn prepare_site(&self, job: &Job) -> Result<Option<Site<'_>>, Halt> {
        let Some(repository) = &self.runner.repository else { return Ok(None) };
        let mut foreign = Vec::new();
        for (dependency, commit) in &job.needed {
            if !repository.has(commit).await? {
                let why = format!(
                    "this repository lacks the commit {commit} of {dependency}; fetch it from \
                     where that task ran, then resume this one"
                );
                return Err(Halt::blocked("runner.dependency-commit-missing", &why));
            }
            if !repository.has_landed(&job.goal, commit).await? {
                foreign.push(commit.clone());
            }
        }
        let worktree = self.open_worktree(repository, job).await?;
        worktree.undo_abandoned_check().await?;
        let mut site = Site { repository, worktree, conflicts: Vec::new(), foreign };
        site.conflicts = match self.save_unfinished(job, &site).await? {
            Some(Obstacle::Conflicts(files)) => files,
            // No merge is safe over uncommitted work; it waits until the task lands.
            Some(Obstacle::Repositories(_)) => Vec::new(),
            None => site.catch_up(job, &repository.tip(&job.goal).await?).await?,
        };
        Ok(Some(site))
    }

    async fn open_worktree(
        &self,
        repository: &Repository,
        job: &Job,
    ) -> Result<Worktree, GitError> {
        let home = self.runner.settings.data_directory.join("worktrees");
        repository.worktree(&home, &job.goal, self.task()).await
    }

    /// Commits what a child that did not finish has left. If that fails, the files are still there.
    pub(super) async fn keep_unfinished(&self, job: &Job, site: &Site<'_>) {
        let _ = self.save_unfinished(job, site).await;
    }

    /// Only a child that finishes can settle a conflict, since one over a deleted or binary file
    /// has no markers to show that it is still open.
    async fn save_unfinished(
        &self,
        job: &Job,
        site: &Site<'_>,
    ) -> Result<Option<Obstacle>, GitError> {
        let unmerged = site.worktree.unmerged().await?;
        if !unmerged.is_empty() {
            return Ok(Some(Obstacle::Conflicts(unmerged)));
        }
        let tip = site.repository.tip(&job.goal).await?;
        site.worktree.save(&tip, &self.commit_message()).await
    }

    /// Commits a finished child's work, checks it together with the goal's branch, and moves that.
    pub(super) async fn land(
        &self,
        job: &Job,
        site: &Site<'_>,
        attempt: &Attempt<'_>,
        output: Output,
    ) -> Result<Success, Halt> {
        let Site { repository, worktree, .. } = site;
        let tip = repository.tip(&job.goal).await?;
        if let Some(obstacle) = worktree.save(&tip, &self.commit_message()).await? {
            return Err(unfit(&obstacle, output));
        }
        if !self.runner.settings.allow_empty
            && !worktree.has_own_change(&tip, &site.foreign).await?
        {
            return Err(Halt::failed(Fault::Command, "the command changed nothing", output));
        }

        self.tell(Step::Landing);
        let _turn = self.until_interrupted(repository.lock_landing(&job.goal)).await??;
        // Runners take turns, but a person may commit to the branch while the check runs.
        loop {
            let tip = repository.tip(&job.goal).await?;
            // What was written during the wait must not pass for the check's, and be dropped.
            if worktree.has_unsaved().await?
                && let Some(obstacle) = worktree.save(&tip, &self.commit_message()).await?
            {
                return Err(unfit(&obstacle, output));
            }
            let conflicts = site.catch_up(job, &tip).await?;
            if !conflicts.is_empty() {
                let (branch, files) = (goal_branch(&job.goal), name_files(&conflicts));
                let cause = format!("its change conflicts with {branch} in {files}");
                return Err(Halt::failed(Fault::Conflict, cause, output));
            }
            let commit = worktree.result(&tip, &self.commit_message()).await?;
            let mut success = self.check_commit(worktree, &tip, &commit, attempt, &output).await?;
            success.evidence.insert(0, commit.evidence());
            self.await_free_branch(job, repository).await?;
            // This also proves that the lease still holds, so a cancelled task does not land.
            self.call(self.fence.with(history::about_to_land(&success))).await?;
            if repository.advance(&job.goal, &tip, &commit).await? {
                return Ok(success);
            }
            worktree.undo_check().await?;
        }
    }

    /// Runs the check on `commit`, and takes back what it does to the worktree.
    async fn check_commit(
        &self,
        worktree: &Worktree,
        tip: &Commit,
        commit: &Commit,
        attempt: &Attempt<'_>,
        output: &Output,
    ) -> Result<Success, Halt> {
        let mut changed = Vec::new();
        if self.runner.settings.check.is_some() {
            changed = worktree.changed(tip, commit).await?;
            worktree.begin_check(commit).await?;
        }
        let outcome = attempt.check(output, &changed).await;
        // Should this fail, it is tried again before anything more is committed.
        let _ = worktree.undo_check().await;
        outcome
    }

    async fn await_free_branch(&self, job: &Job, repository: &Repository) -> Result<(), Halt> {
        let Some(path) = repository.checkout_of(&job.goal).await? else { return Ok(()) };
        self.tell(Step::AwaitingCheckout(&path));
        while repository.checkout_of(&job.goal).await?.is_some() {
            self.until_interrupted(tokio::time::sleep(CHECKOUT_POLL)).await?;
        }
        Ok(())
    }

    /// The task's result, if a runner landed it and did not live to say so.
    pub(super) async fn landed_earlier(
        &self,
        job: &Job,
        history: &History,
    ) -> Result<Option<Success>, Halt> {
        if let Some(repository) = &self.runner.repository
            && let Some(success) = history.landing()
            && let Some(commit) = Commit::among(&success.evidence)
            && repository.has_landed(&job.goal, &commit).await?
        {
            return Ok(Some(success));
        }
        Ok(None)
    }

    /// Removes the worktree of a task that has succeeded, unless that would lose anything.
    pub(super) async fn clean_up(&self, job: &Job) {
        if let Some(repository) = &self.runner.repository
            && let Ok(worktree) = self.open_worktree(repository, job).await
            && repository.clean_up(&job.goal, self.task(), &worktree).await.is_err()
        {
            self.tell(Step::KeptWorktree(worktree.root()));
        }
    }

    /// The title on one line, with nothing in it that could drive the terminal of a `git log`.
    fn commit_message(&self) -> String {
        let task = self.task();
        format!(
            "{}\n\nMindRail-Task: {}",
            task.title.as_str().replace(char::is_control, " "),
            task.id
        )
    }
}

/// The failure of an attempt whose work cannot be committed. The next attempt reads its cause.
fn unfit(obstacle: &Obstacle, output: Output) -> Halt {
    let cause = match obstacle {
        Obstacle::Conflicts(files) => format!("conflict markers are left in {}", name_files(files)),
        Obstacle::Repositories(directories) => format!(
            "files in a nested git repository cannot land: {}. Delete the .git in it to keep them \
             as ordinary files, or ignore the directory if it is not part of the work",
            name_files(directories)
        ),
    };
    Halt::failed(Fault::Work, cause, output)
}

impl Site<'_> {
    /// Merges in all that the task builds on, and returns the files of the first conflict.
    async fn catch_up(&self, job: &Job, tip: &Commit) -> Result<Vec<String>, GitError> {
        let dependencies = self.foreign.iter().map(|commit| (commit, "a dependency".to_owned()));
        for (commit, what) in [(tip, goal_branch(&job.goal))].into_iter().chain(dependencies) {
            let conflicts = self.worktree.merge(commit, &what).await?;
            if !conflicts.is_empty() {
                return Ok(conflicts);
            }
        }
        Ok(Vec::new())
    }
}
