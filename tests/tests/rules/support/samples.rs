//! A valid input for every operation.

use super::*;

/// Input for `operation` that names the goal, the lease's task and session, and the request.
pub(crate) fn sample(operation: Operation, w: &World, lease: &Value, asked: &Value) -> Value {
    let known = merged(
        &fence_of(lease),
        merged(
            &verdict(asked, "ALLOW"),
            j!(
                "goalId": w.goal, "agentId": "agent-1", "tokenId": "token-1", "defaultOutcome": "DENY",
                "subject": { "type": "agent", "id": "agent-1" }, "sha256": "a".repeat(64),
                "tasks": [keyed("new", j!())], "dependencyTaskIds": [lease["taskId"]],
            ),
        ),
    );
    let schema = operation.request_schema();
    let fields = schema.get("properties").unwrap().as_object().unwrap().keys();
    let mut input: Value = fields.filter_map(|it| Some((it, known.get(it)?.clone()))).collect();
    if operation == CloseGoal {
        input["outcome"] = json!("failed");
    }
    merged(&mindrail_testkit::required_text(operation), input)
}
