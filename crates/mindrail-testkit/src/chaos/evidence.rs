//! What the clients heard, and what the store holds.

use futures_util::{StreamExt, TryStreamExt, stream};
use mindrail_client::{Client, ClientError};
use mindrail_protocol::*;

/// How many calls are under way at once while the store is read.
const AT_ONCE: usize = 32;

/// What a client knows of its command.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// A server said that it succeeded.
    Acknowledged(Payload),
    /// A server refused it for good.
    Refused(ProtocolError),
    /// The client gave up without a final answer. It may have been applied, or not.
    Unknown,
}

/// One command of a history.
#[derive(Debug, Clone)]
pub struct Entry {
    /// What was sent. Its `commandId` is also the title or summary of each record that it makes.
    pub request: Request,
    /// What came of it.
    pub outcome: Outcome,
    /// How often it was sent.
    pub attempts: u32,
    /// Whether its answer came from a receipt: an earlier attempt had committed unheard.
    pub replayed: bool,
    /// The answer to sending it once more after the run, if it should have a receipt.
    pub resent: Option<Response>,
}

impl Entry {
    /// Its `commandId`.
    pub fn id(&self) -> &str {
        self.request.command_id.as_ref().map_or("", Id::as_str)
    }

    /// Its result, if it was acknowledged.
    pub fn result<I: Input>(&self) -> Option<I::Output> {
        match &self.outcome {
            Outcome::Acknowledged(it) if self.request.call.operation() == I::OPERATION => {
                it.parse().ok()
            }
            _ => None,
        }
    }

    /// Whether it was acknowledged with an answer that the server must remember.
    pub fn has_receipt(&self) -> bool {
        let is_empty = matches!(self.result::<ClaimNextTask>(), Some(NextTask::Nothing { .. }));
        matches!(self.outcome, Outcome::Acknowledged(_)) && !is_empty
    }
}

/// A workspace after a run, as its queries show it.
#[derive(Debug, Clone)]
pub struct Stored {
    /// The goal's tasks.
    pub tasks: Vec<Task>,
    /// Their checkpoints.
    pub checkpoints: Vec<Checkpoint>,
    /// The whole audit trail.
    pub events: Vec<AuditEvent>,
    /// The workspace's own counts.
    pub summary: WorkspaceSummary,
}

/// All that a run leaves for the checker.
#[derive(Debug, Clone)]
pub struct Evidence {
    /// Every command that a client sent.
    pub history: Vec<Entry>,
    /// What the store held afterwards.
    pub stored: Stored,
}

impl Evidence {
    /// Reads the store, and only then resends the commands, since a lost receipt would change it.
    pub(super) async fn gather(
        client: &Client,
        goal_id: GoalId,
        mut history: Vec<Entry>,
    ) -> Result<Self, ClientError> {
        let limit = PageLimit::MAX;
        let tasks =
            client.all(ListGoalTasks { goal_id, status: None, limit, cursor: None }).await?;
        let of_task = |task: &Task| {
            client.all(ListTaskCheckpoints { task_id: task.id.clone(), limit, cursor: None })
        };
        let checkpoints = stream::iter(&tasks).map(of_task).buffered(AT_ONCE).try_concat().await?;
        let events = client.all(ListAuditEvents::default()).await?;
        let summary = client.call(GetWorkspaceSummary::default()).await?;

        let remembered = history.iter_mut().filter(|entry| entry.has_receipt());
        let resend = async |entry: &mut Entry| {
            client.send(entry.request.clone()).await.map(|answer| entry.resent = Some(answer))
        };
        stream::iter(remembered).map(Ok).try_for_each_concurrent(AT_ONCE, resend).await?;
        Ok(Self { history, stored: Stored { tasks, checkpoints, events, summary } })
    }

    /// How many commands of the history are as `wanted`.
    pub fn count(&self, wanted: impl Fn(&Entry) -> bool) -> usize {
        self.history.iter().filter(|entry| wanted(entry)).count()
    }
}
