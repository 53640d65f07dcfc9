//! A schema's fields, as a Markdown table.

use mindrail_protocol::{Id, MAX_SAFE_INTEGER, Name, NameGlob, Sha256};
use schemars::schema_for;
use serde_json::Value;

/// The fields of an object that are wanted, with those of inline objects below them, if it has any.
pub(super) fn table(schema: &Value, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let rows = rows("", schema, &is_wanted);
    (!rows.is_empty()).then(|| format!("| Field | Value | Meaning |\n|---|---|---|{rows}"))
}

fn rows(prefix: &str, object: &Value, is_wanted: &dyn Fn(&str) -> bool) -> String {
    let required = object["required"].as_array();
    let fields = object["properties"].as_object().into_iter().flatten();
    let rendered = fields.filter(|(name, _)| is_wanted(name)).map(|(name, field)| {
        let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
        let mark = if is_required { "" } else { "?" };
        let default = match field.get("default") {
            Some(default) if !default.is_array() => format!("; default `{default}`"),
            _ => String::new(),
        };
        let inner = match field.get("items") {
            Some(item) => rows(&format!("{prefix}{name}[]."), item, &|_| true),
            None => rows(&format!("{prefix}{name}."), field, &|_| true),
        };
        let (value, meaning) = (describe(field), prose(field));
        format!("\n| `{prefix}{name}{mark}` | {value}{default} | {meaning} |{inner}")
    });
    rendered.collect()
}

/// A schema's description, on one line.
pub(super) fn prose(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    text.replace('\n', " ").replace('*', "\\*").replace('|', "\\|")
}

/// What a schema accepts, in a few words.
pub(super) fn describe(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(choices) = schema["enum"].as_array() {
        let choices = choices.iter().filter_map(Value::as_str).map(|it| format!("`{it}`"));
        return choices.collect::<Vec<_>>().join(", ");
    }
    let range = |min: &str, max: &str| match (schema[min].as_u64(), schema[max].as_u64()) {
        (Some(min), Some(max)) if max < MAX_SAFE_INTEGER => format!(" {min}–{max}"),
        (Some(min), _) => format!(" from {min}"),
        _ => String::new(),
    };
    match schema["type"].as_str().unwrap_or("any") {
        "string" if schema["format"] == "date-time" => "time".into(),
        "string" => match patterned(&schema["pattern"]) {
            Some(form) => form.into(),
            None => format!("text{}", range("minLength", "maxLength")),
        },
        "integer" => format!("integer{}", range("minimum", "maximum")),
        "array" => {
            let distinct = if schema["uniqueItems"] == true { ", distinct" } else { "" };
            let (length, item) = (range("minItems", "maxItems"), describe(&schema["items"]));
            format!("list{length} of {item}{distinct}")
        }
        other => other.into(),
    }
}

fn patterned(pattern: &Value) -> Option<&'static str> {
    let forms = [
        (schema_for!(Id), "id"),
        (schema_for!(Name), "name"),
        (schema_for!(NameGlob), "glob"),
        (schema_for!(Sha256), "SHA-256"),
    ];
    forms.iter().find(|(schema, _)| schema.get("pattern") == Some(pattern)).map(|(_, form)| *form)
}
