//! `agent`, `token`, `workspace` and `policy`.

use crate::support::*;

#[test]
fn an_agents_token_works_and_is_shown_only_once() {
    let site = Site::new();
    let added = site.json("agent add ada --capability rust --capability git");
    assert_eq!(added["agent"]["capabilities"], json!(["rust", "git"]));
    let token = text(&added["token"]);
    assert!(token.starts_with("mr_") && token.len() == 46);
    let principal = site.with_token(&token, "workspace show").json()["principal"].take();
    assert_eq!(principal["actor"], json!({ "type": "agent", "id": "agent-1" }));
    for listing in ["agent list", "agent show ada", "token list", "events"] {
        assert!(!site.mindrail(listing).arg("--json").ok().contains(&token));
    }
    // Only the token is data, so `$(mindrail agent add NAME)` is one.
    site.with_token(&site.mindrail("agent add bob").ok(), "status").ok();
}

#[test]
fn agents_are_revised_and_disabled_by_name_or_id() {
    let site = Site::new();
    let (token, _) = (site.agent_token(), site.agent_token());
    assert_shows(&site.mindrail("agent disable worker").fails(1), &["say which: agent-1, agent-2"]);
    assert_eq!(site.json("agent revise agent-1 --name ada --capability gpu")["displayName"], "ada");
    assert_eq!(site.json("agent revise ada --name eve")["capabilities"], json!(["gpu"]));
    assert_eq!(site.json("agent revise eve --capability")["capabilities"], json!([]));
    assert_eq!(site.json("agent disable eve")["status"], "disabled");
    assert_shows(&site.with_token(&token, "status").fails(1), &["UNAUTHENTICATED"]);
}

#[test]
fn a_token_that_may_not_make_tokens_leaves_no_agent_behind() {
    let site = Site::new();
    let token = text(&site.script("token add --system ci").json()["token"]);
    assert_shows(&site.with_token(&token, "agent add ada").fails(1), &["human role"]);
    assert_eq!(site.json("agent list"), json!([]));
}

#[test]
fn tokens_are_made_listed_and_revoked() {
    let site = Site::new();
    site.agent_token();
    let made = site.json("token add laptop --agent worker --expires-in 30d");
    let token = text(&made["token"]);
    site.with_token(&token, "status").ok();
    assert_shows(&site.mindrail("token list").ok(), &["token-2\tlaptop\tagent agent-1\tuntil 2"]);
    assert_eq!(site.mindrail("token revoke token-2").ok(), "token-2 is revoked\n");
    site.with_token(&token, "status").fails(1);
    assert_shows(&site.mindrail("token list").ok(), &["laptop\tagent agent-1\trevoked"]);
    site.mindrail("token add laptop").fails(2);
}

#[test]
fn a_workspace_is_chosen_by_flag_or_variable() {
    let site = Site::new();
    assert_eq!(site.json("workspace add team --name Team")["name"], "Team");
    assert_eq!(each(&site.json("workspace list"), "/id"), json!(["default", "team"]));
    site.json("goal add Ship --workspace team");
    assert_eq!(site.json("goal list"), json!([]));
    let goals = site.mindrail("goal list").env("MINDRAIL_WORKSPACE", "team").json();
    assert_eq!(each(&goals, "/title"), json!(["Ship"]));
    assert_shows(&site.mindrail("goal show g --workspace none").fails(1), &["no workspace none"]);
}

#[test]
fn the_example_policy_answers_as_its_test_says() {
    let site = Site::with_tasks(&["a"]);
    site.write("policy.toml", EXAMPLE_POLICY);
    assert_eq!(site.json("policy test secrets.read")["outcome"], "HUMAN_REQUIRED");
    assert_eq!(site.json("policy test secrets.read --file policy.toml")["outcome"], "DENY");
    site.script("policy apply policy.toml").ok();

    let holder = site.claim("task-1");
    for (branch, outcome) in [("mindrail/g", "ALLOW"), ("main", "DENY"), ("x", "HUMAN_REQUIRED")] {
        let tested = site.json(&format!("policy test repository.push --resource branch:{branch}"));
        let resource = json!({ "type": "branch", "id": branch });
        let request =
            json!({ "permission": "repository.push", "justification": "J", "resource": resource });
        let decided = holder.fenced("RequestPermission", request)["decision"].take();
        assert_eq!([&tested["outcome"], &decided["outcome"]], [outcome; 2]);
        assert_eq!(tested["reasonCode"], decided["reasonCode"]);
    }
    let shown = site.mindrail("policy test repository.push --resource branch:main").ok();
    assert_eq!(shown, "DENY, by rule 3 (branch.protected)\n");
}

#[test]
fn a_shown_policy_applies_as_the_same_policy_and_a_mistake_changes_nothing() {
    let site = Site::new();
    site.write(
        "policy.toml",
        EXAMPLE_POLICY.replace("mindrail/*", r#"C:\\\"é\u202e\n\U000e0041*"#),
    );
    let policy = site.script("policy apply policy.toml").json();
    for show in ["policy show", "policy show --json"] {
        site.write("shown", site.mindrail(show).ok());
        assert_eq!(site.script("policy apply shown").json(), policy);
    }
    site.write("bad.toml", EXAMPLE_POLICY.replace("\"DENY\"", "\"NEVER\""));
    assert_shows(
        &site.script("policy apply bad.toml").fails(1),
        &["bad.toml:20: outcome: must be"],
    );
    assert_eq!(site.json("policy show"), policy);
}
