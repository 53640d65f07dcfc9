//! What must hold after every step.

use std::collections::{BTreeMap, BTreeSet};

use mindrail_protocol::{
    AgentStatus, AuditEvent, GoalStatus, LeaseStatus, SessionStatus, TaskCounts, TaskStatus, Time,
};

use super::{
    ledger::{Command, Ledger},
    picture::Picture,
    trail::{Trail, is_fence_of},
};
use crate::support::*;

/// Commands that may succeed and change nothing, or change only a session's heartbeat.
const MAY_LEAVE_NO_EVENT: [Operation; 13] = [
    AwaitPermission,
    ClaimNextTask,
    ClaimTask,
    CreateGoal,
    CreateTask,
    CreateTasks,
    CreateWorkspace,
    HeartbeatSession,
    RequestPermission,
    ReviseAgent,
    ReviseTask,
    RevokeToken,
    SetPolicy,
];

/// A sending whose answer, or the loss of it, came in this step.
pub(super) type Ended = (usize, Option<Answer>);

#[derive(Default)]
pub(super) struct Checker {
    pub(super) picture: Picture,
    pub(super) trail: Trail,
    /// By session, how many heartbeats have counted at least, and at most.
    heartbeats: BTreeMap<String, (u64, u64)>,
}

impl Checker {
    /// Checks a step that ran at `now`.
    pub(super) fn check(&mut self, w: &World, ledger: &Ledger, ended: &[Ended], now: Time) {
        let mut touched = BTreeSet::new();
        for (sending, answer) in ended {
            let command = &ledger.sent[*sending];
            let is_done = answer.as_ref().is_some_and(|it| it.code() == "OK" && !it.is_replay());
            if is_done && FENCED.contains(&command.operation) {
                self.check_fence(command, now);
            }
            if command.operation == HeartbeatSession {
                let session = text(&command.input["sessionId"]);
                let (least, most) = self.heartbeats.entry(session.to_owned()).or_default();
                *least += u64::from(is_done);
                *most += u64::from(
                    is_done || answer.as_ref().is_none_or(|it| it.code() == "UNAVAILABLE"),
                );
                touched.insert(session.to_owned());
            }
        }

        let events: Vec<AuditEvent> =
            serde_json::from_value(w.events_after(self.trail.sequence).into()).unwrap();
        touched.extend(events.iter().map(|event| event.subject.id.to_string()));
        touched.retain(|id| getter(id).is_some_and(|(query, _)| query != GetPermissionRequest));
        let records: Vec<Value> = touched.iter().map(|id| w.get(&json!(id))).collect();
        let active = w.admin.all(ListActiveLeases, j!());
        let listed = active.len();
        records.iter().cloned().chain(active).for_each(|record| self.picture.put(record));
        events.iter().for_each(|event| self.trail.follow(event, ledger, &self.picture));

        records.iter().for_each(|record| self.check_record(record));
        for (sending, answer) in ended {
            answer
                .iter()
                .for_each(|answer| self.check_answer(*sending, &ledger.sent[*sending], answer));
        }
        self.check_leases(now, listed);
        self.check_tasks();
        self.check_summary(w);
    }

    /// Checks that no record has changed without an event.
    pub(super) fn check_everything(&self, w: &World) {
        assert!(self.picture.read_again(w) == self.picture, "the audit trail matches the state");
    }

    /// By the picture from before the step, since no fence is known any sooner.
    fn check_fence(&self, command: &Command, now: Time) {
        let id = text(&command.input["leaseId"]);
        let lease = &self.picture.leases[id];
        let holds = lease.status == LeaseStatus::Active && now < lease.expires_at;
        assert!(
            holds && is_fence_of(command, id, &self.picture),
            "no stale fence is accepted: {command:?}"
        );
    }

