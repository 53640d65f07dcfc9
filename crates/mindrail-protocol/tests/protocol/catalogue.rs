//! What the catalogue says of the operations.

use mindrail_protocol::{Effect, Exposure, Operation, OperationKind, nearest};

/// Asserts that `chosen` picks exactly the operations that `names` lists.
#[track_caller]
pub(crate) fn assert_picks(chosen: impl Fn(Operation) -> bool, names: &str) {
    let picked = Operation::ALL.iter().filter(|it| chosen(**it));
    let mut picked: Vec<&str> = picked.map(|it| it.name()).collect();
    let mut names: Vec<&str> = names.split_whitespace().collect();
    picked.sort_unstable();
    names.sort_unstable();
    assert_eq!(picked, names);
}

#[test]
fn an_operation_is_found_by_its_exact_name_and_posted_by_its_kind() {
    assert!(Operation::ALL.iter().all(|it| Operation::named(it.name()) == Some(*it)));
    assert_eq!(Operation::named("gettask"), None);
    assert_eq!(Operation::GetTask.path(), "/v0.1/queries/GetTask");
    assert_eq!(Operation::ClaimTask.path(), "/v0.1/commands/ClaimTask");
}

#[test]
fn queries_and_nothing_else_only_read() {
    for operation in Operation::ALL {
        let is_query = operation.name().starts_with("Get") || operation.name().starts_with("List");
        assert_eq!(operation.kind() == OperationKind::Query, is_query, "{operation}");
        assert_eq!(operation.effect() == Effect::Reads, is_query, "{operation}");
    }
}

#[test]
fn administration_has_no_tool_and_a_worker_has_only_its_loop() {
    assert_picks(
        |it| it.exposure() == Exposure::Hidden,
        "CreateWorkspace ListWorkspaces RegisterToken RevokeToken ListTokens SetPolicy GetPolicy",
    );
    assert_picks(
        |it| it.exposure() == Exposure::Worker,
        "StartSession ClaimNextTask RecordCheckpoint CompleteTask FailTask BlockTask DeferTask \
         RequestPermission AwaitPermission CreateTask GetTaskExecutionView",
    );
}

#[test]
fn every_request_schema_is_valid_closed_and_described() {
    for operation in Operation::ALL {
        let schema = operation.request_schema().to_value();
        assert!(jsonschema::draft202012::meta::is_valid(&schema), "{operation}");
        assert_eq!(schema["additionalProperties"], false, "{operation}");
        assert!(operation.description().ends_with('.'), "{operation}");
        for (name, field) in schema["properties"].as_object().unwrap() {
            assert!(field["description"].is_string(), "{operation} {name}");
            assert!(field["type"].is_string(), "{operation} {name}");
        }
        assert!(!schema.to_string().contains("$ref"), "{operation}");
    }
}

#[test]
fn only_a_close_name_is_suggested() {
    let suggest = |name: &str| nearest(name, Operation::ALL.iter().map(|it| it.name()));
    assert_eq!(suggest("claim_next_task"), Some("ClaimNextTask"));
    assert_eq!(suggest("CompleetTask"), Some("CompleteTask"));
    assert_eq!(suggest("shell"), None);
    assert_eq!(suggest(&"x".repeat(1 << 20)), None);
}
