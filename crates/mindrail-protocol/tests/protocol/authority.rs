//! Roles and claims.

use mindrail_protocol::{ErrorCode, Operation, Principal, Role};
use serde_json::{Value, json};

use crate::{catalogue::assert_picks, decode, fenced};

const AGENTS_ONLY: &str = "ClaimTask ClaimNextTask RenewLease ReleaseLease RecordCheckpoint \
    CompleteTask FailTask BlockTask DeferTask RequestPermission AwaitPermission";
const CONTROLLERS_ONLY: &str = "RegisterAgent ReviseAgent DisableAgent ResumeTask RetryTask \
    CancelTask CancelGoal CloseGoal ReviseTask RevokeLease ResolveTask";
const HUMANS_ONLY: &str = "RecordPermissionDecision SetPolicy ListTokens RegisterToken RevokeToken";
const ADMIN_ONLY: &str = "CreateWorkspace ListWorkspaces";

fn member(kind: &str) -> Principal {
    let actor = serde_json::from_value(json!({"type": kind, "id": "me"})).unwrap();
    Principal::new("ours".parse().unwrap(), actor)
}

fn binds(principal: &Principal, operation: Operation, body: Value) -> bool {
    let checked = principal.check(&decode(operation, &body).unwrap());
    checked.inspect_err(|it| assert_eq!(it.code, ErrorCode::ActorNotAuthorized)).is_ok()
}

#[test]
fn each_role_is_refused_exactly_what_belongs_to_others() {
    for (role, refused) in [
        (Role::Agent, &[CONTROLLERS_ONLY, HUMANS_ONLY, ADMIN_ONLY][..]),
        (Role::System, &[AGENTS_ONLY, HUMANS_ONLY, ADMIN_ONLY]),
        (Role::Human, &[AGENTS_ONLY, ADMIN_ONLY]),
        (Role::Admin, &[AGENTS_ONLY]),
    ] {
        assert_picks(|operation| !role.may_call(operation), &refused.join(" "));
    }
    assert!(!binds(&member("human"), Operation::RenewLease, fenced(json!({}))));
    assert!(binds(&member("agent"), Operation::RenewLease, fenced(json!({}))));
}

#[test]
fn nobody_may_claim_to_be_another_actor() {
    let claim = |kind, id| json!({"actor": {"type": kind, "id": id}});
    assert!(binds(&member("agent"), Operation::ListGoals, claim("agent", "me")));
    assert!(!binds(&member("agent"), Operation::ListGoals, claim("human", "me")));
    assert!(!binds(&member("agent"), Operation::ListGoals, claim("agent", "you")));
    assert!(!binds(&Principal::ADMIN, Operation::ListGoals, claim("human", "you")));
}

#[test]
fn only_the_admin_may_name_another_workspace() {
    let inside = |id| json!({"workspaceId": id});
    assert!(binds(&member("human"), Operation::ListGoals, inside("ours")));
    assert!(!binds(&member("human"), Operation::ListGoals, inside("theirs")));
    assert!(binds(&Principal::ADMIN, Operation::ListGoals, inside("theirs")));
}

#[test]
fn an_agent_starts_only_its_own_sessions() {
    let of = |id| json!({"agentId": id});
    assert!(binds(&member("agent"), Operation::StartSession, of("me")));
    assert!(!binds(&member("agent"), Operation::StartSession, of("you")));
    assert!(binds(&member("system"), Operation::StartSession, of("you")));
}

#[test]
fn a_human_registers_only_agents_tokens() {
    for (kind, is_allowed) in [("agent", true), ("human", false), ("system", false)] {
        let token =
            json!({"name": "n", "subject": {"type": kind, "id": "x"}, "sha256": "0".repeat(64)});
        assert_eq!(binds(&member("human"), Operation::RegisterToken, token.clone()), is_allowed);
        assert!(binds(&Principal::ADMIN, Operation::RegisterToken, token));
    }
}
