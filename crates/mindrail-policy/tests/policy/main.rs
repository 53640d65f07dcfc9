//! Every rule of policy evaluation.
#![allow(clippy::unwrap_used)]

use mindrail_policy::{Ruling, evaluate, initial, seal};
use mindrail_protocol::{
    Outcome::{self, Allow, Deny, HumanRequired},
    Policy, Resource,
};
use serde_json::{Value, json};

fn policy(default: Outcome, rules: Value) -> Policy {
    seal(default, serde_json::from_value(rules).unwrap())
}

/// The ruling on `permission`, for the resource of type `file` with this id.
fn rule_on(policy: &Policy, permission: &str, file: Option<&str>) -> Ruling {
    let resource =
        file.map(|id| Resource { kind: "file".parse().unwrap(), id: id.parse().unwrap() });
    evaluate(policy, &permission.parse().unwrap(), resource.as_ref())
}

fn writing(glob: &str, outcome: Outcome) -> Value {
    json!({"permission": "write", "resourceId": glob, "outcome": outcome})
}

fn covers(glob: &str, file: &str) -> bool {
    let policy = policy(Deny, json!([writing(glob, Allow)]));
    rule_on(&policy, "write", Some(file)).outcome == Allow
}

#[test]
fn a_new_workspace_asks_a_human_about_everything() {
    assert!(initial().rules.is_empty());
    for file in [None, Some("a"), Some("../a")] {
        assert_eq!(rule_on(&initial(), "anything", file).outcome, HumanRequired);
    }
}

#[test]
fn the_default_answers_when_no_rule_matches() {
    for &default in Outcome::ALL {
        let policy = policy(default, json!([{"permission": "read", "outcome": Deny}]));
        let ruling = rule_on(&policy, "write", None);
        assert_eq!((ruling.outcome, ruling.rule), (default, None));
        assert_eq!(ruling.reason_code.as_str(), "policy.default");
    }
}

#[test]
fn the_strictest_matching_rule_wins_whatever_the_order_and_the_default() {
    for (lax, strict) in [(Allow, HumanRequired), (Allow, Deny), (HumanRequired, Deny)] {
        for (first, second) in [(lax, strict), (strict, lax)] {
            let rules = json!([writing("src/a", first), {"permission": "*", "outcome": second}]);
            for &default in Outcome::ALL {
                let ruling = rule_on(&policy(default, rules.clone()), "write", Some("src/a"));
                assert_eq!(ruling.outcome, strict);
                assert_eq!(ruling.rule, Some(usize::from(second == strict)));
            }
        }
    }
}

#[test]
fn the_first_of_equally_strict_rules_gives_the_reason() {
    let rules = json!([
        {"permission": "a.*", "outcome": Deny, "reasonCode": "first"},
        {"permission": "*", "outcome": Deny},
    ]);
    let reason = |permission| rule_on(&policy(Allow, rules.clone()), permission, None).reason_code;
    assert_eq!(reason("a.b").as_str(), "first");
    assert_eq!(reason("b").as_str(), "policy.rule");
}

#[test]
fn a_permissions_glob_must_match_all_of_it() {
    let policy = policy(Deny, json!([{"permission": "repo.*", "outcome": Allow}]));
    let outcomes = ["repo.push", "repo.branch.delete", "repo", "repo-x", "my.repo.push"]
        .map(|permission| rule_on(&policy, permission, None).outcome);
    assert_eq!(outcomes, [Allow, Allow, Deny, Deny, Deny]);
}

#[test]
fn a_star_crosses_slashes_and_lines_and_nothing_else_is_special() {
    assert!(covers("src/*", "src/a/b/c.rs") && covers("src/*", "src/") && covers("*", "a\nb"));
    assert!(covers("*/é*.rs", "a/é🦀.rs"));
    for (glob, other) in [("a?", "ab"), ("[a]", "a"), ("{a,b}", "a"), ("a\\b", "ab"), ("A", "a")] {
        assert!(covers(glob, glob) && !covers(glob, other), "{glob}");
    }
}

