//! The routes for whoever runs the server: `/healthz`, `/readyz` and `/metrics`.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::get,
};
use mindrail_application::{Secret, internal_error};
use mindrail_http::{Cause, bearer, envelope};
use mindrail_protocol::{ErrorCode, ProtocolError, Role};
use mindrail_runtime::Runtime;
use tokio::{sync::Mutex, time::timeout};

use crate::metrics::Metrics;

/// How long a probe or a scrape waits for the store.
const STORE_PATIENCE: Duration = Duration::from_secs(3);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What these routes look at.
pub(crate) struct Operating {
    runtime: Runtime,
    metrics: Arc<Metrics>,
    metrics_token: Option<[u8; 32]>,
    /// Probes need no token, so they take turns and cannot crowd the store's readers.
    probing: Mutex<()>,
}

impl Operating {
    pub(crate) fn new(
        runtime: Runtime,
        metrics: Arc<Metrics>,
        token: Option<&Secret>,
    ) -> Arc<Self> {
        let metrics_token = token.map(|token| Secret::digest(token.expose()));
        Arc::new(Self { runtime, metrics, metrics_token, probing: Mutex::default() })
    }

    pub(crate) fn routes(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/healthz", get(async || plain(StatusCode::OK, "ok\n")))
            .route("/readyz", get(readiness))
            .route("/metrics", get(scrape))
            .with_state(Arc::clone(self))
    }

    /// For connections past the bound. A busy server can still be probed and measured.
    pub(crate) fn overflow_routes(self: &Arc<Self>) -> Router {
        let metrics = Arc::clone(&self.metrics);
        self.routes().fallback(async move |uri: Uri| {
            metrics.turned_away();
            let rejection = Cause::Overload.because(
                "The server has too many open connections. Send the same request again shortly.",
            );
            let mut answer = mindrail_mcp::reject(uri.path(), rejection);
            answer.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
            answer
        })
    }

    /// The totals span workspaces, so no token of a single workspace may read them.
    async fn check_scraper(&self, headers: &HeaderMap) -> Result<(), ProtocolError> {
        let token = bearer(headers)?;
        // Digests are compared, so the time taken says nothing of the token.
        if self.metrics_token == Some(Secret::digest(token))
            || self.runtime.application().authenticate(token).await?.role == Role::Admin
        {
            return Ok(());
        }
        Err(ProtocolError::new(
            ErrorCode::ActorNotAuthorized,
            "Metrics span all workspaces. Use the server's MINDRAIL_METRICS_TOKEN, or the admin's.",
        ))
    }
}

async fn readiness(State(operating): State<Arc<Operating>>) -> Response {
    let check = async {
        let _turn = operating.probing.lock().await;
        operating.runtime.check_store().await
    };
    match timeout(STORE_PATIENCE, check).await {
        Ok(Ok(())) => plain(StatusCode::OK, "ok\n"),
        _ => plain(StatusCode::SERVICE_UNAVAILABLE, "the store is not available\n"),
    }
}

async fn scrape(State(operating): State<Arc<Operating>>, headers: HeaderMap) -> Response {
    if let Err(refusal) = operating.check_scraper(&headers).await {
        return envelope(&refusal.into());
    }
    let Operating { runtime, metrics, .. } = &*operating;
    // The other figures matter most when the store is down, so this one is then left unknown.
    let pending = timeout(STORE_PATIENCE, runtime.pending_approvals()).await;
    metrics
        .pending_approvals
        .set(pending.ok().and_then(Result::ok).map_or(f64::NAN, |it| it as f64));
    metrics.waiters.set(runtime.waiters() as f64);
    match metrics.page() {
        Ok(page) => {
            ([(header::CONTENT_TYPE, OPEN_METRICS)], plain(StatusCode::OK, page)).into_response()
        }
        Err(cause) => envelope(&internal_error(cause).into()),
    }
}

fn plain(status: StatusCode, text: impl IntoResponse) -> Response {
    (status, [(header::CACHE_CONTROL, "no-store")], text).into_response()
}
