//! Answering queries, and waiting for audit events.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use mindrail_domain::{Reading, list_workspaces};
use mindrail_protocol::*;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::{job::Message, refusals, runtime::Shared};

/// The queries that wait for a workspace's next event.
#[derive(Default)]
pub(crate) struct Followers(Mutex<HashMap<WorkspaceId, watch::Sender<()>>>);

impl Followers {
    fn follow(&self, workspace: &WorkspaceId) -> watch::Receiver<()> {
        let mut all = self.0.lock();
        if !all.contains_key(workspace) {
            all.retain(|_, followed| !followed.is_closed());
        }
        all.entry(workspace.clone()).or_default().subscribe()
    }

    /// Says that a workspace, or with `None` any, may have new events.
    pub(crate) fn announce(&self, workspace: Option<&WorkspaceId>) {
        let all = self.0.lock();
        match workspace {
            Some(id) => all.get(id).into_iter().for_each(|followed| followed.send_replace(())),
            None => all.values().for_each(|followed| followed.send_replace(())),
        }
    }
}

/// A query with its caller, in a form that can go to a reader's thread.
pub(crate) struct Question {
    pub(crate) principal: Principal,
    pub(crate) workspace: WorkspaceId,
    pub(crate) query: Query,
}

impl Shared {
    pub(crate) async fn query(
        &self,
        question: Question,
        wait: WaitSeconds,
        cancel: CancellationToken,
    ) -> Result<Payload, ProtocolError> {
        let question = Arc::new(question);
        if wait == WaitSeconds::MIN {
            return Ok(self.read(&question).await?.payload);
        }
        let until = self.clock.now() + Duration::from_secs(wait.get());
        // Following starts before the first read, so that no commit falls between the two.
        let mut news = self.followers.follow(&question.workspace);
        let mut permit = None;
        loop {
            let reading = self.read(&question).await?;
            if !reading.is_empty || self.clock.now() >= until {
                return Ok(reading.payload);
            }
            if permit.is_none() {
                let taken = self.waiter_quota.try_take(&question.workspace);
                permit = Some(taken.ok_or_else(refusals::too_many_waiters)?);
            }
            tokio::select! {
                _ = news.changed() => {}
                () = self.clock.sleep_until(until) => {}
                () = cancel.cancelled() => return Err(refusals::cancelled()),
                () = self.closing.cancelled() => return Err(refusals::shutting_down()),
            }
        }
    }

    /// Reads a state in which every lapse that was due has been recorded.
    async fn read(&self, question: &Arc<Question>) -> Result<Reading, ProtocolError> {
        let _permit =
            self.query_quota.try_take(&question.workspace).ok_or_else(refusals::queue_full)?;
        if let Some(reading) = self.read_once(question, OnLapse::GiveUp).await? {
            return Ok(reading);
        }
        // If the sweep fails, as on a full disk, reads go on: such a lease still shows as active,
        // with its expiry in the past, and no command can use it.
        let (reply, swept) = oneshot::channel();
        self.desk.post(&question.workspace, Message::Sweep(Some(reply)))?;
        let _ = swept.await;
        self.read_once(question, OnLapse::Answer).await?.ok_or_else(refusals::store_failing)
    }

    async fn read_once(
        &self,
        question: &Arc<Question>,
        on_lapse: OnLapse,
    ) -> Result<Option<Reading>, ProtocolError> {
        let question = question.clone();
        let reading = self.readers.read(move |reader| match &question.query {
            Query::ListWorkspaces(input) => list_workspaces(reader.connection, input).map(Some),
            query => reader.within(&question.workspace, |snapshot| {
                if on_lapse == OnLapse::GiveUp && snapshot.has_lapse_due()? {
                    return Ok(None);
                }
                snapshot.answer(&question.principal, query).map(Some)
            }),
        });
        reading.await
    }
}

#[derive(Clone, Copy, PartialEq)]
enum OnLapse {
    GiveUp,
    Answer,
}
