//! The work loop, the same whichever SDK carries it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mindrail_protocol::Operation::{self, *};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    caller::{Caller, Unanswered, fence, fresh_id, result_of, with},
    deployment::Login,
    plan::{AWKWARD_TEXT, Plan},
};

const WAIT_SECONDS: u64 = 2;

/// A command whose success a worker was told of.
pub(super) struct Acknowledged {
    pub(super) operation: Operation,
    pub(super) body: Value,
    pub(super) result: Value,
}

/// What the workers on one goal share.
pub(super) struct Job<'a> {
    pub(super) plan: &'a Plan,
    pub(super) goal_id: Value,
    /// Grants what the policy leaves to a human, over HTTP.
    pub(super) human: Option<&'a Login>,
    /// How long a call is sent again while it gets no answer.
    pub(super) patience: Duration,
    pub(super) completed: watch::Sender<usize>,
}

pub(super) struct Worker {
    pub(super) login: Login,
    caller: Caller,
    pub(super) history: Vec<Acknowledged>,
    pub(super) unanswered_calls: usize,
}

impl Worker {
    pub(super) fn new(login: Login, caller: Caller) -> Self {
        Self { login, caller, history: Vec::new(), unanswered_calls: 0 }
    }

    /// Works until the goal has no open task.
    pub(super) async fn work(&mut self, job: &Job<'_>) -> Result<()> {
        if self.caller.is_bridged() {
            return self.take_tasks(job, &Value::Null).await;
        }
        let session = self.command(job, StartSession, json!({})).await?;
        self.take_tasks(job, &session["id"]).await?;
        self.command(job, EndSession, json!({"sessionId": session["id"]})).await.map(drop)
    }

    async fn take_tasks(&mut self, job: &Job<'_>, session_id: &Value) -> Result<()> {
        let claim =
            json!({"sessionId": session_id, "goalId": job.goal_id, "waitSeconds": WAIT_SECONDS});
        loop {
            let briefing = self.command(job, ClaimNextTask, claim.clone()).await?;
            match briefing.get("remaining") {
                None => self.do_task(job, &briefing).await?,
                Some(left) if left["ready"] == 0 && left["running"] == 0 => return Ok(()),
                Some(_) => {}
            }
        }
    }

    async fn do_task(&mut self, job: &Job<'_>, briefing: &Value) -> Result<()> {
        let key = briefing["task"]["key"].as_str().context("the task lost its key")?;
        let objective = &briefing["task"]["objective"];
        ensure!(objective == AWKWARD_TEXT, "the objective of {key} became {objective}");
        let results = briefing["dependencies"].as_array().map_or(&[][..], Vec::as_slice);
        for needed in job.plan.tasks.get(key).context("the task is not in the plan")? {
            let has_result = results.iter().any(|it| it["summary"] == result_summary(needed));
            ensure!(has_result, "{key} was handed out without the result of {needed}");
        }

        let fence = fence(&briefing["lease"]);
        let progress = json!({"summary": AWKWARD_TEXT, "progressPercent": 50});
        self.command(job, RecordCheckpoint, with(&fence, progress)).await?;
        if job.plan.guarded == Some(key) {
            self.get_permission(job, &fence).await?;
        }
        let result = json!({"summary": result_summary(key), "evidence": [{"uri": key}]});
        self.command(job, CompleteTask, with(&fence, result)).await?;
        job.completed.send_modify(|count| *count += 1);
        Ok(())
    }

    async fn get_permission(&mut self, job: &Job<'_>, fence: &Value) -> Result<()> {
        let asked = self.command(job, RequestPermission, with(fence, new_request())).await?;
        let check = with(fence, json!({"requestId": asked["request"]["id"]}));
        let early = self.send(job, AwaitPermission, &check).await?;
        ensure!(
            early["error"]["code"] == "HUMAN_DECISION_REQUIRED",
            "before any human decided, AwaitPermission answered {early}"
        );

        let mut human = Caller::http(job.human.context("nobody can grant the permission")?)?;
        let wait = with(&check, json!({"waitSeconds": 50}));
        let (woken, grant) = tokio::try_join!(
            self.send(job, AwaitPermission, &wait),
            human.call(RecordPermissionDecision, decision(&asked, "ALLOW")),
        )?;
        let allowed = result_of(AwaitPermission, woken)?;
        ensure!(allowed["decision"] == grant, "the wait ended with {allowed}, not with {grant}");
        Ok(())
    }

    /// Sends a command that must succeed, under a `commandId` that its retries share.
    async fn command(&mut self, job: &Job<'_>, operation: Operation, body: Value) -> Result<Value> {
        let mut body = with(&body, json!({"commandId": fresh_id()}));
        let result = result_of(operation, self.send(job, operation, &body).await?)?;
        // The history holds what reached the server, with the session that a bridge filled in.
        if let Some(session_id) = result.pointer("/lease/sessionId") {
            body["sessionId"] = session_id.clone();
        }
        // An empty claim changes nothing and leaves no receipt.
        if result.get("remaining").is_none() {
            self.history.push(Acknowledged { operation, body, result: result.clone() });
        }
        Ok(result)
    }

    async fn send(&mut self, job: &Job<'_>, operation: Operation, body: &Value) -> Result<Value> {
        let deadline = Instant::now() + job.patience;
        loop {
            match self.caller.send(operation, body).await {
                Err(error) if error.is::<Unanswered>() && Instant::now() < deadline => {
                    self.unanswered_calls += 1;
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                answer => return answer,
            }
        }
    }
}

fn result_summary(key: &str) -> String {
    format!("{key} is done.")
}

pub(super) fn new_request() -> Value {
    json!({"permission": "conformance.check", "justification": "Nothing will be done with it."})
}

/// A human's answer to the result of a `RequestPermission`.
pub(super) fn decision(asked: &Value, outcome: &str) -> Value {
    json!({
        "requestId": asked["request"]["id"],
        "outcome": outcome,
        "expectedPreviousDecisionId": asked["decision"]["id"],
        "reasonCode": "conformance",
    })
}
