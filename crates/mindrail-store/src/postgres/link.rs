//! One session with the database, used by blocking calls.
//!
//! Each has an event loop of its own that runs on the calling thread, so a round trip costs no
//! hand-over between threads.

use std::{collections::HashMap, time::Duration};

use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Row, Statement, types::ToSql};

use super::{
    endpoint::{Endpoint, Wire, drive, within},
    failure::Failure,
    schema,
    sql::{SETTINGS, Sql, Step},
};

/// How long a round trip may take. Large reads and writes are split, so none is long by nature.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Link {
    client: Client,
    wire: Wire,
    prepared: HashMap<Sql, Statement>,
    events: EventLoop,
}

impl Link {
    pub(super) fn open(endpoint: &Endpoint) -> Result<Self, Failure> {
        let events = EventLoop::new()?;
        let (client, wire) = events.run(async {
            let (client, mut wire) = endpoint.connect().await?;
            let set_up = async {
                client.batch_execute(SETTINGS).await?;
                // A newer release may have migrated it since this server started.
                schema::version(&client).await
            };
            within(PATIENCE, drive(&mut wire, set_up)).await?;
            Ok((client, wire))
        })?;
        Ok(Self { client, wire, prepared: HashMap::new(), events })
    }

    /// Sends the steps together, and returns the last one's rows if all succeed.
    pub(super) fn send(&mut self, steps: &[Step], patience: Duration) -> Result<Vec<Row>, Failure> {
        let Self { client, wire, prepared, events } = self;
        let exchange = async {
            for Step { sql, .. } in steps {
                if !prepared.contains_key(sql) {
                    prepared.insert(*sql, client.prepare(&sql.text()).await?);
                }
            }
            let mut replies = Vec::with_capacity(steps.len());
            for Step { sql, parameters } in steps {
                let parameters = parameters.iter().map(|it| &**it as &dyn ToSql);
                let mut reply = Box::pin(client.query_raw(&prepared[sql], parameters));
                // The first poll queues the statement, and can only end in a failure to do so.
                reply.as_mut().now_or_never().transpose()?;
                replies.push(reply);
            }
            let mut rows = Vec::new();
            for reply in replies {
                rows = reply.await?.try_collect().await?;
            }
            Ok(rows)
        };
        events.run(within(patience, drive(wire, exchange)))
    }

    /// Sends a statement whose reply does not matter, and does not wait.
    pub(super) fn post(&mut self, sql: &str) -> Result<(), Failure> {
        self.client.batch_execute(sql).now_or_never().transpose()?;
        (&mut self.wire).now_or_never().map_or(Ok(()), |_| Err(Failure::Lost))
    }
}

/// A runtime that may be dropped anywhere, also inside another.
pub(super) struct EventLoop(Option<Runtime>);

impl EventLoop {
    pub(super) fn new() -> Result<Self, Failure> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    pub(super) fn run<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.0.as_ref().ok_or(Failure::Lost)?.block_on(work)
    }
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
