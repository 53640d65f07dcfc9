//! One HTTP exchange.

use std::{
    error::Error,
    io,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use mindrail_protocol::{Operation, Response};

use crate::{ClientError, ServerUrl, SetupError, trust};

/// Well above the largest answer that the protocol's limits allow.
const MAX_ANSWER_BYTES: usize = 32 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A pool of connections to one server.
pub(crate) struct Transport {
    pub(crate) url: ServerUrl,
    http: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    has_ca_file: bool,
    has_answered: AtomicBool,
}

/// What came of one exchange.
pub(crate) struct Attempt {
    pub(crate) answer: Result<Response, ClientError>,
    pub(crate) retry_after: Option<Duration>,
}

impl From<ClientError> for Attempt {
    fn from(error: ClientError) -> Self {
        Self { answer: Err(error), retry_after: None }
    }
}

impl Transport {
    pub(crate) fn new(url: ServerUrl, ca_file: Option<&Path>) -> Result<Self, SetupError> {
        let tls = trust::config(&url, ca_file)?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let http =
            Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
        Ok(Self { url, http, has_ca_file: ca_file.is_some(), has_answered: AtomicBool::new(false) })
    }

    /// Whether the server has ever sent an envelope.
    pub(crate) fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub(crate) async fn post(
        &self,
        operation: Operation,
        authorization: &HeaderValue,
        body: Bytes,
        timeout: Duration,
    ) -> Attempt {
        let exchange = self.exchange(operation, authorization, body);
        match tokio::time::timeout(timeout, exchange).await {
            Ok(attempt) => attempt.unwrap_or_else(Attempt::from),
            Err(_) => self.no_answer(format!("timed out after {timeout:?}")).into(),
        }
    }

    async fn exchange(
        &self,
        operation: Operation,
        authorization: &HeaderValue,
        body: Bytes,
    ) -> Result<Attempt, ClientError> {
        let request = http::Request::post(format!("{}{}", self.url, operation.path()))
            .header(header::AUTHORIZATION, authorization)
            .header(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))
            .body(Full::new(body))
            .map_err(|cause| self.not_mindrail(cause))?;
        let response = self.http.request(request).await.map_err(|error| self.explain(&error))?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() {
                self.not_mindrail("the answer is too large")
            } else {
                self.no_answer(root_cause(&*error))
            }
        })?;

        let answer = serde_json::from_slice(&body.to_bytes()).map_err(|_| match head.status {
            // What a reverse proxy says while the server behind it is away or busy.
            StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => self.no_answer(format!("HTTP {}", head.status)),
            status => self.not_mindrail(format!("HTTP {status}")),
        });
        self.has_answered.fetch_or(answer.is_ok(), Ordering::Relaxed);
        let retry_after = (head.headers.get(header::RETRY_AFTER))
            .and_then(|seconds| seconds.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        Ok(Attempt { answer, retry_after })
    }

    fn explain(&self, error: &hyper_util::client::legacy::Error) -> ClientError {
        let root = root_cause(error);
        let (url, cause) = (self.url.clone(), root.to_string());
        if !error.is_connect() {
            return ClientError::NoAnswer { url, cause };
        }
        if let Some(error) = root.downcast_ref() {
            return ClientError::Untrusted {
                url,
                cause,
                advice: trust::advice(error, self.has_ca_file),
            };
        }
        match root.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(io::ErrorKind::ConnectionRefused) => ClientError::NoServer { url },
            _ => ClientError::Unreachable { url, cause },
        }
    }

    fn no_answer(&self, cause: impl ToString) -> ClientError {
        ClientError::NoAnswer { url: self.url.clone(), cause: cause.to_string() }
    }

    pub(crate) fn not_mindrail(&self, cause: impl ToString) -> ClientError {
        ClientError::NotMindRail { url: self.url.clone(), cause: cause.to_string() }
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // An `io::Error` skips the error that it wraps when asked for its source.
    let inner = match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    };
    inner.map_or(error, root_cause)
}
