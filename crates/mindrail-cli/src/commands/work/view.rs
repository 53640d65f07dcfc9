//! A runner's progress: a line for each thing that happens and, on a terminal, a live line for
//! each task that it holds.

use std::{
    collections::HashMap,
    fmt::Display,
    num::NonZeroU32,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use humantime::format_duration;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use mindrail_protocol::{Id, Task, TaskCounts, TaskId, TaskStatus};
use mindrail_runner::{Event, Observer, Report, Step};

use crate::output::{Screen, note, safe};

#[derive(Clone)]
pub(super) struct View {
    attempts: NonZeroU32,
    live: MultiProgress,
    totals: ProgressBar,
    lines: Arc<Mutex<HashMap<TaskId, ProgressBar>>>,
}

impl View {
    pub(super) fn new(attempts: NonZeroU32) -> Self {
        let live = MultiProgress::new();
        let totals = live.add(bar("[{bar:20}] {wide_msg}"));
        Self { attempts, live, totals, lines: Arc::default() }
    }

    /// Adds a lasting line above the live ones.
    pub(super) fn say(&self, message: impl Display) {
        self.live.suspend(|| note(message));
    }

    pub(super) fn clear(&self) {
        self.totals.finish_and_clear();
        let _ = self.live.clear();
    }

    fn step(&self, task: &Task, step: Step<'_>) {
        let (state, news) = self.describe(step);
        let name = name_of(task);
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Step::Output(text) = step {
            lines.get(&task.id).inspect(|line| line.set_message(safe(text).into_owned()));
        } else if let Some(state) = state {
            let line = lines.entry(task.id.clone()).or_insert_with(|| self.new_line());
            line.set_prefix(format!("{name:<26.26} {state:<11}"));
            line.set_message(safe(task.title.as_str()).into_owned());
        } else if let Some(line) = lines.remove(&task.id) {
            line.finish_and_clear();
            self.live.remove(&line);
        }
        if let Some(news) = news {
            self.say(format!("{name}: {news}"));
        }
        if let Step::Retrying { log: Some(log), .. } | Step::Failed { log: Some(log), .. } = step {
            self.say(format!("  log: {log}"));
        }
    }

    /// The state of a task that is still held, and whatever deserves a lasting line.
    fn describe(&self, step: Step<'_>) -> (Option<&'static str>, Option<String>) {
        let (state, news) = match step {
            Step::Output(_) => return (None, None),
            Step::Queued => return (Some("queued"), None),
            Step::Landing => return (Some("landing"), None),
            Step::Checking => return (Some("checking"), None),
            Step::Started(1) => (Some("working"), "started".into()),
            Step::Started(number) => {
                let attempts = self.attempts.get().max(number);
                (Some("working"), format!("started attempt {number} of {attempts}"))
            }
            Step::AwaitingHuman(request) => (
                Some("needs you"),
                format!(
                    "asks for {}; `mindrail approve {}` or deny",
                    request.permission, request.id
                ),
            ),
            Step::AwaitingCheckout(path) => (
                Some("needs you"),
                format!(
                    "cannot land while the goal's branch is checked out; run `git switch --detach` \
                     in {}",
                    path.display()
                ),
            ),
            Step::Retrying { cause, delay: Duration::ZERO, .. } => {
                (Some("backing off"), format!("{cause}; trying again"))
            }
            Step::Retrying { cause, delay, .. } => (
                Some("backing off"),
                format!("{cause}; trying again in {}", format_duration(delay)),
            ),
            Step::Completed(Some(commit)) => (None, format!("done, as {commit:.10}")),
            Step::Completed(None) => (None, "done".into()),
            Step::Failed { cause, .. } => (None, format!("failed: {cause}")),
            Step::Blocked(why) => (None, format!("blocked: {why}")),
            Step::Left(why) => (None, why.into()),
            Step::KeptWorktree(path) => (
                None,
                format!("kept its worktree, which holds more than landed: {}", path.display()),
            ),
        };
        (state, Some(news))
    }

    fn new_line(&self) -> ProgressBar {
        let line =
            self.live.insert_before(&self.totals, bar("  {prefix} {elapsed:>3}  {wide_msg}"));
        if !self.live.is_hidden() {
            line.enable_steady_tick(Duration::from_millis(500));
        }
        line
    }
}

impl Observer for View {
    fn observe(&self, event: Event<'_>) {
        match event {
            Event::NoGoal => self.say("No goal is active; `mindrail plan apply` adds one."),
            Event::Goal(goal, branch) => {
                let place =
                    branch.map_or("in this directory".into(), |it| format!("on branch {it}"));
                self.say(format!("Working for {} \"{}\" {place}.", goal.id, goal.title));
            }
            Event::GoalContinued(goal, branch) => self.say(format!(
                "Working for {} \"{}\", continuing the existing branch {branch}.",
                goal.id, goal.title
            )),
            Event::GoalSucceeded(goal, branch) => {
                let work = branch.map(|it| format!(" Its work is on {it}.")).unwrap_or_default();
                self.say(format!("{} has succeeded.{work}", goal.id));
                self.say("Waiting for new tasks; Ctrl-C stops.");
            }
            Event::Counts(counts) => {
                self.totals.update(|bar| {
                    bar.set_len(counts.total().max(1));
                    bar.set_pos(counts.succeeded);
                });
                self.totals.set_message(tally(counts));
                // A change that comes too soon after the last is otherwise not drawn.
                self.totals.force_draw();
            }
            Event::ServerAway(error) => self.say(format!("Still trying: {error}")),
            Event::Paused(pause) => self.say(format!(
                "Different tasks fail one after another; pausing for {}.",
                format_duration(pause)
            )),
            Event::Task(task, step) => self.step(task, step),
        }
    }
}

fn bar(template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::hidden().with_style(style.progress_chars("#>-"))
}

fn name_of(task: &Task) -> String {
    format!("{} {}", task.id, task.key.as_ref().map_or("", Id::as_str)).trim_end().to_owned()
}

fn tally(counts: TaskCounts) -> String {
    let others =
        TaskStatus::ALL.iter().filter(|it| **it != TaskStatus::Succeeded && counts.get(**it) > 0);
    let others: String =
        others.map(|status| format!(", {} {status}", counts.get(*status))).collect();
    format!("{} of {} succeeded{others}", counts.succeeded, counts.total())
}

pub(super) fn draw_report(report: &Report, screen: &mut Screen) {
    screen.line(format!("Tasks: {}.", tally(report.tasks)));
    for left in &report.unfinished {
        screen.line(format!("  {}: {}: {}", name_of(&left.task), left.task.status, left.why));
    }
    let named = report.tasks.succeeded + report.unfinished.len() as u64;
    if let more @ 1.. = report.tasks.total().saturating_sub(named) {
        screen.line(format!("  and {more} more; see `mindrail status`"));
    }
    for branch in &report.branches {
        screen.line(format!("The work is on the branch {branch}."));
    }
}
