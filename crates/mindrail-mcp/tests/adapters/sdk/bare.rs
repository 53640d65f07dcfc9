//! The SDK's HTTP service, driven in process.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    response::{IntoResponse, Response},
};
use futures_util::future::maybe_done;
use mindrail_application::CancellationToken;
use mindrail_http::{Admitted, Endpoint, Gate, GateConfig, Rejection, Report, Transport};
use mindrail_mcp::refusals::{Channel, Era, Mode};
use mindrail_testkit::{Reply, Spy};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService,
    session::{SessionManager, local::LocalSessionManager, never::NeverSessionManager},
};
use tower::ServiceExt;

use super::puppet::Puppet;
use crate::{
    message::{Message, channel_of},
    soon,
};

pub(super) const MAX_BODY: usize = 4096;
pub(super) const NO_ROOM: &str = "no room for a handler";

pub(super) struct Bare {
    pub(super) puppet: Puppet,
    pub(super) stop: CancellationToken,
    sheds: Arc<AtomicBool>,
    sessions: Option<Arc<LocalSessionManager>>,
    router: Router,
}

impl Bare {
    pub(super) fn new(mode: Mode) -> Self {
        Self::expiring_after(mode, Duration::from_secs(300))
    }

    pub(super) fn expiring_after(mode: Mode, idle: Duration) -> Self {
        let (puppet, stop, sheds) = Default::default();
        let mut bare = Self { puppet, stop, sheds, sessions: None, router: Router::new() };
        let config = StreamableHttpServerConfig::default()
            .with_max_request_body_bytes(MAX_BODY)
            .with_cancellation_token(bare.stop.clone());
        bare.router = match mode {
            Mode::Stateless => bare.service(
                Arc::<NeverSessionManager>::default(),
                config.with_legacy_session_mode(false).with_json_response(true),
            ),
            Mode::Stateful => {
                let mut sessions = LocalSessionManager::default();
                sessions.session_config.keep_alive = Some(idle);
                let sessions = bare.sessions.insert(sessions.into()).clone();
                bare.service(sessions, config)
            }
        };
        bare
    }

    fn service(
        &self,
        sessions: Arc<impl SessionManager>,
        config: StreamableHttpServerConfig,
    ) -> Router {
        let (puppet, sheds) = (self.puppet.clone(), self.sheds.clone());
        let factory = move || match sheds.load(Ordering::Relaxed) {
            true => Err(io::Error::other(NO_ROOM)),
            false => Ok(puppet.clone()),
        };
        Router::new().route_service("/mcp", StreamableHttpService::new(factory, sessions, config))
    }

    /// From now on, the factory fails.
    pub(super) fn shed(&self) {
        self.sheds.store(true, Ordering::Relaxed);
    }

    /// From now on, MindRail's gate stands in front.
    pub(super) fn gate(&mut self) {
        let gate = Gate::new(Spy::new().application(), GateConfig::default());
        self.router = gate.mount("/mcp", Behind(self.router.clone()));
    }

    /// A message of `method`, in a new session if the era and the mode have sessions.
    pub(super) async fn message(&self, era: Era, method: &str) -> Message {
        let message = Message::sample(era, method).with("host", "localhost");
        if self.sessions.is_none() || era == Era::Inline || method == "initialize" {
            return message;
        }
        let opened = self.post(Message::sample(era, "initialize").with("host", "localhost")).await;
        message.with("mcp-session-id", opened.header("mcp-session-id").unwrap())
    }

    pub(super) async fn sessions_expired(&self) {
        let mut pace = tokio::time::interval(Duration::from_millis(2));
        while let Some(manager) = &self.sessions
            && !manager.sessions.read().await.is_empty()
        {
            pace.tick().await;
        }
    }

    async fn open(&self, verb: &str, message: &Message, body: impl Into<Bytes>) -> Response {
        let start = http::Request::builder().method(verb).uri("/mcp");
        let head = message.headers.iter().fold(start, |it, (name, value)| it.header(*name, value));
        let request = head.body(Body::from(body.into())).unwrap();
        soon(self.router.clone().oneshot(request)).await.unwrap()
    }

    pub(super) async fn send(
        &self,
        verb: &str,
        message: &Message,
        body: impl Into<Bytes>,
    ) -> Reply {
        whole(self.open(verb, message, body).await).await
    }

    pub(super) async fn post(&self, message: Message) -> Reply {
        self.send("POST", &message, message.json.to_string()).await
    }

    /// Posts a message whose handler hangs, and runs `meanwhile` once it does.
    pub(super) async fn interrupt(&self, message: Message, meanwhile: impl Future) -> Reply {
        let message = message.with("x-act", "hang");
        let mut opening =
            maybe_done(Box::pin(self.open("POST", &message, message.json.to_string())));
        // A subscription is acknowledged first, and an interruption must not race with that.
        if message.json["method"] == "subscriptions/listen" {
            (&mut opening).await;
        }
        let reply = async {
            (&mut opening).await;
            whole(Pin::new(&mut opening).take_output().unwrap()).await
        };
        let interruption = async {
            self.puppet.hanging.notified().await;
            meanwhile.await;
            std::future::pending().await
        };
        tokio::select! {
            reply = reply => reply,
            never = interruption => never,
        }
    }
}

async fn whole(response: Response) -> Reply {
    let (head, body) = response.into_parts();
    let body = soon(axum::body::to_bytes(body, usize::MAX)).await.unwrap();
    let body = String::from_utf8(body.into()).unwrap();
    Reply { status: head.status.as_u16(), headers: head.headers, body }
}

pub(super) fn channel(reply: &Reply) -> Option<Channel> {
    channel_of(reply.status, &reply.body, "probe")
}

struct Behind(Router);

impl Endpoint for Behind {
    const TRANSPORT: Transport = Transport::Mcp;

    fn reject(&self, rejection: Rejection) -> Response {
        mindrail_mcp::reject("/mcp", rejection)
    }

    async fn serve(&self, request: Admitted, _: &mut Report) -> Response {
        let request = http::Request::from_parts(request.head, Body::from(request.body));
        self.0.clone().oneshot(request).await.into_response()
    }
}
