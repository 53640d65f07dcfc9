//! An HTTP client that sends exactly what it is told to, and judges nothing.

use std::{io, time::Duration};

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};

/// Generous, so that a loaded machine passes and a hang still fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// Sends requests below one base URL, each on a new connection.
#[derive(Debug, Clone)]
pub struct Wire {
    base_url: String,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

/// A whole answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// Its status.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: String,
}

impl Reply {
    /// The values of a header, joined by commas, if it has any.
    pub fn header(&self, name: &str) -> Option<String> {
        let values = self.headers.get_all(name).iter();
        let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    /// The body as JSON, or `null` if it is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl Wire {
    /// A client of `base_url`. For `https` it trusts the system's roots, or `SSL_CERT_FILE`.
    pub fn new(base_url: &str) -> io::Result<Self> {
        #[expect(deprecated, reason = "ring is the provider that the program is built with")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = HttpsConnectorBuilder::new();
        let builder = if base_url.starts_with("https:") {
            builder.with_provider_and_native_roots(provider)?
        } else {
            let config = rustls::ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()
                .map_err(io::Error::other)?
                .with_root_certificates(rustls::RootCertStore::empty());
            builder.with_tls_config(config.with_no_client_auth())
        };
        let connector = builder.https_or_http().enable_http1().build();
        let client =
            Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector);
        Ok(Self { base_url: base_url.trim_end_matches('/').to_owned(), client })
    }

    /// Sends one request.
    pub async fn send(
        &self,
        verb: &str,
        path: &str,
        headers: &[(&str, impl AsRef<str>)],
        body: impl Into<Bytes>,
    ) -> io::Result<Reply> {
        let start = http::Request::builder().method(verb).uri(format!("{}{path}", self.base_url));
        let head = headers.iter().fold(start, |it, (name, value)| it.header(*name, value.as_ref()));
        let request = head.body(Full::new(body.into())).map_err(io::Error::other)?;
        let exchange = async {
            let response = self.client.request(request).await.map_err(io::Error::other)?;
            let (head, body) = response.into_parts();
            let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
            let body = String::from_utf8_lossy(&body).into_owned();
            Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
        };
        tokio::time::timeout(PATIENCE, exchange).await?
    }
}
