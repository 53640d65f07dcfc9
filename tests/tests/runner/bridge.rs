//! `mindrail mcp`.

use mindrail_protocol::*;
use mindrail_testkit::Signal;
use serde_json::json;

use crate::{host::Host, liveness::await_outliving, world::*};

fn bridge(world: &World, flags: &str) -> Host {
    Host::start(&mut world.shell(&format!("exec mindrail mcp {flags}")))
}

fn session_of(world: &World, lease: &Lease) -> Session {
    world.call(GetSession { session_id: lease.session_id.clone() })
}

/// A bridge for the runner's child that left its context in the note `name`.
fn childs_bridge(world: &World, name: &str) -> Host {
    let mut command = world.shell("exec mindrail mcp --agent claude");
    Host::start(command.env("MINDRAIL_CONTEXT", world.note(name)))
}

#[test]
fn a_model_works_through_the_worker_tools_without_a_session() {
    let world = World::with_tasks(&["a"]);
    let mut host = bridge(&world, "");
    let (names, definitions) = host.tools();
    let expected = "await_permission block_task claim_next_task complete_task create_task \
                    defer_task fail_task get_task_execution_view record_checkpoint request_permission";
    assert_eq!(names.join(" "), expected);
    assert!(!definitions.contains("\"sessionId\""), "{definitions}");
    assert!(!host.instructions.contains("session") && host.instructions.len() < 2000);

    let lease = host.claim();
    let done = json!({
        "taskId": lease.task_id, "leaseId": lease.id, "fencingToken": 1, "summary": "Done",
    });
    host.result("complete_task", done);
    assert_eq!(world.status(1), TaskStatus::Succeeded);
    assert_eq!(host.quit().ok().stderr, "");
}

#[test]
fn it_acts_as_one_agent_across_runs_and_never_as_the_admin() {
    let world = World::new();
    let mut given_admin = world.shell("exec mindrail mcp --toolset full");
    given_admin.env("MINDRAIL_TOKEN", world.server.admin_token());
    for mut host in [bridge(&world, "--toolset full"), Host::start(&mut given_admin)] {
        let principal = host.result("get_principal", json!({}));
        assert_eq!(principal["actor"], json!({ "type": "agent", "id": "agent-1" }));
        assert!(!host.tools().0.contains(&"record_permission_decision".into()));
    }
    assert_eq!(world.all(ListTokens::default()).len(), 1);
}

#[test]
fn it_uses_an_agents_token_that_it_is_given() {
    let world = World::new();
    let token = world.sh("mindrail agent add helper");
    let mut host =
        Host::start(world.shell("exec mindrail mcp --toolset full").env("MINDRAIL_TOKEN", token));
    assert_eq!(host.result("get_principal", json!({}))["actor"]["id"], "agent-1");
    assert_eq!(world.all(ListAgents::default()).len(), 1);
}

#[test]
fn a_revoked_token_is_not_replaced_behind_the_operators_back() {
    let world = World::new();
    bridge(&world, "--agent claude").quit().ok();
    world.call(RevokeToken { token_id: world.all(ListTokens::default()).remove(0).id });
    run(&mut world.shell("mindrail mcp --agent claude")).refused("no longer works");

    world.sh("mindrail connect claude");
    bridge(&world, "--agent claude").quit().ok();
    assert_eq!(world.all(ListAgents::default()).len(), 1);
}

#[test]
fn a_kept_token_goes_to_no_other_server() {
    let (world, other) = (World::new(), World::new());
    bridge(&world, "").quit().ok();
    let elsewhere = format!("mindrail mcp --url {}", other.server.url());
    run(&mut world.shell(&elsewhere)).refused("the agent mcp belongs to the workspace default at");
}

#[test]
fn it_keeps_a_short_lease_alive_and_ends_its_session_when_its_input_closes() {
    let world = World::with_tasks(&["a"]);
    let mut host = bridge(&world, "--lease-seconds 6");
    let lease = host.claim();
    await_outliving(&world);
    host.quit().ok();

    assert_eq!(session_of(&world, &lease).status, SessionStatus::Ended);
    assert_eq!(world.view(1).lease, None);
}

