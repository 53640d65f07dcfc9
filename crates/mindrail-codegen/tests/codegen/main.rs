//! The generated files are current, and say what the code does.
#![allow(clippy::unwrap_used)]

use std::{fs, path::Path};

use mindrail_codegen::{bundle, files, stale};
use mindrail_protocol::Operation;
use serde_json::{Value, json};

fn stale_paths(root: &Path) -> Vec<&'static str> {
    stale(root).iter().map(|file| file.path).collect()
}

#[test]
fn the_committed_files_are_current() {
    let stale = stale_paths(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    assert!(stale.is_empty(), "{stale:?} must be generated again: run `cargo xtask codegen`");
}

#[test]
fn a_missing_or_edited_file_is_stale_and_windows_line_ends_are_not() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("docs/api")).unwrap();
    for file in files() {
        fs::write(root.path().join(file.path), file.content.replace('\n', "\r\n")).unwrap();
    }
    fs::remove_file(root.path().join("docs/api/openapi.json")).unwrap();
    fs::write(root.path().join("docs/reference.md"), "# Operation reference\n").unwrap();
    assert_eq!(stale_paths(root.path()), ["docs/api/openapi.json", "docs/reference.md"]);
}

#[test]
fn a_response_holds_its_own_result_or_an_error() {
    let mut schema = bundle();
    assert!(jsonschema::meta::is_valid(&schema));
    schema["$ref"] = "#/$defs/ListAgentsResponse".into();
    let schema = jsonschema::validator_for(&schema).unwrap();
    let error = json!({"code": "NOT_FOUND", "message": "m", "retryable": false});
    for (mut response, is_valid) in [
        (json!({"result": {"items": []}}), true),
        (json!({"error": error}), true),
        (json!({}), false),
        (json!({"result": {"items": []}, "error": error}), false),
        (json!({"result": {"items": [{"id": "agent-1"}]}}), false),
        (json!({"result": {"items": [], "nextCursor": null}}), false),
    ] {
        response["protocolVersion"] = "0.1".into();
        assert_eq!(schema.is_valid(&response), is_valid, "{response}");
    }
}

#[test]
fn the_openapi_file_routes_every_operation_and_its_references_resolve() {
    let text = files().into_iter().find(|it| it.path.ends_with("openapi.json")).unwrap().content;
    let document: Value = serde_json::from_str(&text).unwrap();
    for operation in Operation::ALL {
        assert_eq!(document["paths"][operation.path()]["post"]["operationId"], operation.name());
    }
    let targets: Vec<&str> = text.split("\"$ref\": \"#").skip(1).collect();
    assert!(targets.len() > 3 * Operation::ALL.len());
    for pointer in targets.iter().filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}
