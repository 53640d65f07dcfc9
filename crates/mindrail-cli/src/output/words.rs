//! Small phrases that several screens share.

use std::{fmt::Display, time::SystemTime};

use mindrail_protocol::{Goal, Reason, Resource, Task, TaskCounts, TaskStatus, Time};

/// How long ago, in the largest unit that fits: `5m ago`.
pub(crate) fn ago(time: Time) -> String {
    match Time::from(SystemTime::now()).since(time).as_secs() {
        seconds @ ..60 => format!("{seconds}s ago"),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// An instant to the second, in UTC.
pub(crate) fn instant(time: Time) -> String {
    let text = time.to_string();
    text.split_once('.').map_or_else(|| text.clone(), |(seconds, _)| format!("{seconds}Z"))
}

/// The value, or nothing.
pub(crate) fn optional(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The values with commas between them.
pub(crate) fn commas(values: impl IntoIterator<Item = impl Display>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
}

/// The values, each on a line of its own.
pub(crate) fn bullets(values: impl IntoIterator<Item = impl Display>) -> String {
    values.into_iter().map(|value| format!("- {value}\n")).collect()
}

/// `1 task`, `2 tasks`.
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `2 ready, 1 failed`, for those of `statuses` that some task has.
pub(crate) fn tally(counts: TaskCounts, statuses: &[TaskStatus]) -> String {
    let present = statuses.iter().filter(|status| counts.get(**status) > 0);
    commas(present.map(|status| format!("{} {status}", counts.get(*status))))
}

/// A resource as it is typed: `TYPE:ID`.
pub(crate) fn resource(resource: &Resource) -> String {
    format!("{}:{}", resource.kind, resource.id)
}

/// A reason's words, then its code.
pub(crate) fn reason(reason: &Reason) -> String {
    format!("{} ({})", reason.summary, reason.code)
}

/// A goal's key, or else its id.
pub(crate) fn goal(goal: &Goal) -> String {
    goal.key.as_ref().map_or_else(|| goal.id.to_string(), ToString::to_string)
}

/// A task's id and its key: `task-3 (docs)`.
pub(crate) fn task(task: &Task) -> String {
    format!("{}{}", task.id, optional(task.key.as_ref().map(|key| format!(" ({key})"))))
}
