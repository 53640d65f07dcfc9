//! `inbox`, `approve` and `deny`, and what takes a person's confirmation.

use crate::support::*;

const GUARDED: [&str; 5] = [
    "approve request-1",
    "task resolve b --note Waived",
    "policy apply policy.toml",
    "token add --human ada",
    "token add --system ci",
];

/// A site on which each of [`GUARDED`] would work.
fn asked() -> Site {
    let site = Site::with_tasks(&["a", "b"]);
    site.claim("task-1").ask("It is ready");
    site.write("policy.toml", EXAMPLE_POLICY);
    site
}

#[test]
fn without_a_terminal_the_stored_token_is_refused_and_a_passed_one_works() {
    let site = asked();
    for command in GUARDED {
        let before = site.writes();
        site.write("yes", "y\n");
        let yes = std::fs::File::open(site.server.scratch_dir().join("yes")).unwrap();
        let refusal = site.mindrail(command).stdin(yes).fails(1);
        assert_shows(&refusal, &["a person must confirm on a terminal", "MINDRAIL_TOKEN"]);
        assert_eq!(site.writes(), before, "{command}");
        site.script(command).ok();
        assert_ne!(site.writes(), before, "{command}");
    }
}

#[test]
fn on_a_terminal_only_a_yes_goes_ahead() {
    let site = asked();
    for command in GUARDED {
        let before = site.writes();
        for answer in ["", "no"] {
            let (code, shown) = site.mindrail(command).on_terminal().answer(answer);
            assert_shows(&shown, &["not confirmed"]);
            assert_eq!((code, site.writes()), (1, before.clone()), "{command}");
        }
        assert_eq!(site.mindrail(command).on_terminal().answer("Y").0, 0, "{command}");
        assert_ne!(site.writes(), before, "{command}");
    }
}

#[test]
fn the_inbox_and_the_question_show_what_was_asked() {
    let site = asked();
    let parts = ["request-1: repository.push", "branch:release", "It is ready", "Do a", "worker"];
    assert_shows(&site.mindrail("inbox").ok(), &parts);
    assert_eq!(each(&site.json("inbox"), "/request/id"), json!(["request-1"]));
    assert_shows(&site.mindrail("approve request-1").on_terminal().answer("yes").1, &parts);
    assert_eq!((site.json("inbox"), site.mindrail("inbox").ok()), (json!([]), String::new()));
}

#[test]
fn an_approval_reaches_the_agent_which_cannot_give_it_itself() {
    let site = Site::with_tasks(&["a"]);
    let holder = site.claim("task-1");
    holder.ask("Please");
    let own = site.with_token(&holder.token, "approve request-1").fails(1);
    assert_shows(&own, &["ACTOR_NOT_AUTHORIZED"]);

    let ada = text(&site.script("token add --human ada").json()["token"]);
    assert_eq!(site.with_token(&ada, "approve request-1").ok(), "request-1: approved\n");
    let granted = holder.fenced("AwaitPermission", json!({ "requestId": "request-1" }));
    assert_eq!(granted["decision"]["decidedBy"]["id"], "ada");
}

#[test]
fn a_denial_needs_no_terminal_and_is_final() {
    let site = asked();
    let decision = site.json("deny request-1 --reason Friday");
    assert_eq!([&decision["outcome"], &decision["reason"]], ["DENY", "Friday"]);
    assert_shows(&site.script("approve request-1").fails(1), &["already decided: DENY"]);
    assert_shows(&site.mindrail("deny request-9").fails(1), &["NOT_FOUND"]);
}

#[test]
fn a_late_approval_says_that_it_grants_nothing() {
    let site = asked();
    site.json("task revoke a");
    site.script("approve request-1").start().notes("is revoked, so this grants nothing");
}
