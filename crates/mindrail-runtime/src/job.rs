//! What a workspace's queue carries.

use mindrail_domain::{Answer, Order};
use mindrail_protocol::{Call, Command, Operation, Payload, ProtocolError, Time};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::quota::Permit;

/// How much one batch takes of one workspace's queue, in ordinary commands.
pub(crate) const BATCH_WEIGHT: usize = 512;

/// A command's outcome, and whether it came from a receipt.
pub(crate) type Reply = (Result<Payload, ProtocolError>, bool);

/// Jobs are numbered in order of arrival.
pub(crate) type JobId = u64;

pub(crate) struct Job {
    pub(crate) id: JobId,
    pub(crate) order: Order,
    /// When it came, by this server's clock, if it is willing to wait.
    pub(crate) waiting_since: Option<Time>,
    /// Its place among the workspace's waiters, from when it first has to wait.
    pub(crate) permit: Option<Permit>,
    pub(crate) cancel: CancellationToken,
    pub(crate) reply: oneshot::Sender<Reply>,
}

impl Job {
    /// Whether it would take or wait for something on behalf of a caller who has gone. Any other
    /// command still runs: a completion should count even if its reply is lost.
    pub(crate) fn is_moot(&self) -> bool {
        let takes = matches!(
            self.order.call().operation(),
            Operation::ClaimNextTask | Operation::ClaimTask | Operation::AwaitPermission
        );
        takes && (self.reply.is_closed() || self.cancel.is_cancelled())
    }

    pub(crate) fn answer(self, answer: Answer) {
        // The permit goes first, so that a caller who asks again at once finds its place free.
        drop(self.permit);
        let _ = self.reply.send((answer.outcome, answer.replayed));
    }

    pub(crate) fn refuse(self, error: ProtocolError) {
        self.answer(error.into());
    }
}

pub(crate) enum Message {
    Run(Box<Job>),
    /// The caller of a job that may be waiting has gone.
    Leave(JobId),
    /// Record lapses and look after the waiters, then say whether that was committed.
    Sweep(Option<oneshot::Sender<bool>>),
}

impl Message {
    pub(crate) fn weight(&self) -> usize {
        let Self::Run(job) = self else { return 0 };
        match job.order.call() {
            Call::Command(Command::CreateTasks(input)) => input.tasks.len(),
            Call::Command(Command::CancelGoal(_) | Command::CloseGoal(_)) => BATCH_WEIGHT / 4,
            _ => 1,
        }
    }
}
