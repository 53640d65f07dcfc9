//! Finds the bearer token in a request.

use http::{HeaderMap, header};
use mindrail_protocol::{ErrorCode, ProtocolError};

/// The token in `Authorization`, or an `UNAUTHENTICATED` that says what is wrong with the header.
pub fn bearer(headers: &HeaderMap) -> Result<&str, ProtocolError> {
    let refuse = |cause: &str| {
        let message = format!("{cause} Send the header Authorization: Bearer TOKEN.");
        Err(ProtocolError::new(ErrorCode::Unauthenticated, message))
    };
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let value = match (values.next(), values.next()) {
        (None, _) => return refuse("The request has no token."),
        (Some(value), None) => value,
        (Some(_), Some(_)) => return refuse("The request has more than one Authorization header."),
    };
    let Ok(value) = value.to_str() else {
        return refuse("The token has characters outside ASCII; copy it again.");
    };
    let (scheme, token) = value.split_once([' ', '\t']).unwrap_or((value, ""));
    let token = token.trim();
    if !scheme.eq_ignore_ascii_case("bearer") {
        refuse("The Authorization header does not start with Bearer.")
    } else if token.is_empty() {
        refuse("The token is empty; a variable that should hold it may be unset.")
    } else if let Some(inside) = token.strip_prefix("${").and_then(|it| it.strip_suffix('}')) {
        Err(unexpanded(inside))
    } else {
        Ok(token)
    }
}

fn unexpanded(inside: &str) -> ProtocolError {
    // Only what looks like a variable's name is repeated: anything else could be a token.
    let name = inside.strip_prefix("env:").unwrap_or(inside);
    let is_name = (1..32).contains(&name.len())
        && name.bytes().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let variable = if is_name { format!("the variable {name}") } else { "its variable".into() };
    let message = format!(
        "The token still reads ${{…}}, so {variable} is unset. Set it in the client's \
         environment and restart the client."
    );
    ProtocolError::new(ErrorCode::Unauthenticated, message)
}
