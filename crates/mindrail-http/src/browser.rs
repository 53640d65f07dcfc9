//! What keeps web pages out: the `Host` check, the `Origin` check and CORS.

use std::{net::IpAddr, str::FromStr};

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header, uri::Authority};

/// Why a setting is not an origin or a host name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidAddress {
    /// It is not an origin.
    #[error("must be a scheme and a host with no path or wildcard, such as https://app.example")]
    Origin,
    /// It is not a host name.
    #[error("must be a host name with no scheme, path or wildcard, such as mindrail.example")]
    Host,
}

/// An origin whose pages may call, such as `https://app.example`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedOrigin(String);

impl FromStr for AllowedOrigin {
    type Err = InvalidAddress;

    /// Spells it as a browser does: in lower case, with no default port and no final slash.
    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let text = text.trim().to_ascii_lowercase();
        let uri: Uri = text.parse().map_err(|_| InvalidAddress::Origin)?;
        let is_bare = uri.path() == "/" && !text.contains(['*', '@', '?', '#']);
        let (Some(scheme), Some(host), true) = (uri.scheme_str(), uri.host(), is_bare) else {
            return Err(InvalidAddress::Origin);
        };
        Ok(Self(match (scheme, uri.port_u16()) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        }))
    }
}

impl AllowedOrigin {
    pub(crate) fn matches(&self, origin: &HeaderValue) -> bool {
        origin.as_bytes().eq_ignore_ascii_case(self.0.as_bytes())
    }
}

/// A name by which the server may be reached, on any port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedHost(String);

impl FromStr for AllowedHost {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        match text.trim().parse::<Authority>() {
            Ok(authority) if !text.contains(['*', '@']) => Ok(Self(authority.host().to_owned())),
            _ => Err(InvalidAddress::Host),
        }
    }
}

/// Which `Host` a request may name. The check stops a page that rebinds its own name to loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostCheck {
    /// Any.
    Any,
    /// `localhost`, a loopback address, or one of these.
    LoopbackOr(Vec<AllowedHost>),
}

impl HostCheck {
    /// Whether a request with this target and these headers passes.
    pub fn allows(&self, uri: &Uri, headers: &HeaderMap) -> bool {
        let Self::LoopbackOr(allowed) = self else { return true };
        let authority = match headers.get(header::HOST) {
            Some(host) => Authority::try_from(host.as_bytes()).ok(),
            None => uri.authority().cloned(),
        };
        authority.is_some_and(|authority| {
            let host = authority.host();
            host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
                || host.eq_ignore_ascii_case("localhost")
                || allowed.iter().any(|name| host.eq_ignore_ascii_case(&name.0))
        })
    }
}

/// The answer to a listed origin's request, if that is a preflight.
pub(crate) fn preflight(method: &Method, headers: &HeaderMap) -> Option<Response> {
    if method != Method::OPTIONS || !headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD) {
        return None;
    }
    let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let usual = HeaderValue::from_static("authorization, content-type");
    let granted = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST")),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.unwrap_or(usual)),
        (header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600")),
    ];
    Some((StatusCode::NO_CONTENT, granted).into_response())
}

/// Lets the pages of a listed origin read an answer.
pub(crate) fn share_with(origin: HeaderValue, headers: &mut HeaderMap) {
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let exposed = HeaderValue::from_static("retry-after, www-authenticate");
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.append(header::VARY, HeaderValue::from_static("origin"));
}
