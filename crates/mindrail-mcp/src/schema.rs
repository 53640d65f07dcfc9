//! Turns an operation's request schema into its tool's.

use mindrail_protocol::Operation;
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::tool_name;

/// The fields whose description a short schema keeps, because a model cannot guess their form.
const EXPLAINED: &[&str] = &["code", "key", "permission", "priority", "waitSeconds"];

/// The whole schema, in which descriptions speak of tools.
pub(crate) fn full(operation: Operation) -> JsonObject {
    let mut schema = std::mem::take(operation.request_schema().ensure_object());
    visit("", &mut schema, &|_, schema| {
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = with_tool_names(text);
        }
        // An empty list is what absence means anyway, and some hosts refuse array defaults.
        if schema.get("default").is_some_and(Value::is_array) {
            schema.shift_remove("default");
        }
    });
    schema
}

/// The worker toolset's schema: names, types and choices, with few words.
pub(crate) fn short(operation: Operation, mut schema: JsonObject) -> JsonObject {
    remove_fields(&mut schema, operation.kind().envelope_fields());
    visit("", &mut schema, &|name, schema| {
        schema.retain(|keyword, _| match keyword.as_str() {
            "description" => EXPLAINED.contains(&name),
            keyword => ["type", "properties", "required", "items", "enum"].contains(&keyword),
        });
    });
    // Without a commandId to send, only a key makes the retry of a creation harmless.
    if operation == Operation::CreateTask
        && let Some(Value::Array(required)) = schema.get_mut("required")
    {
        required.push("key".into());
    }
    schema
}

/// Takes top-level fields out of a schema.
pub(crate) fn remove_fields(schema: &mut JsonObject, names: &[&str]) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !names.contains(&name.as_str()));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !names.iter().any(|removed| name == removed));
        if required.is_empty() {
            schema.shift_remove("required");
        }
    }
}

/// Calls `change` with each schema in the tree, and the name of the field that it describes.
fn visit(name: &str, schema: &mut JsonObject, change: &impl Fn(&str, &mut JsonObject)) {
    change(name, schema);
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        visit("", items, change);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties {
            if let Value::Object(property) = property {
                visit(name, property, change);
            }
        }
    }
}

fn with_tool_names(text: &str) -> String {
    let is_break = |letter: char| !letter.is_ascii_alphabetic();
    let mut renamed = String::new();
    for piece in text.replace('\n', " ").split_inclusive(is_break) {
        let word = piece.trim_end_matches(is_break);
        match Operation::named(word) {
            Some(operation) => renamed += &piece.replace(word, &tool_name(operation)),
            None => renamed += piece,
        }
    }
    renamed
}
