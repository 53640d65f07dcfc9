//! `mindrail goal`.

use std::process::ExitCode;

use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

use super::{
    arguments::{Why, criteria},
    task::retry_failed,
};
use crate::{
    connection::ConnectionOptions,
    invocation::Run,
    lookup,
    output::{self, Output, words},
};

/// The arguments of `mindrail goal`.
#[derive(Debug, clap::Args)]
pub struct Goals {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Create a goal without a plan file
    #[command(alias = "create")]
    Add {
        /// A short name
        title: Title,
        /// Your own unique name for it
        #[arg(long)]
        key: Option<Id>,
        /// What it is for; by default the title
        #[arg(long, value_name = "TEXT")]
        objective: Option<Objective>,
        /// What must be true when it is done; repeat for more
        #[arg(long = "criterion", value_name = "TEXT")]
        criteria: Vec<Text<1000>>,
    },
    /// List the goals
    List {
        /// Only those that are active, succeeded, failed or cancelled
        #[arg(long)]
        status: Option<GoalStatus>,
    },
    /// Show a goal and how its tasks stand
    Show {
        /// Its id or key
        goal: String,
    },
    /// Retry all of a goal's failed tasks
    Retry {
        /// Its id or key
        goal: String,
        /// A word to whoever works on them next
        #[arg(long, value_name = "TEXT")]
        note: Option<Summary>,
    },
    /// End a goal that will not succeed by itself
    Close {
        /// Its id or key
        goal: String,
        /// succeeded, when no task is open; or failed, which cancels the open ones
        #[arg(long, visible_alias = "as")]
        outcome: GoalOutcome,
        #[command(flatten)]
        why: Why,
    },
    /// Cancel a goal with all of its open tasks
    Cancel {
        /// Its id or key
        goal: String,
        #[command(flatten)]
        why: Why,
    },
}

impl Run for Goals {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        match self.verb {
            Verb::Add { title, key, objective, criteria: given } => {
                let (objective, success_criteria) =
                    mindrail_plan::or_title(&title, objective, criteria(given)?);
                let wanted = CreateGoal { title, objective, success_criteria, key };
                let goal = client.call(wanted.clone()).await?;
                if (&goal.title, &goal.objective) != (&wanted.title, &wanted.objective) {
                    output::note("A goal has that key already, and was left as it is.");
                }
                out.print(&goal, |screen| screen.line(headline(&goal)))?;
            }
            Verb::List { status } => {
                let goals = client.all(ListGoals { status, ..ListGoals::default() }).await?;
                out.list(&goals, "goals", ["ID", "KEY", "STATUS", "TITLE"], |it| {
                    let key = words::optional(it.key.as_ref());
                    [it.id.to_string(), key, it.status.to_string(), it.title.to_string()]
                })?;
            }
            Verb::Show { goal } => show(client, &lookup::goal(client, &goal).await?, out).await?,
            Verb::Retry { goal, note } => retry_failed(client, &goal, note, out).await?,
            Verb::Close { goal, outcome, why } => {
                let (goal_id, reason) =
                    (lookup::goal(client, &goal).await?.id, why.reason("closed")?);
                show_end(&client.call(CloseGoal { goal_id, outcome, reason }).await?, out)?;
            }
            Verb::Cancel { goal, why } => {
                let goal_id = lookup::goal(client, &goal).await?.id;
                let reason = why.reason("cancelled")?;
                let cancel = CancelGoal { goal_id, reason, expected_goal_revision: None };
                show_end(&client.call(cancel).await?, out)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// How a goal's work stands.
pub(super) async fn summary(client: &Client, goal: &Goal) -> Result<WorkspaceSummary, ClientError> {
    client.call(GetWorkspaceSummary { goal_id: Some(goal.id.clone()) }).await
}

async fn show(client: &Client, goal: &Goal, out: Output) -> anyhow::Result<()> {
    let tasks = summary(client, goal).await?.tasks;
    out.print(&serde_json::json!({ "goal": goal, "tasks": tasks }), |screen| {
        screen.fields([
            ("Goal", goal.id.to_string()),
            ("Key", words::optional(goal.key.as_ref())),
            ("Title", goal.title.to_string()),
            ("Status", goal.status.to_string()),
            ("Reason", words::optional(goal.status_reason.as_ref().map(words::reason))),
            ("Tasks", words::tally(tasks, TaskStatus::ALL)),
            ("Objective", goal.objective.to_string()),
            ("Criteria", words::bullets(goal.success_criteria.iter())),
        ]);
    })
}

fn show_end(ended: &EndedGoal, out: Output) -> anyhow::Result<()> {
    let tasks = words::count(ended.cancelled_task_count, "open task");
    out.print(ended, |screen| screen.line(format!("{}; {tasks} cancelled", headline(&ended.goal))))
}

fn headline(goal: &Goal) -> String {
    let key = words::optional(goal.key.as_ref().map(|key| format!(" ({key})")));
    format!("{}{key}: {}", goal.id, goal.status)
}
