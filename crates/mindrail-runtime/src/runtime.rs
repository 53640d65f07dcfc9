//! Starting and stopping, and the dispatcher.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use async_trait::async_trait;
use mindrail_application::{Application, Dispatcher, Secret, internal_error};
use mindrail_domain::{Mode, Order, Store};
use mindrail_protocol::*;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Clock, Settings,
    authentication::Tokens,
    desk::Desk,
    job::{Job, JobId, Message, Reply},
    queries::{Followers, Question},
    quota::Quota,
    readers::Readers,
    refusals,
    timers::Timers,
    writer::Writer,
};

/// How soon after another server's commit this one looks for new deadlines.
const CATCH_UP: std::time::Duration = std::time::Duration::from_secs(1);

/// MindRail's rules, running over a store. Clones share it, and it stops with the last of them.
#[derive(Clone)]
pub struct Runtime(Arc<Owner>);

/// Stops the threads, which hold the shared state but not this.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub(crate) struct Shared {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) settings: Settings,
    pub(crate) admin_digest: Option<[u8; 32]>,
    pub(crate) desk: Desk,
    pub(crate) readers: Readers,
    pub(crate) timers: Timers,
    pub(crate) tokens: Tokens,
    pub(crate) followers: Followers,
    pub(crate) waiter_quota: Quota,
    pub(crate) query_quota: Quota,
    /// The random parts of ids. One source for all writers, so that a seed fixes them.
    pub(crate) salts: Mutex<fastrand::Rng>,
    pub(crate) closing: CancellationToken,
    writers: TaskTracker,
    jobs: AtomicU64,
}

impl Runtime {
    /// Starts on `store`, and creates the workspace `default` if that is missing.
    ///
    /// It must be called within a Tokio runtime. The cause of a failure is in the log.
    pub async fn start(
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
        settings: Settings,
    ) -> Result<Self, ProtocolError> {
        let shared = Arc::new(Shared {
            admin_digest: settings.admin_token.as_ref().map(|it| Secret::digest(it.expose())),
            desk: Desk::new(settings.max_queued),
            readers: Readers::new(store.clone(), clock.clone()),
            timers: Timers::default(),
            tokens: Tokens::default(),
            followers: Followers::default(),
            waiter_quota: Quota::new(settings.max_waiters),
            query_quota: Quota::new(settings.max_queued),
            salts: Mutex::new(fastrand::Rng::with_seed(settings.seed.unwrap_or(fastrand::u64(..)))),
            closing: CancellationToken::new(),
            writers: TaskTracker::new(),
            jobs: AtomicU64::new(0),
            store,
            clock,
            settings,
        });
        let runtime = Self(Arc::new(Owner(shared.clone())));
        let starting = shared.clone();
        tokio::task::spawn_blocking(move || starting.start_writers())
            .await
            .map_err(internal_error)??;

        let create = CreateWorkspace { name: Text::clipped("Default") };
        match runtime.as_admin(WorkspaceId::DEFAULT, create).await {
            Err(error) if error.code != ErrorCode::Conflict => return Err(error),
            _ => {}
        }
        // Each sweep sets its workspace's timer.
        for workspace in runtime.workspaces().await? {
            shared.desk.post(&workspace, Message::Sweep(None))?;
        }
        tokio::spawn(shared.closing.clone().run_until_cancelled_owned(shared.sweep_on_time()));
        Ok(runtime)
    }

    /// This runtime as all three ports, for the adapters.
    pub fn application(&self) -> Application {
        let ports = Arc::new(self.clone());
        Application::new(ports.clone(), ports.clone(), ports)
    }

    /// Whether the store answers a read.
    pub async fn check_store(&self) -> Result<(), ProtocolError> {
        self.shared().readers.read(|reader| reader.within(&WorkspaceId::DEFAULT, |_| Ok(()))).await
    }

    /// How many calls are waiting on this server.
    pub fn waiters(&self) -> usize {
        self.shared().waiter_quota.total()
    }

    /// How many permission requests wait for a human, in all workspaces.
    pub async fn pending_approvals(&self) -> Result<u64, ProtocolError> {
        let mut pending = 0;
        for id in self.workspaces().await? {
            pending += self.as_admin(id, GetWorkspaceSummary::default()).await?.pending_requests;
        }
        Ok(pending)
    }

    /// Refuses new requests, answers the waiters with `UNAVAILABLE`, and finishes what is queued.
    pub async fn shutdown(&self) {
        let shared = self.shared();
        shared.close();
        shared.readers.close().await;
        shared.writers.wait().await;
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.0
    }

