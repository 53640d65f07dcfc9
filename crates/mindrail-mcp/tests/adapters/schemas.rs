//! Every schema keeps to what real hosts accept.

use mindrail_mcp::refusals::Era;
use mindrail_protocol::{Operation, OperationKind};
use mindrail_testkit::Spy;
use serde_json::{Value, json};

use crate::{
    door::Door,
    tools::{WORKER, tool, tools},
};

const SHAPE: &[&str] = &["type", "description", "properties", "required", "items", "enum"];
const LIMITS: &[&str] = &[
    "additionalProperties",
    "default",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
    "uniqueItems",
];

/// What a host could stumble over. Keywords are allowed by name, so a new one fails until judged.
fn faults(path: &str, schema: &Value, keywords: &[&str]) -> Vec<String> {
    let Some(object) = schema.as_object() else { return vec![format!("{path} is not an object")] };
    let odd = object.keys().filter(|keyword| !keywords.contains(&keyword.as_str()));
    let mut found: Vec<_> = odd.map(|keyword| format!("{path} has {keyword}")).collect();
    if object.get("default").is_some_and(Value::is_null) {
        found.push(format!("{path} defaults to null"));
    }
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (Some("string" | "integer" | "boolean"), None) => {}
        (Some("array"), None) => {
            found.extend(faults(&format!("{path}[]"), &schema["items"], keywords))
        }
        (Some("object"), Some(properties)) => {
            for (name, property) in properties {
                found.extend(faults(&format!("{path}.{name}"), property, keywords));
            }
            let required = schema["required"].as_array().into_iter().flatten();
            let absent = required.filter(|name| !properties.contains_key(name.as_str().unwrap()));
            found.extend(absent.map(|name| format!("{path} requires the unknown {name}")));
        }
        _ => found.push(format!("{path} has no single type")),
    }
    found
}

/// Checks each tool of a list, which may use `limits` beside the keywords of shape.
pub(crate) fn assert_fit_for_hosts(list: &Value, limits: &[&str]) {
    assert!(!tools(list).is_empty());
    for tool in tools(list) {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        assert_eq!(faults(name, schema, &[SHAPE, limits].concat()), [""; 0]);
        assert_eq!(schema["type"], "object");
        assert_eq!(tool.get("outputSchema"), None);
        assert!(format!("mcp__mindrail__{name}").len() <= 60, "{name}");
        assert!(!schema["required"].to_string().contains("commandId"), "{name}");
        let description = tool["description"].as_str().unwrap();
        assert!(description.ends_with('.') && !description.contains('\n'), "{name}");
        let mut words = description.split(|it: char| !it.is_alphabetic());
        assert_eq!(words.find_map(Operation::named), None, "{name} should speak of tools");
    }
}

#[tokio::test]
async fn every_schema_of_every_role_is_fit_for_hosts() {
    let door = Door::open().await;
    for token in [Spy::AGENT, Spy::SYSTEM, Spy::HUMAN, Spy::ADMIN] {
        assert_fit_for_hosts(&door.list(Era::Inline, "/mcp", token).await, LIMITS);
        assert_fit_for_hosts(&door.list(Era::Inline, WORKER, token).await, &[]);
    }
}

#[test]
fn the_walk_finds_each_kind_of_fault() {
    for odd in [
        json!(true),
        json!({}),
        json!({ "type": ["string", "null"] }),
        json!({ "type": "array" }),
        json!({ "type": "array", "items": { "$ref": "#/$defs/a" } }),
        json!({ "type": "string", "const": "a" }),
        json!({ "type": "string", "anyOf": [] }),
        json!({ "type": "string", "default": null }),
        json!({ "type": "integer", "format": "uint64" }),
        json!({ "type": "object", "properties": {}, "required": ["a"] }),
    ] {
        let schema = json!({ "type": "object", "properties": { "odd": odd } });
        assert!(!faults("tool", &schema, &[SHAPE, LIMITS].concat()).is_empty(), "{odd}");
    }
}

#[tokio::test]
async fn a_full_schema_has_the_limits_and_asks_for_a_fresh_command_id() {
    let list = Door::open().await.list(Era::Handshake, "/mcp", Spy::AGENT).await;
    let schema = &tool(&list, Operation::CompleteTask)["inputSchema"];
    assert_eq!(schema["additionalProperties"], false);
    assert_eq!(schema["properties"]["summary"]["maxLength"], 4000);
    let advice = schema["properties"]["commandId"]["description"].as_str().unwrap();
    assert!(advice.contains("fresh UUID") && advice.contains("retry"));
}

#[tokio::test]
async fn a_short_schema_has_every_field_but_the_envelopes_and_asks_for_a_key() {
    let door = Door::open().await;
    let full = door.list(Era::Handshake, "/mcp", Spy::AGENT).await;
    let short = door.list(Era::Handshake, WORKER, Spy::AGENT).await;
    let envelope =
        [OperationKind::Command, OperationKind::Query].map(|it| it.envelope_fields()).concat();
    let fields = |tool: &Value| -> Vec<String> {
        tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned().collect()
    };
    for tool in tools(&short) {
        let mut own = fields(tools(&full).iter().find(|it| it["name"] == tool["name"]).unwrap());
        own.retain(|name| !envelope.contains(&name.as_str()));
        assert_eq!(fields(tool), own);
    }
    let required = &tool(&short, Operation::CreateTask)["inputSchema"]["required"];
    assert!(required.as_array().unwrap().contains(&json!("key")));
}
