//! Reading a database URL. No message here quotes it, since any part may be a mistyped password.

use std::error::Error;

use percent_encoding::percent_decode_str;
use tokio_postgres::{Config, config::Host};

use super::tls::TlsOptions;

/// The driver's settings, and the TLS options, which the driver knows only a part of.
pub(super) fn parse(url: &str) -> Result<(Config, TlsOptions), String> {
    let url = url.trim();
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err("it must start with postgres:// or postgresql://".into());
    }
    // Read any other way, these would put a piece of the password where a name is expected.
    let (credentials, place) = url.split_at(url.find('@').map_or(0, |at| at + 1));
    let has_options = credentials.split_once('?').is_some_and(|(_, rest)| rest.contains('='));
    if place.contains('@') || has_options {
        return Err("write each @ or ? within a name, password or option as %40 or %3F".into());
    }

    let (place, options) = place.split_once('?').unwrap_or((place, ""));
    let (mut tls, mut others) = (TlsOptions::default(), Vec::new());
    for option in options.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').ok_or("each option must be name=value")?;
        let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
        match name {
            "sslmode" => tls.mode = Some(value.parse()?),
            "sslrootcert" => tls.roots = Some(value.into()),
            "sslcert" => tls.cert = Some(value.into()),
            "sslkey" => tls.key = Some(value.into()),
            _ => others.push(option),
        }
    }
    let rest = format!("{credentials}{place}?{}", others.join("&"));
    let config = rest.parse::<Config>().map_err(|error| match error.source() {
        Some(cause) if !options.contains("password=") => cause.to_string(),
        _ => "it has an unknown option or an invalid value; write & in a password as %26".into(),
    })?;
    if config.get_hosts().is_empty() {
        return Err("it names no host; for a Unix socket, add ?host=/its/directory".into());
    }
    Ok((config, tls))
}

/// The database's name for messages: `db.example:5432/mindrail`.
pub(super) fn label(config: &Config) -> String {
    let ports = config.get_ports();
    let place = |(index, host): (usize, &Host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            Host::Unix(directory) => format!("{}:{port}", directory.display()),
        }
    };
    let places: Vec<String> = config.get_hosts().iter().enumerate().map(place).collect();
    let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
    format!("{}/{name}", places.join(","))
}