    fn check_record(&self, record: &Value) {
        let id = text(&record["id"]);
        let traced = &self.trail.records[id];
        let agrees = traced.status.as_ref().is_none_or(|status| record["status"] == *status);
        assert!(agrees, "the audit trail matches the state: {record} against {traced:?}");
        let (least, most) = self.heartbeats.get(id).copied().unwrap_or_default();
        let expected = traced.revision + least..=traced.revision + most;
        let revision = record["revision"].as_u64().unwrap();
        assert!(
            expected.contains(&revision),
            "revisions rise by one: {record} against {expected:?}"
        );
    }

    fn check_answer(&self, sending: usize, command: &Command, answer: &Answer) {
        let had_effect = self.trail.effective.contains(&sending);
        if answer.code() != "OK" || answer.is_replay() {
            let may_have = answer.code() == "UNAVAILABLE";
            return assert!(
                !had_effect || may_have,
                "a refusal or a replay does nothing: {command:?}"
            );
        }
        let result = answer.outcome();
        let named = [&result["id"], &result["task"]["id"], &result["lease"]["id"]];
        let mut records =
            named.into_iter().filter_map(Value::as_str).filter(|id| getter(id).is_some());
        assert!(
            (had_effect || MAY_LEAVE_NO_EVENT.contains(&command.operation))
                && records.all(|id| self.trail.records.contains_key(id)),
            "nothing acknowledged is lost: {command:?}"
        );
        if command.operation == AwaitPermission || result["decision"]["outcome"] == "ALLOW" {
            let request = &self.trail.requests[text(&result["request"]["id"])];
            let is_granted = request.is_allowed && command.input["leaseId"] == request.lease;
            assert!(is_granted, "no ALLOW without the policy or a human: {command:?}");
        }
    }

    fn check_leases(&self, now: Time, listed: usize) {
        let Picture { sessions, tasks, .. } = &self.picture;
        let mut held = BTreeSet::new();
        for lease in self.picture.active_leases() {
            assert!(
                held.insert(&lease.task_id),
                "a task has at most one effective lease: {lease:?}"
            );
            let is_effective = now < lease.expires_at
                && sessions[lease.session_id.as_str()].status == SessionStatus::Active
                && self.picture.agent_of(lease.session_id.as_str()).status == AgentStatus::Active
                && tasks[lease.task_id.as_str()].status == TaskStatus::Running;
            assert!(is_effective, "an active lease is effective: {lease:?} at {now}");
        }
        assert_eq!(held.len(), listed, "the list of leases is whole");
    }

    fn check_tasks(&self) {
        let Picture { goals, tasks, .. } = &self.picture;
        let mut counts = BTreeMap::<&str, TaskCounts>::new();
        for task in tasks.values() {
            let mut needs = task.dependency_task_ids.iter().map(|id| &tasks[id.as_str()]);
            let is_met = needs.all(|need| need.status == TaskStatus::Succeeded);
            let agrees = match task.status {
                TaskStatus::Pending => !is_met,
                TaskStatus::Ready | TaskStatus::Running => is_met,
                _ => true,
            };
            assert!(agrees, "statuses agree with dependencies: {task:?}");
            *counts.entry(task.goal_id.as_str()).or_default().get_mut(task.status) += 1;
        }
        for (goal, counts) in counts.into_iter().map(|(id, counts)| (&goals[id], counts)) {
            let agrees = match goal.status {
                GoalStatus::Active => counts.succeeded < counts.total(),
                _ if goal.status_reason.is_none() => counts.succeeded == counts.total(),
                _ => counts.open() == 0,
            };
            assert!(agrees, "a goal agrees with its tasks: {goal:?} with {counts:?}");
        }
    }

    fn check_summary(&self, w: &World) {
        let Picture { tasks, leases, .. } = &self.picture;
        let mut counts = TaskCounts::default();
        tasks.values().for_each(|task| *counts.get_mut(task.status) += 1);
        let undecided = self.trail.requests.values().filter(|request| !request.is_decided);
        let pending =
            undecided.filter(|request| leases[&request.lease].status == LeaseStatus::Active);
        let expected = j!("tasks": counts, "effectiveLeases": self.picture.active_leases().count(),
            "pendingRequests": pending.count(), "lastSequence": self.trail.sequence);
        assert_eq!(w.summary(), expected, "the summary matches the state");
    }
}
