//! `mindrail task`.

mod edit;
mod show;

use std::process::ExitCode;

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use super::arguments::Why;
use crate::{
    connection::{Connection, ConnectionOptions},
    invocation::Run,
    lookup,
    output::{self, Output, words},
    requests::{tasks_of, together},
};

/// The arguments of `mindrail task`.
#[derive(Debug, clap::Args)]
pub struct Tasks {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Add a task to a goal
    #[command(alias = "create")]
    Add(edit::Add),
    /// List a goal's tasks, or those of all active goals
    List {
        /// The goal's id or key
        goal: Option<String>,
        /// Only those that are pending, ready, running, blocked, succeeded, failed or cancelled
        #[arg(long)]
        status: Option<TaskStatus>,
    },
    /// Show a task with its history
    Show(Target),
    /// Change a task that nobody holds
    Revise(edit::Revise),
    /// Put a blocked task back in the queue
    Resume {
        #[command(flatten)]
        target: Target,
        /// A word to whoever works on it next
        #[arg(long, value_name = "TEXT")]
        note: Option<Summary>,
    },
    /// Put a failed task back in the queue, or all of a goal's
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Retry {
        /// The task's id, its key, or GOAL/KEY
        #[arg(group = "which")]
        task: Option<String>,
        /// Retry every failed task of this goal
        #[arg(long, group = "which")]
        goal: Option<String>,
        /// A word to whoever works on it next
        #[arg(long, value_name = "TEXT")]
        note: Option<Summary>,
    },
    /// Mark a task as succeeded: a person did the work or waived it
    Resolve {
        #[command(flatten)]
        target: Target,
        /// What was done, for the tasks that need it
        #[arg(long, value_name = "TEXT")]
        note: Summary,
    },
    /// Take a task from its holder, so that another can claim it
    #[command(alias = "revoke-lease")]
    Revoke {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        why: Why,
    },
    /// Cancel a task; those that need it stay pending
    Cancel {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        why: Why,
    },
}

#[derive(Debug, clap::Args)]
struct Target {
    /// The task's id, its key, or GOAL/KEY
    task: String,
}

impl Target {
    async fn find(&self, client: &Client) -> anyhow::Result<Task> {
        lookup::task(client, &self.task).await
    }
}

impl Run for Tasks {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let connection = connection.connect()?;
        let client = &connection.client;
        match self.verb {
            Verb::Add(add) => report(&add.send(client).await?, out)?,
            Verb::List { goal, status } => list(client, goal, status, out).await?,
            Verb::Show(target) => show::show(client, target.find(client).await?.id, out).await?,
            Verb::Revise(revise) => report(&revise.send(client).await?, out)?,
            Verb::Resume { target, note } => {
                let task_id = target.find(client).await?.id;
                let resume = ResumeTask { task_id, note, expected_task_revision: None };
                report(&client.call(resume).await?, out)?;
            }
            Verb::Retry { task: Some(task), note, .. } => {
                report(&retry(client, lookup::task(client, &task).await?.id, note).await?, out)?;
            }
            Verb::Retry { goal, note, .. } => {
                retry_failed(client, &goal.unwrap_or_default(), note, out).await?;
            }
            Verb::Resolve { target, note } => {
                report(&resolve(&connection, target.find(client).await?, note).await?, out)?;
            }
            Verb::Revoke { target, why } => {
                let task = target.find(client).await?;
                let (task_id, reason) = (task.id.clone(), why.reason("revoked")?);
                let lease = client.call(RevokeLease { task_id, reason }).await?;
                let done = format!("{}: its lease is revoked", words::task(&task));
                out.print(&lease, |screen| screen.line(done))?;
            }
            Verb::Cancel { target, why } => {
                let (task_id, reason) = (target.find(client).await?.id, why.reason("cancelled")?);
                let cancel = CancelTask { task_id, reason, expected_task_revision: None };
                let cancelled = client.call(cancel).await?;
                out.print(&cancelled, |screen| screen.line(headline(&cancelled.task)))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Retries the tasks of a goal that have failed so far.
pub(super) async fn retry_failed(
    client: &Client,
    goal: &str,
    note: Option<Summary>,
    out: Output,
) -> anyhow::Result<()> {
    let goal = lookup::goal(client, goal).await?;
    let failed = client.all(tasks_of(&goal.id, Some(TaskStatus::Failed))).await?;
    if failed.is_empty() && !out.is_json {
        output::note(format!("No task of {} has failed.", words::goal(&goal)));
    }
    let tasks = together(failed.into_iter().map(|it| retry(client, it.id, note.clone()))).await?;
    out.print(&tasks, |screen| tasks.iter().for_each(|task| screen.line(headline(task))))
}

async fn retry(client: &Client, task: TaskId, note: Option<Summary>) -> Result<Task, ClientError> {
    client.call(RetryTask { task_id: task, note, expected_task_revision: None }).await
}

async fn resolve(connection: &Connection, task: Task, note: Summary) -> anyhow::Result<Task> {
    connection.confirm(&format!("mark {} as succeeded", task.id), |screen| {
        screen.fields([
            ("Task", words::task(&task)),
            ("Title", task.title.to_string()),
            ("Status", task.status.to_string()),
            ("Note", note.to_string()),
        ]);
    })?;
    Ok(connection.client.call(ResolveTask { task_id: task.id, note }).await?)
}

async fn list(
    client: &Client,
    goal: Option<String>,
    status: Option<TaskStatus>,
    out: Output,
) -> anyhow::Result<()> {
    let active = ListGoals { status: Some(GoalStatus::Active), ..ListGoals::default() };
    let (goals, noun) = match goal {
        Some(goal) => (vec![lookup::goal(client, &goal).await?], "such tasks"),
        None => (client.all(active).await?, "such tasks in an active goal"),
    };
    let tasks = together(goals.iter().map(|goal| client.all(tasks_of(&goal.id, status)))).await?;
    let tasks: Vec<Task> = tasks.into_iter().flatten().collect();
    out.list(&tasks, noun, ["ID", "GOAL", "KEY", "STATUS", "TITLE"], |it| {
        let key = words::optional(it.key.as_ref());
        [
            it.id.to_string(),
            it.goal_id.to_string(),
            key,
            it.status.to_string(),
            it.title.to_string(),
        ]
    })
}

fn report(task: &Task, out: Output) -> anyhow::Result<()> {
    out.print(task, |screen| screen.line(headline(task)))
}

fn headline(task: &Task) -> String {
    format!("{}: {}", words::task(task), task.status)
}
