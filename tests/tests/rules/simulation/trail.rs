//! What the audit trail alone says the workspace is, checked event by event.

use std::collections::{BTreeMap, BTreeSet};

use mindrail_protocol::{ActorType, AuditEvent, Time};

use super::{
    ledger::{Command, Ledger},
    picture::Picture,
};
use crate::support::*;

/// A record that changes, by its events.
#[derive(Debug, Default)]
pub(super) struct Traced {
    /// Unknown for a task until its first transition.
    pub(super) status: Option<String>,
    pub(super) revision: u64,
    revised_by: Option<usize>,
}

pub(super) struct Request {
    pub(super) lease: String,
    pub(super) is_allowed: bool,
    pub(super) is_decided: bool,
}

#[derive(Default)]
pub(super) struct Trail {
    pub(super) sequence: u64,
    time: Option<Time>,
    pub(super) records: BTreeMap<String, Traced>,
    pub(super) requests: BTreeMap<String, Request>,
    /// By token id, the command that registered it.
    pub(super) tokens: BTreeMap<String, Command>,
    /// The sendings that have had an effect.
    pub(super) effective: BTreeSet<usize>,
    applied: BTreeSet<String>,
    /// By task, its lease and its latest fencing token.
    holders: BTreeMap<String, String>,
    fencing_tokens: BTreeMap<String, u64>,
    policy: Value,
}

impl Trail {
    /// `picture` is newer than the event, and is asked only for what never changes.
    pub(super) fn follow(&mut self, event: &AuditEvent, ledger: &Ledger, picture: &Picture) {
        self.sequence += 1;
        assert_eq!(event.sequence, self.sequence, "the audit trail has no gaps");
        assert!(self.time.replace(event.created_at) <= self.time, "time never runs backwards");
        let cause = ledger.cause(event.correlation_id.as_str());
        if let Some((sending, command)) = cause
            && self.effective.insert(sending)
        {
            self.check_first_effect(event, command, picture);
        }
        let (id, command) = (event.subject.id.as_str(), cause.map(|(_, command)| command));
        match event.subject.kind.as_str() {
            "lease" => self.follow_lease(event, picture),
            "request" => return self.follow_request(event, command.unwrap()),
            "policy" => return self.policy = command.unwrap().input.clone(),
            "token" if event.event_type.as_str() == "token.registered" => {
                return drop(self.tokens.insert(id.to_owned(), command.unwrap().clone()));
            }
            "agent" | "goal" | "session" | "task" => {}
            _ => return,
        }
        // Taking over a running task leaves its revision alone.
        if event.event_type.as_str() == "task.claimed" && event.transition.is_none() {
            return;
        }
        let record = self.records.entry(id.to_owned()).or_default();
        let by = cause.map(|(sending, _)| sending);
        assert!(by.is_none() || record.revised_by != by, "revisions rise by one: {event:?}");
        (record.revision, record.revised_by) = (record.revision + 1, by);
        if let Some(transition) = &event.transition {
            let before = record.status.replace(transition.to.to_string());
            let follows = before.is_none_or(|status| status == transition.from.as_str());
            assert!(follows, "the audit trail matches the state: {event:?}");
        }
    }

    fn check_first_effect(&mut self, event: &AuditEvent, command: &Command, picture: &Picture) {
        assert_eq!(event.actor, command.actor, "actors come from the token");
        let is_first = command.id().is_none_or(|id| self.applied.insert(id.to_owned()));
        assert!(is_first, "nothing is applied twice: {command:?}");
        if FENCED.contains(&command.operation) {
            let holder = self.holders.get(text(&command.input["taskId"]));
            let holds = holder.is_some_and(|lease| is_fence_of(command, lease, picture));
            assert!(holds, "no stale fence is accepted: {command:?} while {holder:?} holds it");
        }
    }

    fn follow_lease(&mut self, event: &AuditEvent, picture: &Picture) {
        let (id, task) = (event.subject.id.as_str(), event.task_id.as_ref().unwrap().to_string());
        if event.event_type.as_str() == "lease.granted" {
            let latest = self.fencing_tokens.entry(task.clone()).or_default();
            *latest += 1;
            assert_eq!(picture.leases[id].fencing_token.get(), *latest, "fencing tokens only rise");
            let other = self.holders.insert(task, id.to_owned());
            assert_eq!(other, None, "a task has at most one effective lease: {event:?}");
        } else if event.transition.is_some() {
            assert_eq!(self.holders.remove(&task).as_deref(), Some(id), "a lease ends once");
        }
    }

    fn follow_request(
        &mut self,
        event: &AuditEvent,
        Command { actor, operation, input, .. }: &Command,
    ) {
        let lease = input["leaseId"].as_str().unwrap_or_default().to_owned();
        let new = Request { lease, is_allowed: false, is_decided: false };
        let request = self.requests.entry(event.subject.id.to_string()).or_insert(new);
        let is_allowed = match event.event_type.as_str() {
            "permission.allowed" => true,
            "permission.denied" => false,
            _ => return,
        };
        assert!(!request.is_decided, "a request is decided once: {event:?}");
        (request.is_allowed, request.is_decided) = (is_allowed, true);
        let warrant = match operation {
            RecordPermissionDecision if actor.kind == ActorType::Human => &input["outcome"],
            RequestPermission => {
                let mut rules = self.policy["rules"].as_array().into_iter().flatten();
                let rule = rules.find(|rule| rule["permission"] == input["permission"]);
                rule.map_or(&self.policy["defaultOutcome"], |rule| &rule["outcome"])
            }
            _ => &Value::Null,
        };
        assert_eq!(
            is_allowed,
            warrant == "ALLOW",
            "no ALLOW without the policy or a human: {event:?}"
        );
    }
}

/// Whether a command carries the whole fence of `lease`, and comes from its agent.
pub(super) fn is_fence_of(command: &Command, lease: &str, picture: &Picture) -> bool {
    let lease = &picture.leases[lease];
    merged(&command.input, json!(lease.fence())) == command.input
        && picture.agent_of(lease.session_id.as_str()).id.as_str() == command.actor.id.as_str()
}
