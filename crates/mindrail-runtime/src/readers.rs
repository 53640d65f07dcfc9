//! The connections that queries run on, beside the writers.

use std::sync::Arc;

use mindrail_application::internal_error;
use mindrail_domain::{Cache, Connection, Fault, Mode, Snapshot, Store};
use mindrail_protocol::{ProtocolError, WorkspaceId};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{Clock, refusals};

pub(crate) struct Readers {
    pool: Arc<Pool>,
    turns: Arc<Semaphore>,
}

struct Pool {
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

/// A reading transaction.
pub(crate) struct Reader<'a> {
    pub(crate) connection: &'a mut dyn Connection,
    clock: &'a dyn Clock,
}

impl Readers {
    pub(crate) fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Self {
        let turns = Arc::new(Semaphore::new(store.capacity().readers));
        Self { pool: Arc::new(Pool { store, clock, idle: Mutex::default() }), turns }
    }

    /// Runs `work` in a transaction of its own, off the async threads.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(Reader<'_>) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, ProtocolError> {
        let turn =
            self.turns.clone().acquire_owned().await.map_err(|_| refusals::shutting_down())?;
        let pool = self.pool.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            pool.read(work).map_err(refusals::of_fault)
        });
        reading.await.unwrap_or_else(|_| Err(internal_error("a query panicked")))
    }

    /// Waits for the reads that are under way, and closes the connections.
    pub(crate) async fn close(&self) {
        let all = u32::try_from(self.pool.store.capacity().readers).unwrap_or(u32::MAX);
        let _turns = self.turns.acquire_many(all).await;
        self.turns.close();
        let idle = std::mem::take(&mut *self.pool.idle.lock());
        let _ = tokio::task::spawn_blocking(|| drop(idle)).await;
    }
}

impl Pool {
    fn read<T>(&self, work: impl FnOnce(Reader<'_>) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.idle.lock().pop();
        let mut connection = idle.map_or_else(|| self.store.connect(Mode::Read), Ok)?;
        let result = (connection.begin().map_err(Fault::from))
            .and_then(|()| work(Reader { connection: &mut *connection, clock: &*self.clock }));
        connection.rollback();
        self.idle.lock().push(connection);
        result
    }
}

impl Reader<'_> {
    /// Runs `work` on one workspace.
    pub(crate) fn within<T>(
        self,
        workspace: &WorkspaceId,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let head = self.connection.enter(workspace, false)?;
        let now = self.connection.now().unwrap_or_else(|| self.clock.now());
        work(&mut Snapshot::open(self.connection, &mut Cache::default(), (workspace, head), now)?)
    }
}
