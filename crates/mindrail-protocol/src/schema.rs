//! JSON Schemas of requests and responses.

use schemars::{Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde_json::{Map, Value, json};

use crate::{Actor, Id, Operation, OperationKind, PROTOCOL_VERSION, ProtocolError, WorkspaceId};

/// An object with the properties of both, and otherwise like the first.
pub(crate) fn join_objects(mut first: Schema, mut second: Schema) -> Schema {
    for keyword in ["properties", "required"] {
        match (first.get_mut(keyword), second.remove(keyword)) {
            (Some(Value::Object(all)), Some(Value::Object(more))) => all.extend(more),
            (Some(Value::Array(all)), Some(Value::Array(more))) => all.extend(more),
            (None, Some(more)) => drop(first.insert(keyword.into(), more)),
            _ => {}
        }
    }
    first
}

fn inlining() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator()
}

impl Operation {
    /// What it does and when to use it, on one line.
    pub fn description(self) -> String {
        let schema = self.own_schema(&mut inlining());
        schema.get("description").and_then(Value::as_str).unwrap_or_default().replace('\n', " ")
    }

    /// The self-contained schema of its request: its own fields, then the envelope's.
    ///
    /// It describes clean requests, in which an absent field is left out; the decoder also reads
    /// `null` as absent.
    pub fn request_schema(self) -> Schema {
        let generator = &mut inlining();
        let mut envelope = Map::new();
        for &name in self.kind().envelope_fields() {
            let (mut schema, description) = self.envelope_field(name, generator);
            schema.insert("description".into(), description.into());
            envelope.insert(name.into(), schema.into());
        }
        let own = self.own_schema(generator);
        let mut schema = join_objects(own, json_schema!({ "properties": envelope }));
        schema.insert("description".into(), self.description().into());
        without_null(&mut schema);
        schema
    }

    /// The schema of its response envelope, with named types left in `generator`.
    pub fn response_schema(self, generator: &mut SchemaGenerator) -> Schema {
        let id = generator.subschema_for::<Id>();
        let mut properties = json!({
            "protocolVersion": { "type": "string", "enum": [PROTOCOL_VERSION] },
            "correlationId": id,
            "result": self.result_schema(generator),
            "error": generator.subschema_for::<ProtocolError>(),
        });
        if self.kind() == OperationKind::Command {
            properties["commandId"] = id.into();
            properties["replayed"] = json!({ "type": "boolean" });
        }
        json_schema!({
            "type": "object",
            "properties": properties,
            "required": ["protocolVersion"],
            "oneOf": [{ "required": ["result"] }, { "required": ["error"] }],
        })
    }

    pub(crate) fn field_names(self) -> Vec<String> {
        let schema = self.request_schema();
        let properties = schema.get("properties").and_then(Value::as_object);
        properties.into_iter().flat_map(|properties| properties.keys().cloned()).collect()
    }

    fn envelope_field(self, name: &str, generator: &mut SchemaGenerator) -> (Schema, &'static str) {
        let only = |text| json_schema!({ "type": "string", "enum": [text] });
        match name {
            "commandId" => (
                generator.subschema_for::<Id>(),
                "Optional. A fresh UUID, reused only to retry this same call.",
            ),
            "workspaceId" => (generator.subschema_for::<WorkspaceId>(), "Yours by default."),
            "actor" => (generator.subschema_for::<Actor>(), "You, by default."),
            "correlationId" => (generator.subschema_for::<Id>(), "Ties related calls together."),
            "causationId" => (generator.subschema_for::<Id>(), "What caused this call."),
            "protocolVersion" => (only(PROTOCOL_VERSION), "The protocol's version."),
            _ => (only(self.name()), "This operation's name."),
        }
    }
}

/// Removes the `null` that schemars allows for every `Option`, here and in all subschemas.
pub fn without_null(schema: &mut Schema) {
    schemars::transform::transform_subschemas(&mut without_null, schema);
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [Value::Object(present), absent] = choices.as_slice()
        && *absent == json!({ "type": "null" })
    {
        let mut present = present.clone();
        schema.remove("anyOf");
        present.append(schema.ensure_object());
        *schema = present.into();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}
