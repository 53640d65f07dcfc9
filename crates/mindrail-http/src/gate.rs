//! The checks that stand before every route, in their order.

use std::{any::Any, convert::Infallible, sync::Arc};

use axum::{Router, body::Body, extract::Request, response::Response};
use http::{HeaderValue, Method, header, request::Parts};
use mindrail_application::{Application, internal_error};
use mindrail_protocol::{Operation, Principal};
use tower_http::catch_panic::CatchPanic;

use crate::{
    Admitted, BODY_LIMIT, Cause, Endpoint, GateConfig, IMPORT_BODY_LIMIT, Rejection, Report,
    bearer, body, browser, budget::Budget, envelope, observe::Watch, rate::RateLimit,
    routes::Routes,
};

/// Checks host and origin, then the token, then the verb, then the limits. Clones share them.
#[derive(Clone)]
pub struct Gate(Arc<Checks>);

struct Checks {
    application: Application,
    config: GateConfig,
    rate: Option<RateLimit>,
    budget: Budget,
}

impl Gate {
    /// A gate whose tokens `application` authenticates.
    pub fn new(application: Application, config: GateConfig) -> Self {
        let rate = RateLimit::new(config.rate_limit);
        let budget = Budget::new(config.bytes_in_flight);
        Self(Arc::new(Checks { application, config, rate, budget }))
    }

    /// How many tokens the rate limit remembers. Idle ones are forgotten as requests go by.
    pub fn tokens_tracked(&self) -> usize {
        self.0.rate.as_ref().map_or(0, RateLimit::tokens)
    }

    /// The protocol's HTTP routes, `/v0.1/…`, behind this gate.
    pub fn router(&self) -> Router {
        self.mount("/v0.1", Routes::new(self.0.application.clone()))
    }

    /// `endpoint` behind this gate, at `prefix` and every path below it.
    ///
    /// The routes are plain services, which take every verb. A method router would add `Allow`
    /// to a 401, and a fallback would be lost when a host nests or merges the router.
    pub fn mount<E: Endpoint>(&self, prefix: &str, endpoint: E) -> Router {
        let door = Arc::new((self.clone(), endpoint));
        let service = tower::service_fn(move |request| {
            let door = door.clone();
            async move { Ok::<_, Infallible>(door.0.0.answer(&door.1, request).await) }
        });
        let service = CatchPanic::custom(service, |_: Box<dyn Any + Send>| {
            envelope(&internal_error("an adapter panicked").into())
        });
        ["", "/", "/{*rest}"].iter().fold(Router::new(), |router, rest| {
            router.route_service(&format!("{prefix}{rest}"), service.clone())
        })
    }
}

impl Checks {
    async fn answer<E: Endpoint>(&self, endpoint: &E, request: Request) -> Response {
        let mut watch = Watch::start(self.config.observer.as_deref(), E::TRANSPORT);
        let report = &mut watch.seen.report;
        let (head, body) = request.into_parts();
        report.operation = endpoint.operation(head.uri.path());

        let (origin, answer) = match self.check_browser(&head) {
            Err(rejection) => (None, Err(rejection)),
            Ok(Some(origin))
                if let Some(answer) = browser::preflight(&head.method, &head.headers) =>
            {
                (Some(origin), Ok(answer))
            }
            Ok(origin) => (origin, self.admit(endpoint, head, body, report).await),
        };
        let mut response = answer.unwrap_or_else(|rejection| {
            report.code = Some(rejection.error.code);
            endpoint.reject(rejection)
        });
        if let Some(origin) = origin {
            browser::share_with(origin, response.headers_mut());
        }
        watch.seen.status = Some(response.status());
        response
    }

    /// The request's origin, if it has one that is allowed.
    fn check_browser(&self, head: &Parts) -> Result<Option<HeaderValue>, Rejection> {
        if !self.config.host_check.allows(&head.uri, &head.headers) {
            return Err(Cause::Host.because(
                "The Host header is not a name of this server. Use localhost, or have its \
                 operator allow the name (--allowed-host).",
            ));
        }
        match head.headers.get(header::ORIGIN) {
            Some(origin) if !self.config.allowed_origins.iter().any(|it| it.matches(origin)) => {
                Err(Cause::Origin.because(
                    "Pages from this Origin may not call this server. Have its operator allow \
                     the origin (--allowed-origin).",
                ))
            }
            origin => Ok(origin.cloned()),
        }
    }

    async fn check_caller(&self, head: &Parts) -> Result<Principal, Rejection> {
        let token = bearer(&head.headers).map_err(Rejection::of_token)?;
        let principal = self.application.authenticate(token).await.map_err(Rejection::of_token)?;
        if head.method != Method::POST {
            return Err(Cause::Verb.because("Only POST is allowed here. Send the request as one."));
        }
        if let Some(rate) = &self.rate {
            rate.check(token)?;
        }
        Ok(principal)
    }

    async fn admit<E: Endpoint>(
        &self,
        endpoint: &E,
        mut head: Parts,
        mut body: Body,
        report: &mut Report,
    ) -> Result<Response, Rejection> {
        let limit = match report.operation {
            Some(Operation::CreateTasks) => IMPORT_BODY_LIMIT,
            _ => BODY_LIMIT,
        };
        let checks = async {
            let principal = self.check_caller(&head).await?;
            let mut share = self.budget.share(principal.workspace_id.clone());
            let reading = body::read(&mut body, &mut head.headers, limit, &mut share);
            match tokio::time::timeout(self.config.body_timeout, reading).await {
                Ok(bytes) => Ok((principal, bytes?, share)),
                Err(_) => Err(Cause::SlowBody
                    .because("The body took too long to arrive. Send the same request again.")),
            }
        };
        match checks.await {
            // The share lasts until the answer, as does whatever was decoded from the body.
            Ok((principal, body, _share)) => {
                head.headers.remove(header::AUTHORIZATION);
                Ok(endpoint.serve(Admitted { principal, head, body }, report).await)
            }
            Err(rejection) => {
                if head.method == Method::POST && rejection.cause != Cause::SlowBody {
                    body::linger(body, &head.headers);
                }
                Err(rejection)
            }
        }
    }
}
