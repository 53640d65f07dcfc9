//! Compares a history with the store.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    hash::Hash,
    ops::RangeInclusive,
};

use mindrail_protocol::*;

use super::{Entry, Evidence, Outcome, Stored};

/// A promise that a run can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    /// Something acknowledged is missing from the store, or differs there.
    Lost,
    /// A command took effect more than once.
    Doubled,
    /// A command's records and its events do not agree.
    Torn,
    /// The store holds the effect of a command that nobody sent.
    Phantom,
    /// A command was refused, which none of these workloads gives cause for.
    Refused,
    /// A task had two leases, though none lapsed or was given up.
    DoubleClaim,
    /// A task has a result without having succeeded, or succeeded without exactly one.
    Results,
    /// The audit sequence skips or repeats a number.
    Gap,
    /// A retry did not get the first answer.
    Receipt,
}

/// A broken promise, and where it shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// The promise.
    pub breach: Breach,
    /// The command, task or event concerned.
    pub subject: String,
}

impl Breach {
    fn at(self, subject: impl fmt::Display) -> Violation {
        Violation { breach: self, subject: subject.to_string() }
    }
}

/// Every promise that the run broke. A command of unknown outcome may have been applied or not,
/// but only whole and only once.
pub fn check(Evidence { history, stored }: &Evidence) -> Vec<Violation> {
    let store = Index::new(stored);
    let mut found = Vec::new();
    for entry in history {
        let subject = format!("{} {}", entry.request.call.operation(), entry.id());
        found.extend(store.breaches_of(entry).map(|breach| breach.at(&subject)));
    }
    let sent: HashSet<&str> = history.iter().map(Entry::id).collect();
    let causes = store.records.keys().chain(store.events.keys().map(|(cause, _)| cause));
    found.extend(causes.filter(|id| !sent.contains(*id)).map(|id| Breach::Phantom.at(id)));
    found.extend(double_claims(history, stored));
    found.extend(wrong_results(stored));
    found.extend(gap(stored));
    found
}

const CREATED: &str = "task.created";
const GRANTED: &str = "lease.granted";
const RECORDED: &str = "checkpoint.recorded";
const COMPLETED: &str = "task.completed";

struct Index<'a> {
    tasks: HashMap<&'a TaskId, &'a Task>,
    checkpoints: HashMap<&'a CheckpointId, &'a Checkpoint>,
    leases: HashSet<&'a str>,
    /// How many tasks and checkpoints each command made.
    records: HashMap<&'a str, usize>,
    /// How many events of each telling type each command caused.
    events: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Index<'a> {
    fn new(stored: &'a Stored) -> Self {
        let titles = stored.tasks.iter().map(|task| task.title.as_str());
        let summaries = stored.checkpoints.iter().map(|checkpoint| checkpoint.summary.as_str());
        let events =
            stored.events.iter().map(|it| (it.correlation_id.as_str(), it.event_type.as_str()));
        let is_telling = |kind| [CREATED, GRANTED, RECORDED, COMPLETED].contains(&kind);
        Self {
            tasks: stored.tasks.iter().map(|task| (&task.id, task)).collect(),
            checkpoints: stored.checkpoints.iter().map(|it| (&it.id, it)).collect(),
            leases: grants(stored).map(|event| event.subject.id.as_str()).collect(),
            records: tally(titles.chain(summaries)),
            events: tally(events.filter(|(_, kind)| is_telling(*kind))),
        }
    }

    fn breaches_of(&self, entry: &Entry) -> impl Iterator<Item = Breach> {
        let (kind, allowed) = effects(entry);
        let events = self.events.get(&(entry.id(), kind)).copied().unwrap_or(0);
        // A claim's record is its lease, which the audit trail names.
        let records =
            if kind == GRANTED { events } else { self.records.get(entry.id()).map_or(0, |it| *it) };
        let is_replayed = |answer: &Response| {
            answer.replayed == Some(true)
                && answer.outcome.clone().is_ok_and(|it| Outcome::Acknowledged(it) == entry.outcome)
        };
        let is_lost = events.min(records) < *allowed.start() || !self.has_result_of(entry);
        [
            (is_lost, Breach::Lost),
            (events.max(records) > *allowed.end(), Breach::Doubled),
            (events != records, Breach::Torn),
            (matches!(entry.outcome, Outcome::Refused(_)), Breach::Refused),
            (entry.has_receipt() && !entry.resent.iter().any(is_replayed), Breach::Receipt),
        ]
        .into_iter()
        .filter_map(|(holds, breach)| holds.then_some(breach))
    }

    /// Whether the store has the very records that the client was shown.
    fn has_result_of(&self, entry: &Entry) -> bool {
        let has = |shown: &Checkpoint| self.checkpoints.get(&shown.id) == Some(&shown);
        if let Some(shown) = entry.result::<CreateTask>() {
            self.tasks.get(&shown.id).is_some_and(|task| task.title == shown.title)
        } else if let Some(NextTask::Claimed(shown)) = entry.result::<ClaimNextTask>() {
            self.leases.contains(shown.lease.id.as_str())
        } else if let Some(shown) = entry.result::<Fenced<CompleteTask>>() {
            has(&shown.checkpoint) && self.tasks.get(&shown.task.id) == Some(&&shown.task)
        } else {
            entry.result::<Fenced<RecordCheckpoint>>().as_ref().is_none_or(has)
        }
    }
}

