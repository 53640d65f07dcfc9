//! The status screen. What needs a person comes before what does not.

use mindrail_protocol::{GoalStatus, TaskCounts, TaskStatus};

use super::overview::{Held, Overview, Progress};
use crate::output::{Screen, words};

const BAR_WIDTH: u64 = 10;

impl Overview {
    pub(super) fn draw(&self, screen: &mut Screen) {
        if self.goals.is_empty() && !self.more_goals {
            return screen.line("No goals yet. Start one with `mindrail plan apply FILE`.");
        }
        self.draw_goals(screen);
        self.draw_waiting(screen);
        self.draw_stuck(screen);
        self.draw_held(screen);
    }

    fn draw_goals(&self, screen: &mut Screen) {
        screen.heading("Goals");
        let rows: Vec<_> = self.goals.iter().map(|it| goal_row(it, screen)).collect();
        screen.table(["GOAL", "STATUS", "PROGRESS", "DONE", "LEFT"], rows);
        for progress in &self.goals {
            if let Some(advice) = advice(progress) {
                screen.line(format!("{}: {advice}", words::goal(&progress.goal)));
            }
        }
        if self.more_goals {
            screen.hint("There are more goals: `mindrail goal list`");
        }
    }

    fn draw_waiting(&self, screen: &mut Screen) {
        if self.waiting.is_empty() {
            return;
        }
        screen.heading(titled(
            "Waiting for you",
            self.waiting.len(),
            self.summary.pending_requests,
        ));
        let rows = self.waiting.iter().map(|pending| &pending.request).map(|it| {
            let resource = words::optional(it.resource.as_ref().map(words::resource));
            let asked = words::ago(it.created_at);
            [it.id.to_string(), it.permission.to_string(), resource, it.task_id.to_string(), asked]
        });
        screen.table(["REQUEST", "PERMISSION", "RESOURCE", "TASK", "ASKED"], rows);
        screen.hint("Read them in `mindrail inbox`, then `approve` or `deny`");
    }

    fn draw_stuck(&self, screen: &mut Screen) {
        if self.stuck.is_empty() {
            return;
        }
        screen.heading("Stuck");
        let rows = (self.stuck.iter())
            .map(|it| [words::task(&it.task), it.task.status.to_string(), it.why.clone()]);
        screen.table(["TASK", "STATUS", "WHY"], rows);
        for (status, verb) in [(TaskStatus::Blocked, "resume"), (TaskStatus::Failed, "retry")] {
            let shown = self.stuck.iter().filter(|it| it.task.status == status).count() as u64;
            let active = self.goals.iter().filter(|it| it.goal.status == GoalStatus::Active);
            let more = active.map(|it| it.tasks.get(status)).sum::<u64>().saturating_sub(shown);
            if more > 0 {
                screen
                    .hint(format!("{more} more {status}: `mindrail task list --status {status}`"));
            }
            if shown > 0 {
                screen.hint(format!("To go on with a {status} task: `mindrail task {verb} TASK`"));
            }
        }
    }

    fn draw_held(&self, screen: &mut Screen) {
        if self.held.is_empty() {
            return;
        }
        screen.heading(titled("Working", self.held.len(), self.summary.effective_leases));
        screen
            .table(["TASK", "AGENT", "CLAIMED", "LAST CHECKPOINT"], self.held.iter().map(held_row));
    }
}

fn titled(title: &str, shown: usize, total: u64) -> String {
    if total > shown as u64 { format!("{title} ({shown} of {total})") } else { title.into() }
}

fn goal_row(Progress { goal, tasks, .. }: &Progress, screen: &Screen) -> [String; 5] {
    use TaskStatus::{Blocked, Cancelled, Failed, Pending, Ready, Running};
    let filled = (tasks.succeeded * BAR_WIDTH).checked_div(tasks.total()).unwrap_or(0);
    [
        words::goal(goal),
        goal.status.to_string(),
        (0..BAR_WIDTH).map(|cell| if cell < filled { '█' } else { '░' }).collect(),
        format!("{}/{}", tasks.succeeded, tasks.total()),
        screen.breaking_at_commas(words::tally(
            *tasks,
            &[Running, Ready, Pending, Blocked, Failed, Cancelled],
        )),
    ]
}

/// Why an active goal is not moving, where no single task is the cause.
fn advice(Progress { goal, tasks, effective_leases }: &Progress) -> Option<&'static str> {
    let TaskCounts { pending, ready, running, blocked, failed, cancelled, .. } = *tasks;
    match (ready + running, blocked + failed, pending) {
        _ if goal.status != GoalStatus::Active || *effective_leases > 0 => None,
        (1.., ..) => Some("nobody is working on it; start `mindrail work`"),
        (0, 0, 1..) => Some("all that is left waits on cancelled tasks"),
        (0, 0, 0) if cancelled > 0 => {
            Some("nothing is left to do; end it with `mindrail goal close`")
        }
        _ => None,
    }
}

fn held_row(Held { view, agent }: &Held) -> [String; 4] {
    let checkpoint = view.latest_checkpoint.as_ref().map(|it| {
        let percent = words::optional(it.progress_percent.map(|percent| format!(", {percent}%")));
        format!("{}{percent}: {}", words::ago(it.created_at), it.summary)
    });
    [
        words::task(&view.task),
        agent.display_name.to_string(),
        words::optional(view.lease.as_ref().map(|lease| words::ago(lease.created_at))),
        words::optional(checkpoint),
    ]
}
