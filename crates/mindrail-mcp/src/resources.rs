//! Single records as resources.

use mindrail_protocol::{Operation, WorkspaceId};
use percent_encoding::percent_decode_str;
use rmcp::model::{Resource, ResourceTemplate};
use serde_json::{Value, json};

pub(crate) const MEDIA_TYPE: &str = "application/json";
const ROOT: &str = "mindrail://workspaces/";

/// Each kind of record below a workspace: its name, its path segment, its query and that query's
/// argument.
const RECORDS: &[(&str, &str, Operation, &str)] = &[
    ("goal", "goals", Operation::GetGoal, "goalId"),
    ("task", "tasks", Operation::GetTask, "taskId"),
    ("agent", "agents", Operation::GetAgent, "agentId"),
    ("session", "sessions", Operation::GetSession, "sessionId"),
    ("lease", "leases", Operation::GetLease, "leaseId"),
    ("permission-request", "permission-requests", Operation::GetPermissionRequest, "requestId"),
];

/// The one resource that is listed; the others are too many, and have templates.
pub(crate) fn workspace(id: &WorkspaceId) -> Resource {
    Resource::new(format!("{ROOT}{id}"), id.as_str())
        .with_description("The workspace that you are working in.")
        .with_mime_type(MEDIA_TYPE)
}

/// Each template, with the query that reads it.
pub(crate) fn templates() -> impl Iterator<Item = (Operation, ResourceTemplate)> {
    let below = RECORDS
        .iter()
        .map(|&(name, segment, query, id)| (name, query, format!("/{segment}/{{{id}}}")));
    [("workspace", Operation::GetWorkspace, String::new())].into_iter().chain(below).map(
        |(name, query, path)| {
            let template = ResourceTemplate::new(format!("{ROOT}{{workspaceId}}{path}"), name)
                .with_description(format!("One {}, by its id.", name.replace('-', " ")))
                .with_mime_type(MEDIA_TYPE);
            (query, template)
        },
    )
}

/// The query that reads `uri`, and its body.
pub(crate) fn query_for(uri: &str) -> Option<(Operation, Value)> {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy();
    match *uri.strip_prefix(ROOT)?.splitn(4, '/').collect::<Vec<_>>() {
        [workspace] => Some((Operation::GetWorkspace, json!({ "workspaceId": decode(workspace) }))),
        [workspace, segment, id] => {
            let &(_, _, query, name) = RECORDS.iter().find(|record| record.1 == segment)?;
            Some((query, json!({ "workspaceId": decode(workspace), name: decode(id) })))
        }
        _ => None,
    }
}