#[test]
fn globs_agree_with_their_definition_on_every_short_text() {
    fn defined(glob: &str, text: &str) -> bool {
        match glob.split_at_checked(1) {
            None => text.is_empty(),
            Some(("*", rest)) => (0..=text.len()).any(|eaten| defined(rest, &text[eaten..])),
            Some((first, rest)) => text.strip_prefix(first).is_some_and(|it| defined(rest, it)),
        }
    }
    let spell = |length: u32, number: usize| -> String {
        (0..length).map(|place| ['a', '/', '*'][number / 3_usize.pow(place) % 3]).collect()
    };
    let texts: Vec<String> = (1..=4)
        .flat_map(|length| (0..3_usize.pow(length)).map(move |number| spell(length, number)))
        .collect();
    for glob in &texts {
        for text in &texts {
            assert_eq!(covers(glob, text), defined(glob, text), "{glob} on {text}");
        }
    }
}

#[test]
fn a_glob_of_many_stars_does_not_take_for_ever() {
    assert!(!covers(&format!("{}b", "*a".repeat(255)), &"a".repeat(512)));
}

#[test]
fn a_rule_for_one_type_of_resource_leaves_the_others_alone() {
    let only = |kind| json!([{"permission": "write", "resourceType": kind, "outcome": Allow}]);
    assert_eq!(rule_on(&policy(Deny, only("file")), "write", Some("a")).outcome, Allow);
    assert_eq!(rule_on(&policy(Deny, only("branch")), "write", Some("a")).outcome, Deny);
    assert_eq!(rule_on(&policy(Deny, only("file")), "write", None).outcome, Deny);
}

#[test]
fn an_unclear_resource_gets_the_strictest_of_the_default_and_the_permissions_rules() {
    let files = ["src/../secret", "src/./a", "./a", "..", "src/..", "src\\..\\secret"];
    for file in files.map(Some).into_iter().chain([None]) {
        for (default, other, expected) in [
            (Allow, Deny, Deny),
            (Allow, HumanRequired, HumanRequired),
            (HumanRequired, Allow, HumanRequired),
            (Deny, HumanRequired, Deny),
            (Allow, Allow, Allow),
        ] {
            let policy = policy(default, json!([writing("src*", Allow), writing("secret", other)]));
            let ruling = rule_on(&policy, "write", file);
            assert_eq!(ruling.outcome, expected, "{file:?}, {default} by default, {other}");
            assert_eq!(ruling.reason_code.as_str(), "policy.resource-unclear");
        }
    }
}

#[test]
fn dots_that_are_no_segment_are_clear() {
    for file in ["src/.env", "src/a..b", "src/...", "src/a."] {
        assert!(covers("src/*", file), "{file}");
    }
}

#[test]
fn a_permission_without_rules_about_resources_needs_no_resource() {
    let policy =
        policy(Deny, json!([{"permission": "read", "outcome": Allow}, writing("*", Deny)]));
    for file in [None, Some("../a")] {
        assert_eq!(rule_on(&policy, "read", file).outcome, Allow);
    }
}

#[test]
fn the_version_changes_with_the_content_and_only_with_it() {
    let version = |default, rules| policy(default, rules).policy_ref.version;
    let base = version(Deny, json!([writing("a", Allow)]));
    let respelt =
        json!([{"outcome": Allow, "reasonCode": null, "resourceId": "a", "permission": "write"}]);
    assert_eq!(base, version(Deny, respelt));
    assert_ne!(base, version(Allow, json!([writing("a", Allow)])));
    assert_ne!(base, version(Deny, json!([writing("b", Allow)])));
    assert_ne!(base, version(Deny, json!([writing("a", Deny)])));
    assert_ne!(base, version(Deny, json!([])));
}
