//! The request envelope, and how it is decoded.

use serde::{Serialize, de};

use crate::{
    Call, ErrorCode, Operation, OperationKind, PROTOCOL_VERSION, ProtocolError,
    decode::{SideFields, fill, with_side_fields},
    values::*,
};

/// A call in its envelope. It serializes as the flat object that goes over the wire.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The workspace that the caller claims; by default the principal's.
    pub workspace_id: Option<WorkspaceId>,
    /// The actor that the caller claims to be; by default the principal's.
    pub actor: Option<Actor>,
    /// A command's idempotency key.
    pub command_id: Option<Id>,
    /// Ties the request to others, in audit events and logs.
    pub correlation_id: Option<Id>,
    /// Names what caused a command, in audit events.
    pub causation_id: Option<Id>,
    /// The operation and its input.
    #[serde(flatten)]
    pub call: Call,
}

impl Request {
    /// `call` in an empty envelope.
    pub fn new(call: impl Into<Call>) -> Self {
        Self {
            workspace_id: None,
            actor: None,
            command_id: None,
            correlation_id: None,
            causation_id: None,
            call: call.into(),
        }
    }

    /// Reads a JSON body as a request for `operation`, stopping at its first fault.
    pub fn decode(operation: Operation, body: &[u8]) -> Result<Self, ProtocolError> {
        let mut json = serde_json::Deserializer::from_slice(without_mark(body));
        let mut track = serde_path_to_error::Track::new();
        let mut envelope = Envelope::of(operation.kind());
        let tracked = serde_path_to_error::Deserializer::new(&mut json, &mut track);
        let call = operation
            .read_input(with_side_fields(tracked, &mut envelope))
            .and_then(|call| json.end().map(|()| call))
            .map_err(|error| explain(operation, &track.path(), &error))?;

        if envelope.protocol_version.flatten().is_some_and(|it| it.as_str() != PROTOCOL_VERSION) {
            let rule = format!("must be \"{PROTOCOL_VERSION}\"");
            return Err(ProtocolError::invalid_field("protocolVersion", rule));
        }
        if envelope.operation.flatten().is_some_and(|it| it.as_str() != operation.name()) {
            let rule = format!("must be \"{operation}\", the operation that was called");
            return Err(ProtocolError::invalid_field(operation.kind().as_str(), rule));
        }
        Ok(Self {
            workspace_id: envelope.workspace_id.flatten(),
            actor: envelope.actor.flatten(),
            command_id: envelope.command_id.flatten(),
            correlation_id: envelope.correlation_id.flatten(),
            causation_id: envelope.causation_id.flatten(),
            call,
        })
    }
}

/// RFC 8259 lets a reader skip the byte order mark that Windows tools write.
pub(crate) fn without_mark(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

fn explain(
    operation: Operation,
    path: &serde_path_to_error::Path,
    error: &serde_json::Error,
) -> ProtocolError {
    if !error.is_data() {
        let message = format!("The body is not valid JSON: {error}. Send one JSON object.");
        return ProtocolError::new(ErrorCode::InvalidInput, message);
    }
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let rule = message.strip_suffix(&position).unwrap_or(&message);
    let key = match path.iter().next_back() {
        Some(serde_path_to_error::Segment::Map { key }) => Some(key),
        _ => None,
    };
    let quoted = |prefix| rule.strip_prefix(prefix).and_then(|rest: &str| rest.split('`').next());
    let below = |field: &str| match path.iter().len() {
        0 => field.to_owned(),
        _ => format!("{path}.{field}"),
    };
    if let Some(field) = quoted("missing field `") {
        ProtocolError::invalid_field(&below(field), "is required")
    } else if let Some(field) = quoted("duplicate field `") {
        ProtocolError::invalid_field(&below(field), "is a duplicate field")
    } else if key.is_some() && rule.starts_with("invalid type: null") {
        ProtocolError::invalid_field(&path.to_string(), "is required")
    } else if let Some(field) = key
        && rule.starts_with("unknown field `")
        && path.iter().len() == 1
    {
        // serde lists only the input's own fields, without the fence and the envelope.
        let names = operation.field_names();
        let hint = match crate::nearest(field, names.iter().map(String::as_str)) {
            Some(known) => format!(" (did you mean {known}?)"),
            None => String::new(),
        };
        ProtocolError::invalid_field(field, format!("is an unknown field for {operation}{hint}"))
    } else if path.iter().len() == 0 {
        ProtocolError::invalid_field("body", rule)
    } else {
        ProtocolError::invalid_field(&path.to_string(), rule)
    }
}

/// The envelope's fields while they are read: unseen, `null`, or given.
#[derive(Default)]
struct Envelope {
    names: &'static [&'static str],
    protocol_version: Option<Option<Text<64>>>,
    operation: Option<Option<Text<64>>>,
    workspace_id: Option<Option<WorkspaceId>>,
    actor: Option<Option<Actor>>,
    command_id: Option<Option<Id>>,
    correlation_id: Option<Option<Id>>,
    causation_id: Option<Option<Id>>,
}

impl OperationKind {
    /// The names of the envelope's fields in a request of this kind.
    pub const fn envelope_fields(self) -> &'static [&'static str] {
        match self {
            Self::Query => &["workspaceId", "actor", "correlationId", "protocolVersion", "query"],
            Self::Command => &[
                "commandId",
                "workspaceId",
                "actor",
                "correlationId",
                "causationId",
                "protocolVersion",
                "command",
            ],
        }
    }
}

impl Envelope {
    fn of(kind: OperationKind) -> Self {
        Self { names: kind.envelope_fields(), ..Self::default() }
    }
}

impl SideFields for Envelope {
    fn names(&self) -> &'static [&'static str] {
        self.names
    }

    fn read<'de, A: de::MapAccess<'de>>(
        &mut self,
        name: &'static str,
        object: &mut A,
    ) -> Result<(), A::Error> {
        match name {
            "commandId" => fill(&mut self.command_id, name, object),
            "workspaceId" => fill(&mut self.workspace_id, name, object),
            "actor" => fill(&mut self.actor, name, object),
            "correlationId" => fill(&mut self.correlation_id, name, object),
            "causationId" => fill(&mut self.causation_id, name, object),
            "protocolVersion" => fill(&mut self.protocol_version, name, object),
            _ => fill(&mut self.operation, name, object),
        }
    }
}
