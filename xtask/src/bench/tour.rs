//! Every operation of the catalogue, called and timed in an order in which each succeeds.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use mindrail_application::Secret;
use mindrail_protocol::{Exposure, Operation, Operation::*, Role};
use serde_json::{Value, json};

use super::{
    bed::{Bed, fence, joined, task, timed},
    wire::{Door, Wire},
};

pub(super) struct Tour {
    admin: Wire,
    /// For the operations that have no tool.
    admin_over_http: Wire,
    agent: Wire,
    agent_id: Value,
    door: Door,
    pub(super) times: BTreeMap<Operation, Vec<Duration>>,
}

impl Tour {
    pub(super) async fn new(bed: &mut Bed, door: Door) -> Result<Self> {
        let token = bed.agent(&[]).await?;
        let mut agent = bed.worker(door, &token).await?.wire;
        Ok(Self {
            admin: bed.admin_through(door).await?,
            admin_over_http: bed.admin_through(Door::Http).await?,
            agent_id: agent.call(GetPrincipal, &json!({})).await?["actor"]["id"].take(),
            agent,
            door,
            times: BTreeMap::new(),
        })
    }

    async fn call(&mut self, operation: Operation, input: Value) -> Result<Value> {
        let has_door = self.door == Door::Http || operation.exposure() != Exposure::Hidden;
        let wire = match (has_door, Role::Agent.may_call(operation)) {
            (false, _) => &mut self.admin_over_http,
            (true, true) => &mut self.agent,
            (true, false) => &mut self.admin,
        };
        let (result, time) = timed(wire, operation, &input).await?;
        let times = self.times.entry(operation).or_default();
        times.extend(has_door.then_some(time));
        Ok(result)
    }

    async fn new_id(&mut self, operation: Operation, input: Value) -> Result<Value> {
        Ok(self.call(operation, input).await?["id"].take())
    }

    /// One round. `old_task` is one that was stored long ago, and is in no cache.
    pub(super) async fn run(&mut self, old_task: &str) -> Result<()> {
        let session = self.new_id(StartSession, json!({})).await?;
        let goal = json!({ "title": "Tour", "objective": "See it", "successCriteria": ["Seen"] });
        let (worked, dropped) =
            (self.new_id(CreateGoal, goal.clone()).await?, self.new_id(CreateGoal, goal).await?);
        self.work(&worked, &session).await?;
        self.read(&worked, &session, old_task).await?;
        self.administer().await?;

        let reason = json!({ "code": "tour", "summary": "It is over" });
        self.call(CloseGoal, json!({ "goalId": worked, "outcome": "failed", "reason": reason }))
            .await?;
        self.call(CancelGoal, json!({ "goalId": dropped, "reason": reason })).await?;
        self.call(HeartbeatSession, json!({ "sessionId": session })).await?;
        self.call(EndSession, json!({ "sessionId": session })).await?;
        let missed: Vec<_> =
            Operation::ALL.iter().filter(|it| !self.times.contains_key(it)).collect();
        ensure!(missed.is_empty(), "the tour leaves out {missed:?}");
        Ok(())
    }

