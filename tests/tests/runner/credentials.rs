//! Who a child is, and what it never gets.

use mindrail_protocol::*;
use serde_json::{Value, json};

use crate::world::*;

const SPY: &str = r#"note $ROLE.env "$(env)"; note $ROLE.context "$(cat $MINDRAIL_CONTEXT)""#;

fn agent_names(world: &World) -> Vec<String> {
    world.all(ListAgents::default()).iter().map(|it| it.display_name.to_string()).collect()
}

#[test]
fn a_child_gets_its_task_and_a_private_context_outside_the_worktree() {
    let world = World::with_tasks(&["a"]);
    let script = format!(
        r#"ROLE=child; {SPY}; note path $MINDRAIL_CONTEXT; note place $PWD
        note mode "$(ls -l $MINDRAIL_CONTEXT)"; {WRITE}; cat $MINDRAIL_CONTEXT"#
    );
    world.finish("", &script).ok();

    let environment = world.note("child.env");
    assert!(environment.lines().any(|line| line == "MINDRAIL_TASK_ID=task-1"));
    assert!(environment.lines().any(|line| line == "MINDRAIL_TASK_KEY=a"));
    assert!(world.note("mode").starts_with("-rw-------"));
    assert!(!world.note("path").starts_with(&world.note("place")));
    assert_eq!(world.sh("ls $TMPDIR"), "");

    let context: Value = serde_json::from_str(&world.note("child.context")).unwrap();
    let result = world.view(1).latest_checkpoint.unwrap();
    assert_eq!(context["url"], world.server.url());
    assert_eq!(context["fence"]["leaseId"], result.lease_id.as_str());
    assert_has(result.summary.as_str(), r#""token": "[token]""#);
}

#[test]
fn no_operator_credential_reaches_the_child_or_the_check() {
    let world = World::with_tasks(&["a"]);
    let (check, script) = (format!("ROLE=check; {SPY}"), format!("ROLE=child; {SPY}; {WRITE}"));
    let admin = world.server.admin_token();
    let mut work = world.work_checked("--until-idle", Some(&check), &script);
    work.env("MINDRAIL_TOKEN", admin)
        .env("COPY", format!("Bearer {admin}"))
        .env("API_KEY", "its-own");
    work.env("MINDRAIL_ADMIN_TOKEN", "hunter2")
        .env("MINDRAIL_DATABASE_URL", "postgres://u:hunter2@db/x");
    run(&mut work).ok();

    for role in ["child", "check"] {
        let seen = world.note(&format!("{role}.env")) + &world.note(&format!("{role}.context"));
        assert!(!seen.contains(admin) && !seen.contains("hunter2"), "{seen}");
        assert_has(&seen, "API_KEY=its-own");
    }
}

#[test]
fn with_a_context_no_command_falls_back_to_another_credential() {
    let world = World::with_tasks(&["a", "b"]);
    let (admin, data) = (world.server.admin_token(), world.server.data_dir().display());
    let cancel = format!("MINDRAIL_TOKEN={admin} mindrail task cancel b --data-dir {data}");
    let attempt = format!("{cancel} 2>> $NOTES/refusals; true");
    run(&mut world.work_checked("--until-idle --in-place", Some(&attempt), &attempt)).ok();
    assert_eq!(world.note("refusals").matches("ACTOR_NOT_AUTHORIZED").count(), 4);

    for broken in ["", "/no/such/context", "shared.txt"] {
        for command in ["status", "mcp", "connect claude", "work -- true"] {
            let mut command = world.shell(&format!("mindrail {command}"));
            command.env("MINDRAIL_CONTEXT", broken).env("MINDRAIL_TOKEN", admin);
            run(&mut command).refused("cannot read the context");
        }
    }
}

#[test]
fn each_attempt_has_a_token_of_its_own_which_is_revoked_afterwards() {
    let world = World::with_tasks(&["a"]);
    let script = "turn; cp $MINDRAIL_CONTEXT $NOTES/context.$TURN; [ $TURN = 2 ] || exit 1
        MINDRAIL_CONTEXT=$NOTES/context.1 mindrail checkpoint late 2> $NOTES/late; true";
    world.finish("--in-place", script).ok();

    assert_has(&world.note("late"), "UNAUTHENTICATED");
    let tokens = world.all(ListTokens::default());
    assert_eq!(tokens.len(), 3);
    assert!(tokens.iter().all(|token| token.revoked_at.is_some()), "{tokens:?}");
}

#[test]
fn each_slot_has_an_agent_which_later_runs_use_again() {
    let world = World::with_tasks(&["a", "b"]);
    world.finish("--in-place --parallel 2", "note $KEY; await a; await b").ok();
    let agent_of = |task| {
        let session_id = world.view(task).latest_checkpoint.unwrap().session_id;
        let session = world.call(GetSession { session_id });
        assert_eq!(session.status, SessionStatus::Ended);
        session.agent_id
    };
    assert_ne!(agent_of(1), agent_of(2));

    world.finish("--goal g --parallel 3", "true").ok();
    world.finish("--goal g --agent night", "true").ok();
    assert_eq!(agent_names(&world), ["runner-1", "runner-2", "runner-3", "night-1"]);
}

#[test]
fn a_runner_with_an_agents_token_works_as_that_agent() {
    let world = World::new();
    world.apply("g", vec![json!({ "key": "a", "title": "A", "capabilities": ["rust"] })]);
    let token = world.sh("mindrail agent add builder --capability rust");
    let as_agent =
        |flags| run(world.work(flags, "mindrail checkpoint hello").env("MINDRAIL_TOKEN", &token));

    as_agent("--capability gpu").refused("lacks the capability gpu");
    as_agent("--until-idle --in-place --parallel 2").ok();
    assert_eq!(agent_names(&world), ["builder"]);
    assert_eq!(world.all(ListTokens::default())[0].revoked_at, None);
}
