//! `mindrail inbox`, `approve` and `deny`.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;
use serde::Serialize;

use crate::{
    connection::{Connection, ConnectionOptions},
    invocation::Run,
    lookup,
    output::{self, Output, Screen, words},
    requests::together,
};

/// The arguments of `mindrail inbox`.
#[derive(Debug, clap::Args)]
pub struct Inbox {}

/// The arguments of `mindrail approve`.
#[derive(Debug, clap::Args)]
pub struct Approve {
    #[command(flatten)]
    answer: Answer,
}

/// The arguments of `mindrail deny`.
#[derive(Debug, clap::Args)]
pub struct Deny {
    #[command(flatten)]
    answer: Answer,
}

#[derive(Debug, clap::Args)]
struct Answer {
    /// The request's id, such as request-7
    request: RequestId,
    /// Why, in words for the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<Text<2000>>,
}

/// A request with all that a person needs to decide it.
#[derive(Serialize)]
struct Question {
    #[serde(flatten)]
    pending: PendingRequest,
    task: Task,
    agent: Agent,
}

impl Run for Inbox {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let client = &connection.connect()?.client;
        let pending = client.all(ListPendingHumanPermissions::default()).await?;
        let questions = together(pending.into_iter().map(|it| Question::of(client, it))).await?;
        out.print(&questions, |screen| questions.iter().for_each(|it| it.draw(screen)))?;
        if !out.is_json {
            output::note(match questions.len() {
                0 => "No request waits for you.",
                _ => "Answer with `mindrail approve REQUEST` or `mindrail deny REQUEST`.",
            });
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Run for Approve {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        self.answer.send(&connection.connect()?, Verdict::Allow, out).await
    }
}

impl Run for Deny {
    async fn run(self, connection: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        self.answer.send(&connection.connect()?, Verdict::Deny, out).await
    }
}

impl Answer {
    async fn send(
        self,
        connection: &Connection,
        outcome: Verdict,
        out: Output,
    ) -> anyhow::Result<ExitCode> {
        let (client, id) = (&connection.client, self.request);
        let pending = undecided(client, &id).await?;
        let lease_id = pending.request.lease_id.clone();
        let expected_previous_decision_id = pending.latest_decision.id.clone();
        let done = match outcome {
            Verdict::Allow => {
                let question = Question::of(client, pending).await?;
                connection.confirm(&format!("approve {id}"), |screen| question.draw(screen))?;
                "approved"
            }
            Verdict::Deny => "denied",
        };
        let answer = RecordPermissionDecision {
            request_id: id.clone(),
            outcome,
            expected_previous_decision_id,
            reason_code: format!("human.{done}").parse()?,
            reason: self.reason,
        };
        let lease = client.call(GetLease { lease_id }).await?;
        let decision = client.call(answer).await?;
        if outcome == Verdict::Allow && lease.status != LeaseStatus::Active {
            output::note(format!(
                "The lease that asked is {}, so this grants nothing.",
                lease.status
            ));
        }
        out.print(&decision, |screen| screen.line(format!("{id}: {done}")))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn undecided(client: &Client, id: &RequestId) -> anyhow::Result<PendingRequest> {
    let request = client.call(GetPermissionRequest { request_id: id.clone() }).await?;
    let decisions =
        ListPermissionDecisions { request_id: id.clone(), limit: PageLimit::MAX, cursor: None };
    let latest = client.all(decisions).await?.pop().context("the request has no decision")?;
    let (outcome, decider) = (latest.outcome, &latest.decided_by);
    ensure!(outcome == Outcome::HumanRequired, "{id} is already decided: {outcome}, by {decider}");
    Ok(PendingRequest { request, latest_decision: latest })
}

impl Question {
    async fn of(client: &Client, pending: PendingRequest) -> Result<Self, ClientError> {
        let (task, agent) = tokio::try_join!(
            client.call(GetTask { task_id: pending.request.task_id.clone() }),
            lookup::agent_of(client, &pending.request.session_id),
        )?;
        Ok(Self { pending, task, agent })
    }

    fn draw(&self, screen: &mut Screen) {
        let Self { pending: PendingRequest { request, .. }, task, agent } = self;
        // A line break in a resource is part of its name, so it is shown as one.
        let resource = words::optional(request.resource.as_ref().map(words::resource));
        screen.heading(format!("{}: {}", request.id, request.permission));
        screen.fields([
            ("Resource", output::safe(&resource).into()),
            ("Why", request.justification.to_string()),
            ("Task", format!("{}: {}", words::task(task), task.title)),
            ("Asked by", format!("{} ({})", agent.display_name, agent.id)),
            ("Asked", words::ago(request.created_at)),
        ]);
    }
}
