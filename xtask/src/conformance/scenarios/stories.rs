//! The scenarios. Between them they call every operation that has a tool.

use anyhow::{Result, ensure};
use mindrail_protocol::{ErrorCode::*, Operation::*};
use serde_json::{Value, json};

use super::{
    Stage,
    Who::{Agent, Human},
};
use crate::conformance::{
    caller::{fence, fresh_id, with},
    plan::{new_goal, new_task},
    worker::{decision, new_request},
};

fn reason() -> Value {
    json!({"reason": {"code": "conformance", "summary": "It is only a check."}})
}

fn summary() -> Value {
    json!({"summary": "It is only a check."})
}

#[track_caller]
fn has_status(record: &Value, status: &str) -> Result<()> {
    ensure!(record["status"] == status, "the status is not {status} in {record}");
    Ok(())
}

/// A new goal with one task, and a session. Each is the field that names it in a request.
struct Scene {
    goal: Value,
    task: Value,
    session: Value,
}

impl Scene {
    async fn new(stage: &mut Stage<'_>) -> Result<Self> {
        let goal = json!({"goalId": stage.ok(Agent, CreateGoal, &new_goal()).await?["id"]});
        let task = stage.ok(Agent, CreateTask, &with(&goal, new_task("first"))).await?;
        let session = stage.ok(Agent, StartSession, &json!({})).await?;
        Ok(Self {
            goal,
            task: json!({"taskId": task["id"]}),
            session: json!({"sessionId": session["id"]}),
        })
    }

    fn claim(&self) -> Value {
        with(&self.session, self.task.clone())
    }

    /// Claims the task, and returns the fence.
    async fn hold(&self, stage: &mut Stage<'_>) -> Result<Value> {
        Ok(fence(&stage.ok(Agent, ClaimTask, &self.claim()).await?["lease"]))
    }
}

pub(super) async fn refusals(stage: &mut Stage<'_>) -> Result<()> {
    let principal = stage.ok(Agent, GetPrincipal, &json!({})).await?;
    stage.ok(Agent, GetPrincipal, &json!({"actor": principal["actor"]})).await?;
    for (body, code) in [
        (json!({"workspace": "default"}), InvalidInput),
        (json!({"protocolVersion": "0.2"}), InvalidInput),
        (json!({"query": "GetTask"}), InvalidInput),
        (json!({"actor": {"type": "agent"}}), InvalidInput),
        (json!({"actor": {"type": "human", "id": "admin"}}), ActorNotAuthorized),
        (json!({"workspaceId": "conformance-elsewhere"}), ActorNotAuthorized),
    ] {
        stage.refused(Agent, GetPrincipal, &body, code).await?;
    }
    Ok(())
}

pub(super) async fn task_life(stage: &mut Stage<'_>) -> Result<()> {
    let scene = Scene::new(stage).await?;
    let Scene { goal, task, session } = &scene;
    stage.refused(Agent, GetTask, &json!({"taskId": "conformance-none"}), NotFound).await?;
    let untitled = with(&with(goal, new_task("untitled")), json!({"title": ""}));
    stage.refused(Agent, CreateTask, &untitled, InvalidInput).await?;
    let circular = with(&new_task("loop"), json!({"dependencyKeys": ["loop"]}));
    let circular = with(goal, json!({"tasks": [circular]}));
    stage.refused(Agent, CreateTasks, &circular, InvalidInput).await?;

    stage.ok(Agent, ListClaimableTasks, session).await?;
    let stale = with(&scene.claim(), json!({"expectedTaskRevision": 99}));
    stage.refused(Agent, ClaimTask, &stale, RevisionMismatch).await?;
    let first = scene.hold(stage).await?;
    let rival = json!({"sessionId": stage.ok(Agent, StartSession, &json!({})).await?["id"]});
    stage.refused(Agent, ClaimTask, &with(task, rival.clone()), Conflict).await?;
    stage.ok(Agent, EndSession, &rival).await?;
    stage.refused(Agent, ClaimTask, &with(task, rival), SessionNotActive).await?;

    let receipt = with(session, json!({"commandId": fresh_id()}));
    stage.ok(Agent, HeartbeatSession, &receipt).await?;
    stage.refused(Agent, EndSession, &receipt, IdempotencyConflict).await?;
    stage.ok(Agent, RenewLease, &first).await?;
    let forged = with(&first, json!({"fencingToken": 99}));
    stage.refused(Agent, RenewLease, &forged, StaleFencingToken).await?;
    stage.ok(Agent, RecordCheckpoint, &with(&first, summary())).await?;
    has_status(&stage.ok(Agent, ReleaseLease, &first).await?, "released")?;
    let second = scene.hold(stage).await?;
    stage.refused(Agent, CompleteTask, &with(&first, summary()), LeaseNotActive).await?;

    let more = with(goal, json!({"tasks": [new_task("needed")]}));
    let needed = stage.ok(Agent, CreateTasks, &more).await?["tasks"][0]["id"].take();
    let deferral = with(&with(&second, summary()), json!({"dependencyTaskIds": [needed]}));
    has_status(&stage.ok(Agent, DeferTask, &deferral).await?["task"], "pending")?;
    stage.refused(Agent, ClaimTask, &scene.claim(), DependencyUnsatisfied).await?;
    stage.ok(Agent, GetTaskExecutionView, task).await?;
    for expected in [&needed, &task["taskId"]] {
        let briefing = stage.ok(Agent, ClaimNextTask, &with(session, goal.clone())).await?;
        ensure!(briefing["task"]["id"] == *expected, "{expected} is not next in {briefing}");
        stage.ok(Agent, CompleteTask, &with(&fence(&briefing["lease"]), summary())).await?;
    }

    has_status(&stage.ok(Agent, GetGoal, goal).await?, "succeeded")?;
    has_status(&stage.ok(Agent, GetTask, task).await?, "succeeded")?;
    stage.ok(Agent, GetLease, &json!({"leaseId": first["leaseId"]})).await?;
    stage.ok(Agent, GetWorkspaceSummary, goal).await?;
    stage.ok(Agent, ListGoalTasks, &with(goal, json!({"limit": 1}))).await?;
    stage.ok(Agent, ListTaskCheckpoints, task).await?;
    stage.ok(Agent, ListAuditEvents, task).await?;
    stage.ok(Agent, EndSession, session).await?;
    has_status(&stage.ok(Agent, GetSession, session).await?, "ended")
}

