//! Telling the server, and then the observer, how a task ended.

use std::time::Duration;

use mindrail_client::{ClientError, LeaseLost};
use mindrail_protocol::*;

use super::{
    Holder, Job,
    outcome::{Failure, Halt, Success},
};
use crate::{
    Step,
    crew::{PARTING_PATIENCE, parting},
    git::Commit,
};

impl Holder<'_> {
    pub(super) async fn conclude(
        &self,
        job: Option<&Job>,
        outcome: Result<Success, Halt>,
        lost: Option<LeaseLost>,
    ) {
        let concluded = match outcome {
            Ok(success) => self.complete(job, success).await,
            Err(Halt::Exhausted(failure, report)) => self.fail(&failure, report).await,
            Err(Halt::Blocked(reason)) => self.block(reason).await,
            // Outside an attempt, only a repository that no task could use fails.
            Err(Halt::Failed(failure)) => {
                self.runner.give_up(crate::GitError::NeedsPerson(failure.cause).into());
                self.release().await
            }
            Err(Halt::Fatal(error)) => {
                self.runner.give_up(error);
                self.release().await
            }
            Err(Halt::Refused(refusal)) => Err(LeaseLost::Refused(refusal)),
            Err(Halt::Interrupted | Halt::Undecided(_)) => match lost {
                Some(lost) => Err(lost),
                None => self.release().await,
            },
        };
        if let Err(lost) = concluded {
            self.tell(Step::Left(&self.explain(&lost).await));
        }
    }

    async fn complete(&self, job: Option<&Job>, success: Success) -> Result<(), LeaseLost> {
        let commit = Commit::among(&success.evidence).map(|commit| commit.to_string());
        let (summary, evidence) = (success.summary, EvidenceList::new(success.evidence));
        let evidence = evidence.unwrap_or_default();
        self.last_word(CompleteTask { summary, evidence, expected_task_revision: None }).await?;
        self.tell(Step::Completed(commit.as_deref()));
        if let Some(job) = job {
            self.clean_up(job).await;
        }
        Ok(())
    }

    async fn fail(&self, failure: &Failure, report: Summary) -> Result<(), LeaseLost> {
        let code = Name::from_static("runner.attempts-exhausted");
        let fail = FailTask {
            reason: Reason { code, summary: Text::clipped(&failure.cause) },
            summary: Some(report),
            evidence: EvidenceList::new(failure.output.logs.clone()).unwrap_or_default(),
            expected_task_revision: None,
        };
        self.last_word(fail).await?;
        self.tell(Step::Failed { cause: &failure.cause, log: failure.log() });
        Ok(())
    }

    async fn block(&self, reason: Reason) -> Result<(), LeaseLost> {
        let why = reason.summary.clone();
        let evidence = EvidenceList::default();
        self.last_word(BlockTask { reason, summary: None, evidence, expected_task_revision: None })
            .await?;
        self.tell(Step::Blocked(why.as_str()));
        Ok(())
    }

    async fn release(&self) -> Result<(), LeaseLost> {
        self.last_word(ReleaseLease::default()).await?;
        self.tell(Step::Left("given back, since the runner is stopping"));
        Ok(())
    }

    /// Sends the command that ends the lease. It is worth repeating for as long as the lease could
    /// last, but a runner that is stopping gives it only a moment.
    async fn last_word<T>(&self, input: T) -> Result<(), LeaseLost>
    where
        Fenced<T>: Input,
    {
        let lease = Duration::from_secs(self.runner.settings.lease_seconds.get());
        let client = self.client.with_patience(lease);
        let out_of_time = async {
            self.runner.stop.cancelled().await;
            tokio::time::sleep(PARTING_PATIENCE).await;
        };
        tokio::select! {
            sent = client.call(self.fence.with(input)) => sent.map(drop).map_err(LeaseLost::Refused),
            () = out_of_time => Err(LeaseLost::OutOfReach),
        }
    }

    /// What became of a task that the runner did not conclude itself.
    async fn explain(&self, lost: &LeaseLost) -> String {
        let task: Result<Task, ClientError> =
            parting(&self.runner.client).call(GetTask { task_id: self.task().id.clone() }).await;
        match task.map(|task| (task.status, task.status_reason)) {
            Ok((status, Some(reason))) => format!("{status}: {}", reason.summary),
            Ok((TaskStatus::Pending | TaskStatus::Ready, _)) => "deferred".into(),
            Ok((TaskStatus::Succeeded, _)) => "marked as succeeded by someone else".into(),
            _ => format!("lease lost: {lost}"),
        }
    }
}
