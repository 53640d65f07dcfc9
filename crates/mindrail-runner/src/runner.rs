//! What the scheduler and all jobs share.

use std::sync::OnceLock;

use mindrail_application::CancellationToken;
use mindrail_client::{Client, ClientError};
use mindrail_protocol::{GetWorkspaceSummary, Goal, GoalId, WorkspaceSummary};

use crate::{
    Error, Event, Observer, Settings, crew::Crew, git::Repository, pace::Pace, process::Withheld,
};

pub(crate) struct Runner {
    pub(crate) settings: Settings,
    pub(crate) client: Client,
    /// The goal that it keeps to, if it does.
    pub(crate) goal_id: Option<GoalId>,
    /// The repository in which tasks get worktrees, if they do.
    pub(crate) repository: Option<Repository>,
    /// What children do not inherit.
    pub(crate) withheld: Withheld,
    pub(crate) crew: Crew,
    pub(crate) pace: Pace,
    pub(crate) observer: Box<dyn Observer>,
    pub(crate) stop: CancellationToken,
    /// Why it stopped by itself.
    pub(crate) fault: OnceLock<Error>,
}

impl Runner {
    /// Stops every job, for a reason that no other task would fare better with.
    pub(crate) fn give_up(&self, fault: Error) {
        let _ = self.fault.set(fault);
        self.stop.cancel();
    }

    /// The goal's branch, if tasks get worktrees and the repository has it.
    pub(crate) async fn branch_of(&self, goal: &Goal) -> Option<String> {
        self.repository.as_ref()?.branch_of(goal).await
    }

    /// Reads how the tasks in scope stand, and tells the observer.
    pub(crate) async fn survey(&self) -> Result<WorkspaceSummary, ClientError> {
        let summary =
            self.client.call(GetWorkspaceSummary { goal_id: self.goal_id.clone() }).await?;
        self.observer.observe(Event::Counts(summary.tasks));
        Ok(summary)
    }
}