/// The type of event that marks a command, and how many of them the store may hold.
fn effects(entry: &Entry) -> (&'static str, RangeInclusive<usize>) {
    let (kind, all) = match &entry.request.call {
        Call::Command(Command::CreateTasks(plan)) => (CREATED, plan.tasks.len()),
        Call::Command(Command::CreateTask(_)) => (CREATED, 1),
        Call::Command(Command::ClaimNextTask(_)) => (GRANTED, 1),
        Call::Command(Command::RecordCheckpoint(_)) => (RECORDED, 1),
        _ => (COMPLETED, 1),
    };
    let allowed = match (&entry.outcome, entry.result::<ClaimNextTask>()) {
        (Outcome::Refused(_), _) => 0..=0,
        (_, Some(NextTask::Claimed(briefing))) if briefing.resumed => 0..=0,
        // An empty claim leaves no receipt, so an attempt that was delayed may still take a task.
        (_, Some(NextTask::Nothing { .. })) => 0..=usize::from(entry.attempts > 1),
        (Outcome::Acknowledged(_), _) => all..=all,
        (Outcome::Unknown, _) => 0..=all,
    };
    (kind, allowed)
}

fn grants(stored: &Stored) -> impl Iterator<Item = &AuditEvent> {
    stored.events.iter().filter(|event| event.event_type.as_str() == GRANTED)
}

fn double_claims(history: &[Entry], stored: &Stored) -> Vec<Violation> {
    let heard = history.iter().filter_map(|entry| match entry.result::<ClaimNextTask>()? {
        NextTask::Claimed(briefing) => Some((briefing.task.id, briefing.lease.id.to_string())),
        NextTask::Nothing { .. } => None,
    });
    let audited = grants(stored)
        .filter_map(|event| Some((event.task_id.clone()?, event.subject.id.to_string())));
    let leases: HashSet<(TaskId, String)> = heard.chain(audited).collect();
    let twice = tally(leases.iter().map(|(task, _)| task)).into_iter().filter(|(_, n)| *n > 1);
    twice.map(|(task, _)| Breach::DoubleClaim.at(task)).collect()
}

fn wrong_results(stored: &Stored) -> impl Iterator<Item = Violation> {
    let results = stored.checkpoints.iter().filter(|it| it.kind == CheckpointKind::Result);
    let results = tally(results.map(|result| &result.task_id));
    let is_wrong = move |task: &&Task| {
        let expected = usize::from(task.status == TaskStatus::Succeeded);
        results.get(&task.id).map_or(0, |count| *count) != expected
    };
    stored.tasks.iter().filter(is_wrong).map(|task| Breach::Results.at(&task.id))
}

fn gap(stored: &Stored) -> Option<Violation> {
    let sequences = stored.events.iter().map(|event| event.sequence);
    // One past the last stands for the end, so that a missing tail is a gap as well.
    let mut numbered = (1..).zip(sequences.chain([stored.summary.last_sequence + 1]));
    let (expected, _) = numbered.find(|(expected, found)| expected != found)?;
    Some(Breach::Gap.at(format_args!("event {expected}")))
}

fn tally<T: Eq + Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
