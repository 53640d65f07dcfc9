//! The reference page: every operation, type and error code.

mod fields;

use fields::{describe, table};
use mindrail_protocol::{ErrorCode, Exposure, Operation, OperationKind};
use serde_json::{Map, Value};

use crate::schemas::definitions;

pub(crate) fn page() -> String {
    let schemas = definitions("/$defs");
    let mut blocks = vec![include_str!("introduction.txt").trim_end().to_owned()];
    for (kind, heading) in [(OperationKind::Command, "Commands"), (OperationKind::Query, "Queries")]
    {
        let operations: Vec<Operation> =
            Operation::ALL.iter().copied().filter(|it| it.kind() == kind).collect();
        blocks.push(format!("## {heading}"));
        blocks.push(index(&operations, &schemas));
        blocks.push(format!("Every {kind} also takes these envelope fields:"));
        blocks.extend(operations.first().map(|first| envelope(*first)));
        blocks.extend(operations.iter().map(|operation| section(*operation, &schemas)));
    }
    blocks.push("## Types".into());
    // Each operation's request and response come first.
    for (name, schema) in schemas.iter().skip(2 * Operation::ALL.len()) {
        blocks.push(format!("### {name}\n\n{}", named_type(schema)));
    }
    blocks.push(format!("## Error codes\n\n{}", error_codes()));
    blocks.join("\n\n") + "\n"
}

fn result(operation: Operation, schemas: &Map<String, Value>) -> String {
    describe(&schemas[&format!("{operation}Response")]["properties"]["result"])
}

fn index(operations: &[Operation], schemas: &Map<String, Value>) -> String {
    let rows = operations.iter().map(|&operation| {
        let (anchor, role) = (operation.name().to_lowercase(), operation.access());
        format!("\n| [{operation}](#{anchor}) | {role} | {} |", result(operation, schemas))
    });
    format!("| Operation | Role | Result |\n|---|---|---|{}", rows.collect::<String>())
}

fn envelope(operation: Operation) -> String {
    let mut schema = operation.request_schema().to_value();
    let kind = operation.kind();
    schema["properties"][kind.as_str()]["enum"] = Value::Null;
    table(&schema, |field| kind.envelope_fields().contains(&field)).unwrap_or_default()
}

fn section(operation: Operation, schemas: &Map<String, Value>) -> String {
    let tool = mindrail_mcp::tool_name(operation);
    let tool = match operation.exposure() {
        Exposure::Worker => format!("tool `{tool}`, also in the worker toolset"),
        Exposure::Full => format!("tool `{tool}`"),
        Exposure::Hidden => "no tool".into(),
    };
    let is_own = |field: &str| !operation.kind().envelope_fields().contains(&field);
    let fields = table(&schemas[&format!("{operation}Request")], is_own);
    format!(
        "### {operation}\n\n{}\n\n`POST {}`; {tool}. Role: {}. Result: {}.\n\n{}",
        operation.description().replace('*', "\\*"),
        operation.path(),
        operation.access(),
        result(operation, schemas),
        fields.as_deref().unwrap_or("It has no fields of its own."),
    )
}

fn named_type(schema: &Value) -> String {
    let mut blocks = vec![fields::prose(schema)];
    blocks.extend(table(schema, |_| true));
    for choice in schema["anyOf"].as_array().into_iter().flatten() {
        let link = choice.get("$ref").map(|_| format!(" See {}.", describe(choice)));
        blocks.push(format!("**One form:** {}{}", fields::prose(choice), link.unwrap_or_default()));
        blocks.extend(table(choice, |_| true));
    }
    blocks.join("\n\n")
}

fn error_codes() -> String {
    let rows = ErrorCode::ALL.iter().map(|&code| {
        let status = mindrail_http::status_of(code).as_u16();
        format!("\n| `{code}` | {status} | {} |", if code.is_retryable() { "yes" } else { "no" })
    });
    format!("| Code | HTTP status | Retryable |\n|---|---|---|{}", rows.collect::<String>())
}
