//! `mindrail plan`.

mod report;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use mindrail_client::{Client, ClientError};
use mindrail_plan::{Changes, Existing, Plan, Revision};
use mindrail_protocol::*;
use report::Report;

use super::arguments::read_document;
use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output},
    requests::{check_role, tasks_of, together},
};

/// The arguments of `mindrail plan`.
#[derive(Debug, clap::Args)]
pub struct Plans {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Create a plan's goal and tasks, or bring them in line with the file
    Apply {
        /// A TOML or JSON file, or - for standard input
        file: PathBuf,
        /// Show what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Run for Plans {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let Verb::Apply { file, dry_run } = self.verb;
        let plan = Plan::parse(read_document(&file)?)?;
        let client = &connection.connect()?.client;
        let mut existing = load(client, &plan).await?;
        let mut changes = plan.compare(existing.as_ref())?;
        if let Some(existing) = &mut existing {
            existing.deferred = deferred(client, existing, &changes).await?;
            if !existing.deferred.is_empty() {
                changes = plan.compare(Some(existing))?;
            }
        }
        if !changes.waves.is_empty() && !dry_run {
            check_role(client, Operation::ReviseTask).await?;
        }

        let mut report = Report::new(&plan, existing.as_ref(), &changes, dry_run);
        if !dry_run {
            apply(client, &plan, existing, changes, &mut report).await?;
        }
        out.print(&report, |screen| report.draw(screen))?;
        if dry_run && !out.is_json {
            output::note("This was a dry run; nothing was written.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn load(client: &Client, plan: &Plan) -> Result<Option<Existing>, ClientError> {
    let Some(goal) = lookup::goal_by_key(client, plan.key().as_str()).await? else {
        return Ok(None);
    };
    let tasks = client.all(tasks_of(&goal.id, None)).await?;
    let leases = client.all(ListActiveLeases::default()).await?;
    let held = leases.into_iter().map(|lease| lease.task_id).collect();
    Ok(Some(Existing { goal, tasks, held, deferred: HashSet::new() }))
}

/// Of the tasks that would lose a dependency, those that an agent has deferred.
async fn deferred(
    client: &Client,
    existing: &Existing,
    changes: &Changes,
) -> Result<HashSet<TaskId>, ClientError> {
    let revisions = changes.waves.iter().flatten();
    let losing: HashSet<_> =
        revisions.filter(|it| it.drops_needs()).map(Revision::task_id).collect();
    // Creation, claim and deferral are a revision each, which spares most tasks the query.
    let tasks =
        existing.tasks.iter().filter(|it| it.revision.get() >= 3 && losing.contains(&it.id));
    let deferrals = together(tasks.map(|task| {
        let history = ListAuditEvents { task_id: Some(task.id.clone()), ..Default::default() };
        client.find(history, |event| event.event_type.as_str() == "task.deferred")
    }));
    Ok(deferrals.await?.into_iter().filter_map(|event| event?.task_id).collect())
}

async fn apply(
    client: &Client,
    plan: &Plan,
    existing: Option<Existing>,
    changes: Changes,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (goal, tasks) = match existing {
        Some(existing) => (existing.goal, existing.tasks),
        None => (client.call(plan.goal().clone()).await?, Vec::new()),
    };
    report.set_goal_id(goal.id.clone());
    let mut ids: HashMap<_, _> =
        tasks.into_iter().filter_map(|it| Some((it.key?, it.id))).collect();
    if let Some(tasks) = changes.new_tasks {
        let created =
            client.call(CreateTasks { goal_id: goal.id, reopen_goal: true, tasks }).await?;
        report.set_added(&created.tasks);
        ids.extend(created.tasks.into_iter().map(|task| (task.key, task.id)));
    }

    let mut refusals = HashMap::new();
    for wave in &changes.waves {
        let outcomes = together(wave.iter().map(|revision| revise(client, revision, &ids))).await;
        let outcomes = outcomes.context("the plan is only partly applied; apply it again")?;
        refusals.extend(outcomes.into_iter().flatten());
    }
    report.set_refused(refusals);
    Ok(())
}

/// Sends one revision. If its task was claimed or finished meanwhile, returns its key and why.
async fn revise(
    client: &Client,
    revision: &Revision,
    ids: &HashMap<Id, TaskId>,
) -> anyhow::Result<Option<(Id, String)>> {
    match client.call(revision.command(ids)?).await {
        Ok(_) => Ok(None),
        Err(ClientError::Refused(ProtocolError {
            code: ErrorCode::Conflict | ErrorCode::InvalidStateTransition,
            message,
            ..
        })) => Ok(Some((revision.key.clone(), message))),
        Err(error) => Err(error).with_context(|| format!("task `{}`", revision.key)),
    }
}
