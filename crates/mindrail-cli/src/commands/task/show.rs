//! `mindrail task show`.

use mindrail_client::Client;
use mindrail_protocol::*;
use serde::Serialize;

use crate::{
    lookup,
    output::{Output, Screen, words},
};

/// A task, how it stands and how it got there.
#[derive(Serialize)]
struct Story {
    #[serde(flatten)]
    view: TaskExecutionView,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder: Option<Agent>,
    checkpoints: Vec<Checkpoint>,
    events: Vec<AuditEvent>,
}

pub(super) async fn show(client: &Client, task_id: TaskId, out: Output) -> anyhow::Result<()> {
    let limit = PageLimit::MAX;
    let (view, checkpoints, events) = tokio::try_join!(
        client.call(GetTaskExecutionView { task_id: task_id.clone() }),
        client.all(ListTaskCheckpoints { task_id: task_id.clone(), limit, cursor: None }),
        client.all(ListAuditEvents { task_id: Some(task_id), ..ListAuditEvents::default() }),
    )?;
    let holder = match &view.lease {
        Some(lease) => Some(lookup::agent_of(client, &lease.session_id).await?),
        None => None,
    };
    let story = Story { view, holder, checkpoints, events };
    out.print(&story, |screen| story.draw(screen))
}

impl Story {
    fn draw(&self, screen: &mut Screen) {
        let TaskExecutionView { task, lease, waiting_on, .. } = &self.view;
        let holder = self.holder.as_ref().zip(lease.as_ref()).map(|(agent, lease)| {
            let (name, until) = (&agent.display_name, words::instant(lease.expires_at));
            format!("{name} ({}), attempt {}, until {until}", agent.id, lease.attempt)
        });
        let unmet =
            waiting_on.iter().flatten().map(|need| format!("{} ({})", need.id, need.status));
        screen.fields([
            ("Task", words::task(task)),
            ("Title", task.title.to_string()),
            ("Goal", task.goal_id.to_string()),
            ("Status", task.status.to_string()),
            ("Reason", words::optional(task.status_reason.as_ref().map(words::reason))),
            ("Held by", words::optional(holder)),
            ("Needs", words::commas(task.dependency_task_ids.iter())),
            ("Waits on", words::commas(unmet)),
            ("Capabilities", words::commas(task.required_capabilities.iter())),
            ("Priority", task.priority.to_string()),
            ("Objective", task.objective.to_string()),
            ("Criteria", words::bullets(task.acceptance_criteria.iter())),
            ("Note", words::optional(task.note.as_ref())),
        ]);

        screen.heading("History");
        screen.table(
            ["TIME", "EVENT", "BY", "STATUS"],
            self.events.iter().map(|event| {
                let of_task =
                    event.transition.as_ref().filter(|_| event.subject.kind == TaskId::KIND);
                [
                    words::instant(event.created_at),
                    event.event_type.to_string(),
                    event.actor.id.to_string(),
                    words::optional(of_task.map(|change| &change.to)),
                ]
            }),
        );

        if !self.checkpoints.is_empty() {
            screen.heading("Checkpoints");
            screen.fields(self.checkpoints.iter().map(|it| (it.kind.as_str(), describe(it))));
        }
    }
}

fn describe(checkpoint: &Checkpoint) -> String {
    let percent = words::optional(checkpoint.progress_percent.map(|it| format!(", {it}%")));
    format!(
        "{}{percent}\n{}\n{}",
        words::instant(checkpoint.created_at),
        checkpoint.summary.as_str().trim_end(),
        words::bullets(checkpoint.evidence.iter().map(|evidence| &evidence.uri)),
    )
}
