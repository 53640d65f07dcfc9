//! Single records as resources.

use mindrail_mcp::refusals::Era;
use mindrail_protocol::Operation;
use serde_json::{Value, json};

use crate::door::Door;

async fn templates(door: &Door, era: Era) -> Vec<String> {
    let answer = door.rpc(era, "resources/templates/list", json!({})).await;
    let templates = answer["result"]["resourceTemplates"].as_array().unwrap();
    templates.iter().map(|it| it["uriTemplate"].as_str().unwrap().to_owned()).collect()
}

async fn read(door: &Door, era: Era, uri: &str) -> Value {
    door.rpc(era, "resources/read", json!({ "uri": uri })).await
}

#[tokio::test]
async fn each_template_reads_its_record_with_one_query() {
    let expected = [
        ("", "GetWorkspace"),
        ("/goals/{goalId}", "GetGoal"),
        ("/tasks/{taskId}", "GetTask"),
        ("/agents/{agentId}", "GetAgent"),
        ("/sessions/{sessionId}", "GetSession"),
        ("/leases/{leaseId}", "GetLease"),
        ("/permission-requests/{requestId}", "GetPermissionRequest"),
    ];
    for era in Era::ALL {
        let door = Door::open().await;
        let listed =
            expected.map(|(path, _)| format!("mindrail://workspaces/{{workspaceId}}{path}"));
        assert_eq!(templates(&door, era).await, listed);
        for (index, (path, query)) in expected.into_iter().enumerate() {
            let path = path.split_once('{').map_or(String::new(), |(it, _)| format!("{it}a%3Ab"));
            let uri = format!("mindrail://workspaces/default{path}");
            let text = json!({ "operation": query }).to_string();
            let contents = json!([{ "uri": uri, "mimeType": "application/json", "text": text }]);
            assert_eq!(read(&door, era, &uri).await["result"]["contents"], contents);
            let calls = door.spy.calls();
            assert_eq!(calls.len(), index + 1);
            assert_eq!(json!(calls[index].request).to_string().contains("\"a:b\""), index > 0);
        }
    }
}

#[tokio::test]
async fn the_callers_workspace_is_listed_if_it_can_be_read() {
    let door = Door::open().await;
    let listed = async || door.rpc(Era::Inline, "resources/list", json!({})).await["result"].take();
    assert_eq!(listed().await["resources"][0]["uri"], "mindrail://workspaces/default");
    door.spy.withdraw(Operation::GetWorkspace);
    assert_eq!(listed().await["resources"], json!([]));
    assert_eq!(templates(&door, Era::Inline).await.len(), 6);
}

#[tokio::test]
async fn another_workspaces_record_is_not_read() {
    let door = Door::open().await;
    let answer = read(&door, Era::Inline, "mindrail://workspaces/next-door/tasks/task-1").await;
    assert_eq!(answer["error"]["data"]["error"]["code"], "ACTOR_NOT_AUTHORIZED");
    assert!(door.spy.calls().is_empty());
}

#[tokio::test]
async fn a_uri_of_no_known_form_is_missing() {
    let door = Door::open().await;
    for uri in [
        "other://a",
        "mindrail://workspaces/default/tasks",
        "mindrail://workspaces/default/tokens/token-1",
        "mindrail://workspaces/default/tasks/task-1/more",
    ] {
        let error = read(&door, Era::Handshake, uri).await["error"].take();
        assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(-32002), &json!(uri)));
    }
    assert!(door.spy.calls().is_empty());
}
