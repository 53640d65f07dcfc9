//! Queries, which read one committed state and change nothing.

mod lists;
mod paging;

use mindrail_protocol::*;

pub use lists::list_workspaces;

use crate::{
    Cache, StoreError, View,
    fault::*,
    rules::{self, lapses, tokens},
    state::*,
};

/// A query's result.
#[derive(Debug)]
pub struct Reading {
    /// The result.
    pub payload: Payload,
    /// Whether it is a page with nothing on it, which a caller may prefer to wait on.
    pub is_empty: bool,
}

/// One workspace at one committed state.
pub struct Snapshot<'a> {
    set: WorkingSet<'a>,
    now: Time,
}

impl<'a> Snapshot<'a> {
    /// Opens the workspace `id` at the head that the store gave for it. `scratch` is a new cache.
    pub fn open(
        view: &'a mut dyn View,
        scratch: &'a mut Cache,
        (id, head): (&WorkspaceId, Option<String>),
        clock: Time,
    ) -> Result<Self> {
        let mut set = WorkingSet::open(view, scratch, head.ok_or_else(|| no_workspace(id))?)?;
        let now = set.advance(clock);
        Ok(Self { set, now })
    }

    /// Whether a writer must record a lapse before this state is fit to be shown.
    pub fn has_lapse_due(&mut self) -> Result<bool, StoreError> {
        Ok(lapses::next_deadline(&mut self.set)?.is_some_and(|deadline| deadline.at <= self.now))
    }

    /// The principal of a token that [`View::find_token`] found, and how much longer it is valid.
    pub fn authenticate(&mut self, token: u64) -> Result<(Principal, Option<std::time::Duration>)> {
        let token = self.set.linked::<Token>(token)?;
        tokens::check_valid(Some(&token), self.now)?;
        let principal = Principal::new(token.workspace_id.clone(), token.subject.clone());
        let valid_for = token.expires_at.map(|at| at.since(self.now));
        Ok((Principal { token_id: Some(token.id.clone()), ..principal }, valid_for))
    }

    /// Whether there is a session with this id.
    pub fn has_session(&mut self, id: &SessionId) -> Result<bool, StoreError> {
        Ok(self.set.by_id::<StoredSession>(id)?.is_some())
    }

    /// Answers a query about this workspace, for a principal whose claims have been checked.
    pub fn answer(&mut self, principal: &Principal, query: &Query) -> Result<Reading> {
        tokens::check(&mut self.set, principal, self.now)?;
        let set = &mut self.set;
        match query {
            Query::GetAgent(it) => one(it, &*set.named(&it.agent_id)?),
            Query::GetGoal(it) => one(it, &*set.named(&it.goal_id)?),
            Query::GetLease(it) => one(it, &set.named::<StoredLease>(&it.lease_id)?.lease),
            Query::GetPermissionRequest(it) => {
                one(it, &set.named::<StoredRequest>(&it.request_id)?.request)
            }
            Query::GetPolicy(it) => one(it, &rules::current_policy(set)?),
            Query::GetPrincipal(it) => {
                one(it, &Principal { workspace_id: set.workspace_id(), ..principal.clone() })
            }
            Query::GetSession(it) => one(it, &set.named::<StoredSession>(&it.session_id)?.session),
            Query::GetTask(it) => one(it, &set.named::<StoredTask>(&it.task_id)?.task),
            Query::GetTaskExecutionView(it) => one(it, &execution_view(set, &it.task_id)?),
            Query::GetWorkspace(it) => one(it, &set.head.workspace),
            Query::GetWorkspaceSummary(it) => one(it, &summary(set, it.goal_id.as_ref())?),
            Query::ListActiveLeases(it) => lists::active_leases(set, it),
            Query::ListAgents(it) => lists::agents(set, it),
            Query::ListAuditEvents(it) => lists::audit_events(set, it),
            Query::ListClaimableTasks(it) => lists::claimable_tasks(set, principal, it),
            Query::ListGoalTasks(it) => lists::goal_tasks(set, it),
            Query::ListGoals(it) => lists::goals(set, it),
            Query::ListPendingHumanPermissions(it) => lists::pending_requests(set, it),
            Query::ListPermissionDecisions(it) => lists::decisions(set, it),
            Query::ListTaskCheckpoints(it) => lists::checkpoints(set, it),
            Query::ListTokens(it) => lists::tokens(set, principal, it),
            other => Err(unsupported(other.operation())),
        }
    }
}

/// The signature ties the result to the one that the catalogue declares.
fn one<I: Input>(_: &I, result: &I::Output) -> Result<Reading> {
    Ok(Reading { payload: Payload::of(result)?, is_empty: false })
}

fn execution_view(set: &mut WorkingSet<'_>, id: &TaskId) -> Result<TaskExecutionView> {
    let stored = set.named::<StoredTask>(id)?;
    let lease = stored.lease.map(|number| set.linked::<StoredLease>(number)).transpose()?;
    let checkpoint =
        stored.checkpoint.map(|number| set.linked::<Checkpoint>(number)).transpose()?;
    Ok(TaskExecutionView {
        task: stored.task.clone(),
        lease: lease.map(|stored| stored.lease.clone()),
        latest_checkpoint: checkpoint.as_deref().cloned(),
        waiting_on: Some(rules::unmet_dependencies(set, &stored)?).filter(|it| !it.is_empty()),
    })
}

fn summary(set: &mut WorkingSet<'_>, goal: Option<&GoalId>) -> Result<WorkspaceSummary> {
    let goal = goal.map(|id| set.named::<Goal>(id)).transpose()?;
    let tally = set.tally_of(goal.map_or(ALL_GOALS, |goal| goal.number()))?;
    Ok(WorkspaceSummary {
        tasks: tally.tasks,
        effective_leases: tally.leases,
        pending_requests: tally.requests,
        last_sequence: set.head.counters.events,
    })
}
