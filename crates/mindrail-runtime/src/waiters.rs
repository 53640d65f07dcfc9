//! The commands of one workspace that wait, indexed by what would end each wait.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use mindrail_domain::{Demand, Subject, Wait};
use mindrail_protocol::{Task, Time};

use crate::job::{Job, JobId};

struct Waiter {
    job: Box<Job>,
    wait: Wait,
    until: Time,
}

#[derive(Default)]
pub(crate) struct Waiters {
    all: BTreeMap<JobId, Waiter>,
    by_deadline: BTreeSet<(Time, JobId)>,
    by_subject: BTreeSet<(Subject, JobId)>,
    by_demand: HashMap<Demand, BTreeSet<JobId>>,
}

impl Waiters {
    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn park(&mut self, job: Box<Job>, wait: Wait, until: Time) {
        let id = job.id;
        self.by_deadline.insert((until, id));
        self.by_subject.extend(wait.subjects.iter().map(|subject| (subject.clone(), id)));
        if let Some(demand) = &wait.demand {
            self.by_demand.entry(demand.clone()).or_default().insert(id);
        }
        self.all.insert(id, Waiter { job, wait, until });
    }

    pub(crate) fn remove(&mut self, id: JobId) -> Option<Box<Job>> {
        let Waiter { job, wait, until } = self.all.remove(&id)?;
        self.by_deadline.remove(&(until, id));
        for subject in wait.subjects {
            self.by_subject.remove(&(subject, id));
        }
        if let Some(demand) = wait.demand
            && let Some(group) = self.by_demand.get_mut(&demand)
            && group.remove(&id)
            && group.is_empty()
        {
            self.by_demand.remove(&demand);
        }
        Some(job)
    }

    pub(crate) fn remove_all(&mut self) -> impl Iterator<Item = Box<Job>> + use<> {
        std::mem::take(self).all.into_values().map(|waiter| waiter.job)
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.by_deadline.first().map(|(until, _)| *until)
    }

    pub(crate) fn out_of_time(&self, now: Time) -> Vec<JobId> {
        self.by_deadline.range(..=(now, JobId::MAX)).map(|(_, id)| *id).collect()
    }

    /// The waiters that watch any of `subjects`, longest waiting first.
    pub(crate) fn watching(&self, subjects: Vec<Subject>) -> BTreeSet<JobId> {
        let watchers = |it: Subject| self.by_subject.range((it.clone(), 0)..=(it, JobId::MAX));
        subjects.into_iter().flat_map(watchers).map(|(_, id)| *id).collect()
    }

    /// The longest waiting of those, from `first` on, that would take `task`.
    pub(crate) fn next_wanting(&self, task: &Task, first: JobId) -> Option<JobId> {
        let groups = self.by_demand.iter().filter(|(demand, _)| demand.fits(task));
        groups.filter_map(|(_, group)| group.range(first..).next()).min().copied()
    }
}
