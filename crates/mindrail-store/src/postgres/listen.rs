//! Hearing of other servers' commits.

use std::{convert::Infallible, future::poll_fn, sync::Arc, time::Duration};

use mindrail_domain::Listener;
use tokio::{sync::watch, time::sleep};
use tokio_postgres::AsyncMessage;

use super::{
    endpoint::{Endpoint, within},
    failure::Failure,
    link::{EventLoop, PATIENCE},
    sql::{CHANNEL, SETTINGS},
};

/// A connection that only listens would never notice that it is dead, so it asks this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Ear {
    pub(super) endpoint: Arc<Endpoint>,
    /// What this server's own announcements start with.
    pub(super) own_mark: String,
    pub(super) listener: Listener,
}

impl Ear {
    /// Listens on a thread of its own, until the sender of `store` is dropped.
    pub(super) fn start(self, mut store: watch::Receiver<()>) -> Result<(), Failure> {
        let events = EventLoop::new()?;
        let listen = async move {
            tokio::select! {
                _ = store.changed() => Ok(()),
                never = self.keep_listening() => match never {},
            }
        };
        let thread = std::thread::Builder::new().name("mindrail-listener".into());
        thread.spawn(move || events.run(listen))?;
        Ok(())
    }

    async fn keep_listening(&self) -> Infallible {
        let mut is_reported = false;
        loop {
            let Err(cause) = self.listen(&mut is_reported).await;
            if !std::mem::replace(&mut is_reported, true) {
                tracing::warn!(%cause, "cannot hear other servers' commits; polling until it can");
            }
            sleep(RETRY_INTERVAL).await;
            (self.listener)(None);
        }
    }

    async fn listen(&self, is_reported: &mut bool) -> Result<Infallible, Failure> {
        let (client, mut wire) = self.endpoint.connect().await?;
        let ask = async |sql: &str| {
            within(PATIENCE, async { Ok(client.batch_execute(sql).await?) }).await
        };
        let check = async {
            ask(SETTINGS).await?;
            ask(&format!("SET lock_timeout = 0; LISTEN {CHANNEL}")).await?;
            if std::mem::take(is_reported) {
                tracing::info!("hearing other servers' commits again");
            }
            // Anything may have been committed while nobody listened.
            (self.listener)(None);
            loop {
                sleep(CHECK_INTERVAL).await;
                within(PATIENCE, async { Ok(client.check_connection().await?) }).await?;
            }
        };
        let hear = async {
            loop {
                let message = poll_fn(|context| wire.poll_message(context)).await;
                if let AsyncMessage::Notification(news) = message.ok_or(Failure::Lost)?? {
                    self.report(news.payload());
                }
            }
        };
        tokio::select! {
            failure = check => failure,
            failure = hear => failure,
        }
    }

    fn report(&self, payload: &str) {
        let (mark, workspace) = payload.split_once(' ').unwrap_or_default();
        if mark != self.own_mark {
            (self.listener)(workspace.parse().ok().as_ref());
        }
    }
}