#[test]
fn it_ends_its_session_when_it_is_terminated() {
    let world = World::with_tasks(&["a"]);
    let mut host = bridge(&world, "");
    let lease = host.claim();
    assert_eq!(session_of(&world, &lease).lease_seconds.get(), 60);
    host.bridge.stop(Signal::TERM).exited(143);
    assert_eq!(session_of(&world, &lease).status, SessionStatus::Ended);
}

#[test]
fn a_session_that_ends_under_it_is_replaced() {
    let world = World::with_tasks(&["a"]);
    let mut host = bridge(&world, "");
    let first = host.claim();
    world
        .call(EndSession { session_id: first.session_id.clone(), expected_session_revision: None });
    assert_ne!(host.claim().session_id, first.session_id);
}

#[test]
fn under_a_runner_it_has_the_childs_fence_and_neither_claims_nor_completes() {
    let world = World::with_tasks(&["a", "b"]);
    let script = "note $KEY $MINDRAIL_CONTEXT; await go";
    let runner = start(&mut world.work("--until-idle --in-place", script));
    let mut host = childs_bridge(&world, "a");
    let (names, definitions) = host.tools();
    let expected = "await_permission block_task create_task defer_task fail_task \
                    get_task_execution_view record_checkpoint request_permission";
    assert_eq!(names.join(" "), expected);
    assert!(!definitions.contains("\"fencingToken\""), "{definitions}");
    for tool in ["claim_next_task", "complete_task"] {
        let refusal = host.call(tool, json!({ "summary": "Done" }));
        assert_eq!(refusal["error"]["code"], "ACTOR_NOT_AUTHORIZED");
    }
    let saved = host.result("record_checkpoint", json!({ "summary": "Halfway" }));
    host.quit().ok();

    assert_eq!(saved["leaseId"], world.view(1).lease.unwrap().id.as_str());
    world.release("go");
    runner.wait().ok();
    assert_eq!(world.all(ListAgents::default()).len(), 1);
}

#[test]
fn a_child_that_fails_its_task_is_not_tried_again() {
    let world = World::with_tasks(&["a"]);
    let script = format!("turn; {WRITE}; note a $MINDRAIL_CONTEXT; await go");
    let runner = start(&mut world.work("--until-idle", &script));
    let reason = json!({ "code": "impossible", "summary": "The API is gone" });
    childs_bridge(&world, "a").result("fail_task", json!({ "reason": reason }));
    world.release("go");

    assert_has(&runner.wait().exited(1).stdout, "task-1 a: failed: The API is gone");
    assert_eq!((world.starts().len(), &*world.landed()), (1, "shared.txt"));
}

#[test]
fn a_child_that_defers_to_a_new_task_goes_on_with_that_tasks_work_merged_in() {
    let world = World::with_tasks(&["a"]);
    let script = format!(
        "turn; {WRITE}; case $KEY.$TURN in
        a.1) note a $MINDRAIL_CONTEXT; await go;; a.2) cp task-2.txt used.txt;; esac"
    );
    let runner = start(&mut world.work("--until-idle --attempts 1", &script));
    let mut host = childs_bridge(&world, "a");
    let task = json!({
        "goalId": "goal-1", "key": "first", "title": "First", "objective": "This first",
        "acceptanceCriteria": ["Done"],
    });
    let id = host.result("create_task", task)["id"].take();
    host.result("defer_task", json!({ "dependencyTaskIds": [id], "summary": "Needs it" }));
    world.release("go");

    assert_has(&runner.wait().ok().stderr, "task-1 a: deferred");
    assert_eq!(world.landed(), "shared.txt task-1.txt task-2.txt used.txt");
}

#[test]
fn a_model_is_started_again_only_if_it_has_not_heard_the_humans_answer() {
    for (hears, starts) in [(true, 1), (false, 2)] {
        let world = World::with_tasks(&["a"]);
        let script = "turn; note a $MINDRAIL_CONTEXT; await go";
        let runner = start(&mut world.work("--until-idle --in-place", script));
        let mut host = childs_bridge(&world, "a");
        host.result(
            "request_permission",
            json!({ "permission": "push", "justification": "Ready" }),
        );
        world.decide(Verdict::Deny, "No.");
        if hears {
            let answer = host.call("await_permission", json!({ "requestId": "request-1" }));
            assert_eq!(answer["error"]["code"], "PERMISSION_DENIED");
        }
        world.release("go");
        runner.wait().ok();
        assert_eq!(world.starts().len(), starts);
    }
}
