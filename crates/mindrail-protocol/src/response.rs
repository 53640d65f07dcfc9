//! The response envelope.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::{Call, Id, OperationKind, PROTOCOL_VERSION, ProtocolError, Request};

/// An operation's result as JSON text, so that it is encoded once and replayed byte for byte.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Payload(Arc<str>);

impl Payload {
    /// Encodes a result.
    pub fn of(result: &impl Serialize) -> Result<Self, serde_json::Error> {
        let mut json = Vec::with_capacity(2048);
        serde_json::to_writer(&mut json, result)?;
        Ok(Self(str::from_utf8(&json).map_err(ser::Error::custom)?.into()))
    }

    /// The JSON text.
    pub fn json(&self) -> &str {
        &self.0
    }

    /// Decodes the result.
    pub fn parse<T: de::DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.json())
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Box::<RawValue>::deserialize(deserializer)?.get().into()))
    }
}

/// The answer to a request: a result or a refusal, in its envelope.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The command's idempotency key, if it had one.
    pub command_id: Option<Id>,
    /// The request's `correlationId`, if it had one.
    pub correlation_id: Option<Id>,
    /// For a command, whether this answer comes from its receipt.
    pub replayed: Option<bool>,
    /// The result or the refusal.
    pub outcome: Result<Payload, ProtocolError>,
}

impl Response {
    /// A first answer to the request that `echo` came from.
    pub fn new(echo: Echo, outcome: Result<Payload, ProtocolError>) -> Self {
        Self {
            command_id: echo.command_id,
            correlation_id: echo.correlation_id,
            replayed: echo.is_command.then_some(false),
            outcome,
        }
    }

    /// The envelope as JSON text.
    pub fn to_json(&self) -> String {
        // Encoding cannot fail: every key is a string.
        let Ok(result) = &self.outcome else {
            return serde_json::to_string(self).unwrap_or_default();
        };
        // serde would parse the result again to check it, so it is put in by hand.
        let head = serde_json::to_string(&self.envelope(None)).unwrap_or_default();
        [head.strip_suffix('}').unwrap_or(&head), r#","result":"#, result.json(), "}"].concat()
    }

    fn envelope<'a>(&'a self, outcome: Option<&'a Result<Payload, ProtocolError>>) -> Envelope<'a> {
        Envelope {
            protocol_version: PROTOCOL_VERSION,
            command_id: self.command_id.as_ref(),
            correlation_id: self.correlation_id.as_ref(),
            replayed: self.replayed,
            result: outcome.and_then(|outcome| outcome.as_ref().ok()),
            error: outcome.and_then(|outcome| outcome.as_ref().err()),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    protocol_version: &'static str,
    command_id: Option<&'a Id>,
    correlation_id: Option<&'a Id>,
    replayed: Option<bool>,
    result: Option<&'a Payload>,
    error: Option<&'a ProtocolError>,
}

/// A refusal of a request that was not read.
impl From<ProtocolError> for Response {
    fn from(error: ProtocolError) -> Self {
        Self::new(Echo::default(), Err(error))
    }
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.envelope(Some(&self.outcome)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Response {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            protocol_version: Id,
            command_id: Option<Id>,
            correlation_id: Option<Id>,
            replayed: Option<bool>,
            result: Option<Payload>,
            error: Option<ProtocolError>,
        }
        let Fields { protocol_version, command_id, correlation_id, replayed, result, error } =
            Fields::deserialize(deserializer)?;
        if protocol_version.as_str() != PROTOCOL_VERSION {
            return Err(de::Error::custom(format!("unknown protocol version {protocol_version}")));
        }
        let outcome = match (result, error) {
            (Some(result), None) => Ok(result),
            (None, Some(error)) => Err(error),
            _ => return Err(de::Error::custom("an envelope holds either a result or an error")),
        };
        Ok(Self { command_id, correlation_id, replayed, outcome })
    }
}

/// What a response repeats of its request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Echo {
    is_command: bool,
    command_id: Option<Id>,
    correlation_id: Option<Id>,
}

impl Echo {
    /// The echo of a decoded request.
    pub fn of(request: &Request) -> Self {
        Self {
            is_command: matches!(request.call, Call::Command(_)),
            command_id: request.command_id.clone(),
            correlation_id: request.correlation_id.clone(),
        }
    }

    /// Whichever valid ids can be read from a body that was refused.
    pub fn salvage(kind: OperationKind, body: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Ids<'a> {
            #[serde(borrow)]
            command_id: Option<&'a RawValue>,
            #[serde(borrow)]
            correlation_id: Option<&'a RawValue>,
        }
        let body = crate::request::without_mark(body);
        let is_object = body.trim_ascii_start().starts_with(b"{");
        let ids: Ids = serde_json::from_slice(body).ok().filter(|_| is_object).unwrap_or_default();
        let valid = |raw: &RawValue| serde_json::from_str(raw.get()).ok();
        let is_command = kind == OperationKind::Command;
        Self {
            is_command,
            command_id: ids.command_id.and_then(valid).filter(|_| is_command),
            correlation_id: ids.correlation_id.and_then(valid),
        }
    }
}