pub(super) async fn control(stage: &mut Stage<'_>) -> Result<()> {
    stage.ok(Human, GetWorkspace, &json!({})).await?;
    let scene = Scene::new(stage).await?;
    let Scene { goal, task, session } = &scene;
    stage.refused(Agent, CancelTask, &with(task, reason()), ActorNotAuthorized).await?;
    stage.refused(Human, ClaimTask, &scene.claim(), ActorNotAuthorized).await?;
    stage.refused(Human, RetryTask, task, InvalidStateTransition).await?;

    let needing = |names: Value| with(task, json!({"requiredCapabilities": names}));
    stage.ok(Human, ReviseTask, &needing(json!(["conformance.unheard-of"]))).await?;
    stage.refused(Agent, ClaimTask, &scene.claim(), CapabilityMismatch).await?;
    stage.ok(Human, ReviseTask, &needing(json!([]))).await?;

    for (stop, status, mend) in
        [(BlockTask, "blocked", ResumeTask), (FailTask, "failed", RetryTask)]
    {
        let fence = scene.hold(stage).await?;
        has_status(&stage.ok(Agent, stop, &with(&fence, reason())).await?["task"], status)?;
        has_status(&stage.ok(Human, mend, task).await?, "ready")?;
    }
    scene.hold(stage).await?;
    stage.ok(Human, ListActiveLeases, &json!({})).await?;
    has_status(&stage.ok(Human, RevokeLease, &with(task, reason())).await?, "revoked")?;

    let unwanted = stage.ok(Human, CreateTask, &with(goal, new_task("unwanted"))).await?;
    stage.ok(Human, CancelTask, &with(&reason(), json!({"taskId": unwanted["id"]}))).await?;
    let waiver = with(task, json!({"note": "It is only a check."}));
    has_status(&stage.ok(Human, ResolveTask, &waiver).await?, "succeeded")?;
    let closing = with(&with(goal, reason()), json!({"outcome": "succeeded"}));
    has_status(&stage.ok(Human, CloseGoal, &closing).await?["goal"], "succeeded")?;
    stage.ok(Human, ListGoals, &json!({"status": "succeeded"})).await?;
    stage.ok(Human, EndSession, session).await.map(drop)
}

pub(super) async fn permissions(stage: &mut Stage<'_>) -> Result<()> {
    stage.ok(Human, ListPendingHumanPermissions, &json!({})).await?;
    let scene = Scene::new(stage).await?;
    let fence = scene.hold(stage).await?;
    for outcome in ["ALLOW", "DENY"] {
        let request = with(&new_request(), json!({"resource": {"type": "check", "id": outcome}}));
        let asked = stage.ok(Agent, RequestPermission, &with(&fence, request)).await?;
        let request = json!({"requestId": asked["request"]["id"]});
        let check = with(&fence, request.clone());
        stage.refused(Agent, AwaitPermission, &check, HumanDecisionRequired).await?;
        stage.ok(Human, ListPendingHumanPermissions, &json!({})).await?;
        stage.ok(Human, GetPermissionRequest, &request).await?;

        let decision = decision(&asked, outcome);
        stage.refused(Agent, RecordPermissionDecision, &decision, ActorNotAuthorized).await?;
        stage.ok(Human, RecordPermissionDecision, &decision).await?;
        stage.refused(Human, RecordPermissionDecision, &decision, Conflict).await?;
        match outcome {
            "ALLOW" => stage.ok(Agent, AwaitPermission, &check).await?,
            _ => stage.refused(Agent, AwaitPermission, &check, PermissionDenied).await?,
        };
        stage.ok(Human, ListPermissionDecisions, &request).await?;
    }
    let ended = stage.ok(Human, CancelGoal, &with(&scene.goal, reason())).await?;
    has_status(&ended["leases"][0], "revoked")?;
    stage.ok(Agent, EndSession, &scene.session).await.map(drop)
}

pub(super) async fn agents(stage: &mut Stage<'_>) -> Result<()> {
    let other = stage.ok(Human, RegisterAgent, &json!({"displayName": "Conformance"})).await?;
    let other = json!({"agentId": other["id"]});
    stage.ok(Human, ReviseAgent, &with(&other, json!({"capabilities": ["conformance"]}))).await?;
    stage.refused(Agent, StartSession, &other, ActorNotAuthorized).await?;
    let theirs = json!({"sessionId": stage.ok(Human, StartSession, &other).await?["id"]});
    stage.refused(Agent, EndSession, &theirs, ActorNotAuthorized).await?;
    stage.ok(Human, DisableAgent, &other).await?;
    has_status(&stage.ok(Agent, GetAgent, &other).await?, "disabled")?;
    has_status(&stage.ok(Agent, GetSession, &theirs).await?, "ended")?;
    stage.ok(Agent, ListAgents, &json!({})).await.map(drop)
}