    async fn work(&mut self, goal: &Value, session: &Value) -> Result<()> {
        let reason = json!({ "reason": { "code": "tour", "summary": "To time it" } });
        let summary = json!({ "summary": "So far" });
        let first = self.new_id(CreateTask, task(json!({ "goalId": goal }))).await?;
        let ten: Vec<Value> = (0..10).map(|n| task(json!({ "key": format!("t{n}") }))).collect();
        let more = self.call(CreateTasks, json!({ "goalId": goal, "tasks": ten })).await?;
        let other = |n: usize| json!({ "taskId": more["tasks"][n]["id"] });
        let (it, claim) =
            (json!({ "taskId": first }), json!({ "taskId": first, "sessionId": session }));
        self.call(ReviseTask, joined(it.clone(), json!({ "priority": 1 }))).await?;

        let held = fence(&self.call(ClaimTask, claim.clone()).await?);
        self.call(RenewLease, held.clone()).await?;
        self.call(RecordCheckpoint, joined(held.clone(), summary.clone())).await?;
        self.ask(&held).await?;
        self.call(GetLease, json!({ "leaseId": held["leaseId"] })).await?;
        self.call(ListTaskCheckpoints, it.clone()).await?;
        self.call(ReleaseLease, held).await?;
        self.call(ClaimTask, claim.clone()).await?;
        self.call(RevokeLease, joined(it.clone(), reason.clone())).await?;
        for (stop, go_on) in [(BlockTask, ResumeTask), (FailTask, RetryTask)] {
            let held = fence(&self.call(ClaimTask, claim.clone()).await?);
            self.call(stop, joined(held, reason.clone())).await?;
            self.call(go_on, it.clone()).await?;
        }
        let held = joined(fence(&self.call(ClaimTask, claim).await?), summary.clone());
        self.call(DeferTask, joined(held, json!({ "dependencyTaskIds": [other(0)["taskId"]] })))
            .await?;
        self.call(ResolveTask, joined(other(0), json!({ "note": "Waived" }))).await?;
        self.call(CancelTask, joined(other(1), reason)).await?;
        let next =
            self.call(ClaimNextTask, json!({ "sessionId": session, "goalId": goal })).await?;
        self.call(CompleteTask, joined(fence(&next), summary)).await.map(drop)
    }

    async fn ask(&mut self, held: &Value) -> Result<()> {
        let wish = json!({ "permission": "repository.push", "justification": "To publish" });
        let asked = self.call(RequestPermission, joined(held.clone(), wish)).await?;
        let request = json!({ "requestId": asked["request"]["id"] });
        self.call(ListPendingHumanPermissions, json!({})).await?;
        let grant = json!({
            "outcome": "ALLOW",
            "reasonCode": "fine",
            "expectedPreviousDecisionId": asked["decision"]["id"],
        });
        self.call(RecordPermissionDecision, joined(request.clone(), grant)).await?;
        self.call(AwaitPermission, joined(held.clone(), request.clone())).await?;
        self.call(GetPermissionRequest, request.clone()).await?;
        self.call(ListPermissionDecisions, request).await.map(drop)
    }

    async fn read(&mut self, goal: &Value, session: &Value, old_task: &str) -> Result<()> {
        for operation in [GetWorkspace, GetPrincipal, GetPolicy, ListGoals, ListAgents] {
            self.call(operation, json!({})).await?;
        }
        for operation in [ListActiveLeases, ListTokens, ListWorkspaces] {
            self.call(operation, json!({})).await?;
        }
        let last = self.call(GetWorkspaceSummary, json!({})).await?["lastSequence"].as_u64();
        self.call(ListAuditEvents, json!({ "afterSequence": last.unwrap_or(0) / 2 })).await?;
        self.call(GetGoal, json!({ "goalId": goal })).await?;
        self.call(GetAgent, json!({ "agentId": self.agent_id })).await?;
        self.call(GetSession, json!({ "sessionId": session })).await?;
        self.call(ListClaimableTasks, json!({ "sessionId": session })).await?;
        let old = self.call(GetTask, json!({ "taskId": old_task })).await?;
        self.call(GetTaskExecutionView, json!({ "taskId": old_task })).await?;
        self.call(ListGoalTasks, json!({ "goalId": old["goalId"] })).await.map(drop)
    }

    async fn administer(&mut self) -> Result<()> {
        let unique = uuid::Uuid::now_v7().to_string();
        let agent = self.new_id(RegisterAgent, json!({ "displayName": "Visitor" })).await?;
        self.call(ReviseAgent, json!({ "agentId": agent, "capabilities": ["tour"] })).await?;
        let (subject, sha256) =
            (json!({ "type": "agent", "id": agent }), Secret::generate()?.sha256());
        let token = json!({ "name": "Visitor", "subject": subject, "sha256": sha256 });
        let token = self.new_id(RegisterToken, token).await?;
        self.call(RevokeToken, json!({ "tokenId": token })).await?;
        self.call(DisableAgent, json!({ "agentId": agent })).await?;
        let rules = json!([{ "permission": unique, "outcome": "DENY" }]);
        self.call(SetPolicy, json!({ "defaultOutcome": "HUMAN_REQUIRED", "rules": rules })).await?;
        self.call(CreateWorkspace, json!({ "workspaceId": unique, "name": "Tour" })).await.map(drop)
    }
}
