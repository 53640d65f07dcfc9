//! The Markdown that a child reads on its standard input.

use std::fmt::{self, Display, Formatter};

use mindrail_protocol::{Briefing, DecidedRequest, Evidence, Outcome};

use super::{Job, history::History};
use crate::Settings;

const REPORTING: &str = "\
- Exit with code 0 once the acceptance criteria are met. End your output with a short summary of \
what you did: later tasks are given it.
- To save progress, run `mindrail checkpoint \"what is done and what is next\"`.
- If you cannot go on without a person, run `mindrail block \"what you need\"` and exit.
- Before a risky action, run `mindrail permission request NAME --why \"reason\"`. It waits, and \
exits with 0 only if you may go ahead. If you cannot wait, exit: you will be started again with \
the answer.
- If you have `mindrail_` tools, they do the same. Do not claim or complete tasks yourself.
";

/// All that one attempt is told.
pub(super) struct Sheet<'a> {
    pub(super) briefing: &'a Briefing,
    pub(super) settings: &'a Settings,
    pub(super) job: &'a Job,
    pub(super) history: &'a History,
    /// In a worktree, the files with conflicts to resolve.
    pub(super) conflicts: Option<&'a [String]>,
}

impl Display for Sheet<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.task(f)?;
        self.conflicts(f)?;
        self.decisions(f)?;
        self.goal(f)?;
        self.dependencies(f)?;
        self.checkpoints(f)?;
        self.rules(f)
    }
}

impl Sheet<'_> {
    fn task(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let task = &self.briefing.task;
        let key = task.key.as_ref().map(|key| format!(" (`{key}`)")).unwrap_or_default();
        let attempt = self.history.failures + 1;
        let attempts = self.settings.attempts.get().max(attempt);
        writeln!(f, "# {}\n", one_line(&task.title))?;
        writeln!(f, "Do this task, {}{key}. This is attempt {attempt} of {attempts}.\n", task.id)?;
        writeln!(f, "## Objective\n\n{}\n\n## Acceptance criteria\n", task.objective)?;
        list(f, task.acceptance_criteria.iter())?;
        match &task.note {
            Some(note) => writeln!(f, "## Note from the operator\n\n{note}\n"),
            None => Ok(()),
        }
    }

    fn conflicts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(files @ [_, ..]) = self.conflicts else { return Ok(()) };
        writeln!(
            f,
            "## Conflicts to resolve first\n\nOther tasks have changed the same files as your \
             earlier work. Edit each so that it keeps the intent of both sides, and remove every \
             conflict marker. A deleted or binary file has no markers, and is kept as you leave \
             it.\n"
        )?;
        list(f, files)
    }

    fn decisions(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.job.decisions.is_empty() {
            return Ok(());
        }
        writeln!(f, "## Permission decisions\n")?;
        for DecidedRequest { request, decision } in &self.job.decisions {
            let on =
                request.resource.as_ref().map(|it| format!(" on {}:{}", it.kind, one_line(&it.id)));
            let (id, permission) = (&request.id, &request.permission);
            writeln!(
                f,
                "### {id}, {permission}{}: {}\n",
                on.unwrap_or_default(),
                decision.outcome
            )?;
            writeln!(f, "You asked:\n")?;
            quote(f, &request.justification)?;
            if let Some(reason) = &decision.reason {
                writeln!(f, "The answer came with this reason:\n")?;
                quote(f, reason)?;
            }
            f.write_str(match decision.outcome {
                Outcome::Allow => {
                    "You may go ahead. Asking again in the same words succeeds at once.\n\n"
                }
                _ => "Do not do it. Finish without it, or block the task.\n\n",
            })?;
        }
        Ok(())
    }

    fn goal(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let goal = &self.job.goal;
        writeln!(f, "## The goal that it serves: {} ({})\n", one_line(&goal.title), goal.id)?;
        writeln!(f, "Other tasks cover the rest of it.\n")?;
        quote(f, &goal.objective)?;
        list(f, goal.success_criteria.iter())
    }

    fn dependencies(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Briefing { task, dependencies, .. } = self.briefing;
        if task.dependency_task_ids.is_empty() {
            return Ok(());
        }
        writeln!(f, "## What it builds on\n")?;
        for dependency in dependencies {
            writeln!(f, "### {} ({})\n", one_line(&dependency.title), dependency.id)?;
            dependency.summary.iter().try_for_each(|summary| quote(f, summary))?;
            evidence(f, &dependency.evidence)?;
        }
        match task.dependency_task_ids.len().saturating_sub(dependencies.len()) {
            0 => Ok(()),
            more => writeln!(f, "{more} more are left out; `mindrail task show ID` prints one.\n"),
        }
    }

    fn checkpoints(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.history.recent.is_empty() {
            writeln!(f, "## Earlier work on this task\n")?;
        }
        for checkpoint in &self.history.recent {
            writeln!(f, "### {}, {}\n", checkpoint.created_at, checkpoint.kind)?;
            quote(f, &checkpoint.summary)?;
            evidence(f, &checkpoint.evidence)?;
        }
        Ok(())
    }

    fn rules(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## How to work\n")?;
        if self.conflicts.is_some() {
            writeln!(
                f,
                "- You are in a git worktree of your own, which holds any earlier work on this \
                 task. Edit its files and stay on its branch. You need not commit."
            )?;
        }
        if let Some(check) = &self.settings.check {
            writeln!(f, "- Your work must then pass this check: {}", check.replace('\n', "\n  "))?;
        }
        f.write_str(REPORTING)
    }
}

fn one_line(text: &impl Display) -> String {
    text.to_string().replace(['\r', '\n'], " ")
}

fn list(f: &mut Formatter<'_>, items: impl IntoIterator<Item: Display>) -> fmt::Result {
    for item in items {
        writeln!(f, "- {}", item.to_string().replace('\n', "\n  "))?;
    }
    writeln!(f)
}

/// What others wrote is quoted, so that none of it can pass for a part of the briefing.
fn quote(f: &mut Formatter<'_>, text: &impl Display) -> fmt::Result {
    for line in text.to_string().replace("\r\n", "\n").split(['\n', '\r']) {
        writeln!(f, "> {line}")?;
    }
    writeln!(f)
}

fn evidence(f: &mut Formatter<'_>, evidence: &[Evidence]) -> fmt::Result {
    if evidence.is_empty() { Ok(()) } else { list(f, evidence.iter().map(|it| one_line(&it.uri))) }
}
