//! `/mcp`: stateless Streamable HTTP with JSON answers.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use axum::{Router, body::Body, response::Response};
use http::{HeaderValue, Method, header};
use http_body_util::Full;
use mindrail_application::Application;
use mindrail_http::{Admitted, Cause, Endpoint, Gate, Rejection, Report, Transport};
use mindrail_protocol::ErrorCode;
use rmcp::{
    model::JsonRpcError,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::json;

use crate::{Toolset, caller::Caller, handler::Handler, mend, refusals, structure};

/// The MCP adapter, for a host that mounts it alone or beside other endpoints. It can be served
/// only behind a [`Gate`]. Clones share it.
#[derive(Clone)]
pub struct McpEndpoint {
    application: Application,
    sdk: StreamableHttpService<Handler, NeverSessionManager>,
    handlers_built: Arc<AtomicU64>,
}

impl McpEndpoint {
    /// The tools and resources of `application`.
    pub fn new(application: Application) -> Self {
        let handlers_built = Arc::new(AtomicU64::new(0));
        let count = handlers_built.clone();
        let factory = move || {
            count.fetch_add(1, Ordering::Relaxed);
            Ok(Handler::Http)
        };
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let sdk =
            StreamableHttpService::new(factory, Arc::<NeverSessionManager>::default(), config);
        Self { application, sdk, handlers_built }
    }

    /// `/mcp`, behind `gate`.
    pub fn mount(&self, gate: &Gate) -> Router {
        gate.mount("/mcp", Mounted(self.clone()))
    }

    /// How many messages have reached the SDK, which builds a handler for each.
    pub fn handlers_built(&self) -> u64 {
        self.handlers_built.load(Ordering::Relaxed)
    }
}

struct Mounted(McpEndpoint);

impl Endpoint for Mounted {
    const TRANSPORT: Transport = Transport::Mcp;

    fn reject(&self, rejection: Rejection) -> Response {
        refusals::http_reply(rejection)
    }

    async fn serve(&self, request: Admitted, report: &mut Report) -> Response {
        self.pass_to_sdk(request, report).await.unwrap_or_else(|rejection| {
            report.code = Some(rejection.error.code);
            self.reject(rejection)
        })
    }
}

impl Mounted {
    async fn pass_to_sdk(
        &self,
        request: Admitted,
        report: &mut Report,
    ) -> Result<Response, Rejection> {
        if !matches!(request.head.uri.path(), "/mcp" | "/mcp/") {
            return Err(Cause::Route.because("No such path. Send MCP messages to /mcp itself."));
        }
        let toolset = toolset(request.head.uri.query().unwrap_or_default())?;
        request.require_json()?;

        let Admitted { principal, mut head, mut body, .. } = request;
        if body.starts_with("\u{feff}".as_bytes()) {
            body = body.slice(3..);
        }
        let caller = Arc::new(Caller::new(self.0.application.clone(), principal, toolset));
        // The SDK insists on both of these. The answer is JSON anyway, and the gate judged the host.
        let both = const { HeaderValue::from_static("application/json, text/event-stream") };
        head.headers.insert(header::ACCEPT, both);
        head.headers.insert(header::HOST, const { HeaderValue::from_static("localhost") });

        let relay = Relay { caller, report };
        let ask = |headers, body| {
            let mut request = http::Request::new(Full::new(body));
            *request.method_mut() = Method::POST;
            *request.headers_mut() = headers;
            request.extensions_mut().insert(relay.caller.clone());
            self.0.sdk.handle(request)
        };
        let mut reply = ask(head.headers.clone(), body.clone()).await.map(Body::new);
        let was_reached = || relay.caller.was_reached.load(Ordering::Relaxed);
        // Looking for a loose call only after the SDK's refusal spares every other a second parse.
        if !was_reached()
            && let Some(mended) = serde_json::from_slice(&body).ok().and_then(mend::loose_call)
        {
            reply = ask(head.headers, mended.to_string().into()).await.map(Body::new);
        }
        if !was_reached() {
            reply = sdks_own(reply, &relay.caller).await?;
        }
        let envelope = relay.caller.structure.lock().take();
        if let Some(envelope) = envelope {
            reply = structure::added(reply, &envelope).await;
        }
        let no_store = const { HeaderValue::from_static("no-store") };
        reply.headers_mut().insert(header::CACHE_CONTROL, no_store);
        Ok(reply)
    }
}

/// An answer that the SDK made alone. If it is a refusal, it is noted, short and JSON.
async fn sdks_own(reply: Response, caller: &Caller) -> Result<Response, Rejection> {
    let (head, body) = reply.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let body = match serde_json::from_slice::<JsonRpcError>(&body) {
        Ok(mut refusal) => {
            caller.report.lock().code = Some(ErrorCode::InvalidInput);
            mend::shorten(&mut refusal.error);
            json!(refusal).to_string().into()
        }
        Err(_) if head.status.is_client_error() => {
            return Err(Cause::Malformed.because(String::from_utf8_lossy(&body)));
        }
        Err(_) => body,
    };
    Ok(Response::from_parts(head, body.into()))
}

/// Hands the gate what the handler's task has noted, also when the caller leaves.
struct Relay<'a> {
    caller: Arc<Caller>,
    report: &'a mut Report,
}

impl Drop for Relay<'_> {
    fn drop(&mut self) {
        *self.report = std::mem::take(&mut self.caller.report.lock());
    }
}

fn toolset(query: &str) -> Result<Toolset, Rejection> {
    let name = query.split('&').find_map(|pair| pair.strip_prefix("toolset="));
    name.map_or(Ok(Toolset::Full), str::parse).map_err(|rule| {
        Cause::Malformed.because(format!("toolset: {rule}. Correct the server's URL."))
    })
}
