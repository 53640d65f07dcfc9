//! The workspace as its queries show it.

use std::collections::{BTreeMap, BTreeSet};

use mindrail_protocol::{Agent, Goal, Lease, LeaseStatus, Session, Task, TaskStatus};

use crate::support::*;

/// The records that change, by id.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Picture {
    pub(super) agents: BTreeMap<String, Agent>,
    pub(super) goals: BTreeMap<String, Goal>,
    pub(super) tasks: BTreeMap<String, Task>,
    pub(super) sessions: BTreeMap<String, Session>,
    pub(super) leases: BTreeMap<String, Lease>,
}

macro_rules! parse {
    ($json:expr) => {
        serde_json::from_value($json).unwrap()
    };
}

impl Picture {
    /// Takes in a record.
    pub(super) fn put(&mut self, record: Value) {
        let id = text(&record["id"]).to_owned();
        match getter(&id).unwrap().0 {
            GetAgent => drop(self.agents.insert(id, parse!(record))),
            GetGoal => drop(self.goals.insert(id, parse!(record))),
            GetTask => drop(self.tasks.insert(id, parse!(record))),
            GetSession => drop(self.sessions.insert(id, parse!(record))),
            _ => drop(self.leases.insert(id, parse!(record))),
        }
    }

    /// The same workspace, read afresh through the lists where there are any.
    pub(super) fn read_again(&self, w: &World) -> Self {
        let mut records = [ListAgents, ListGoals].map(|list| w.admin.all(list, j!())).concat();
        records
            .extend(self.goals.keys().flat_map(|id| w.admin.all(ListGoalTasks, j!("goalId": id))));
        records.extend(self.sessions.keys().chain(self.leases.keys()).map(|id| w.get(&json!(id))));
        let mut fresh = Self::default();
        records.into_iter().for_each(|record| fresh.put(record));
        // Only this changes with no event and no list to show it.
        for (id, session) in &mut fresh.sessions {
            session.last_seen_at = self.sessions[id].last_seen_at;
        }
        fresh
    }

    pub(super) fn active_leases(&self) -> impl Iterator<Item = &Lease> {
        self.leases.values().filter(|lease| lease.status == LeaseStatus::Active)
    }

    pub(super) fn agent_of(&self, session: &str) -> &Agent {
        &self.agents[self.sessions[session].agent_id.as_str()]
    }

    /// The tasks that a session could claim.
    pub(super) fn claimable(&self, session: &str) -> impl Iterator<Item = &Task> {
        let held: BTreeSet<_> = self.active_leases().map(|lease| &lease.task_id).collect();
        let has = &self.agent_of(session).capabilities;
        self.tasks.values().filter(move |task| {
            matches!(task.status, TaskStatus::Ready | TaskStatus::Running)
                && !held.contains(&task.id)
                && task.required_capabilities.iter().all(|need| has.contains(need))
        })
    }
}