    async fn as_admin<I: Input>(
        &self,
        at: WorkspaceId,
        input: I,
    ) -> Result<I::Output, ProtocolError> {
        let request = Request { workspace_id: Some(at), ..Request::new(input) };
        let response = self.dispatch(&Principal::ADMIN, request, CancellationToken::new()).await;
        response.outcome?.parse().map_err(internal_error)
    }

    async fn workspaces(&self) -> Result<Vec<WorkspaceId>, ProtocolError> {
        let (mut all, mut cursor) = (Vec::new(), None);
        loop {
            let list = ListWorkspaces { limit: PageLimit::MAX, cursor };
            let page = self.as_admin(WorkspaceId::DEFAULT, list).await?;
            all.extend(page.items.into_iter().map(|workspace| workspace.id));
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(all);
            }
        }
    }
}

impl Shared {
    fn start_writers(self: Arc<Self>) -> Result<(), ProtocolError> {
        for _ in 0..self.store.capacity().writers {
            let connection =
                self.store.connect(Mode::Write).map_err(|it| refusals::of_store(&it))?;
            let writer = Writer { shared: self.clone(), connection };
            let running = self.writers.token();
            let thread = std::thread::Builder::new().name("mindrail-writer".into());
            let work = move || {
                writer.run();
                drop(running);
            };
            thread.spawn(work).map_err(internal_error)?;
        }
        let weak = Arc::downgrade(&self);
        self.store.listen(Arc::new(move |workspace| {
            if let Some(shared) = weak.upgrade() {
                shared.desk.stir(workspace);
                shared.followers.announce(workspace);
                // The other server may have set a deadline, and may not live to see it.
                shared.timers.hasten(workspace, shared.clock.now() + CATCH_UP);
            }
        }));
        Ok(())
    }

    async fn sweep_on_time(self: Arc<Self>) {
        loop {
            let workspace = self.timers.next_due(&*self.clock).await;
            let _ = self.desk.post(&workspace, Message::Sweep(None));
        }
    }

    fn close(&self) {
        self.closing.cancel();
        self.desk.close();
        self.writers.close();
    }

    async fn command(
        &self,
        order: Order,
        cancel: CancellationToken,
    ) -> Result<Reply, ProtocolError> {
        let id = self.jobs.fetch_add(1, Ordering::Relaxed);
        let may_wait = order.call().wait_seconds() > WaitSeconds::MIN;
        let waiting_since = may_wait.then(|| self.clock.now());
        let workspace = order.workspace_id().clone();
        let (reply, mut replied) = oneshot::channel();
        let job = Job { id, order, waiting_since, permit: None, cancel: cancel.clone(), reply };
        self.desk.post(&workspace, Message::Run(Box::new(job)))?;
        if !may_wait {
            return replied.await.map_err(|_| refusals::store_failing());
        }

        let mut leaving = Leaving { desk: &self.desk, workspace, job: Some(id) };
        let reply = match cancel.run_until_cancelled(&mut replied).await {
            Some(reply) => reply,
            // The job may be in a commit just now, and then its true answer is still to come.
            None => {
                leaving.announce();
                replied.await
            }
        };
        leaving.job = None;
        reply.map_err(|_| refusals::cancelled())
    }
}

/// Frees a waiter's place when its caller goes, also by dropping the call.
struct Leaving<'a> {
    desk: &'a Desk,
    workspace: WorkspaceId,
    job: Option<JobId>,
}

impl Leaving<'_> {
    fn announce(&mut self) {
        if let Some(job) = self.job.take() {
            let _ = self.desk.post(&self.workspace, Message::Leave(job));
        }
    }
}

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.announce();
    }
}

#[async_trait]
impl Dispatcher for Runtime {
    async fn dispatch(
        &self,
        principal: &Principal,
        request: Request,
        cancel: CancellationToken,
    ) -> Response {
        let (shared, echo) = (self.shared(), Echo::of(&request));
        // An embedder's authorizer may have let anything through.
        if let Err(error) = principal.check(&request) {
            return Response::new(echo, Err(error));
        }
        if let Call::Query(query) = &request.call {
            let workspace = principal.claim(&request).workspace_id.clone();
            let question =
                Question { principal: principal.clone(), workspace, query: query.clone() };
            let outcome = shared.query(question, request.call.wait_seconds(), cancel).await;
            return Response::new(echo, outcome);
        }
        let reply = shared.command(Order::new(principal, request), cancel).await;
        let (outcome, replayed) = reply.unwrap_or_else(|error| (Err(error), false));
        Response { replayed: Some(replayed), ..Response::new(echo, outcome) }
    }
}
