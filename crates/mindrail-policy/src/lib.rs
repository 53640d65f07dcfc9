//! Answers a permission request from a policy's rules. It reads no state and keeps none.

use mindrail_protocol::{Id, Name, Outcome, Policy, PolicyRef, PolicyRule, PolicyRules};
use mindrail_protocol::{Resource, Sha256};
use sha2::Digest;

/// Only `*` is special: no text holds the character given for the single wildcard.
type Glob = wildmatch::WildMatchPattern<'*', '\0'>;

/// A policy's answer to one request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling {
    /// The answer.
    pub outcome: Outcome,
    /// The deciding rule's code, or else one that says how the answer came about.
    pub reason_code: Name,
    /// The position of the deciding rule, unless the default decided.
    pub rule: Option<usize>,
}

/// A policy of these rules, named by a digest of them.
pub fn seal(default_outcome: Outcome, rules: PolicyRules) -> Policy {
    let content = serde_json::json!([default_outcome, rules]).to_string();
    let digest: [u8; 32] = sha2::Sha256::digest(content).into();
    let policy_ref =
        PolicyRef { id: Id::from_static("workspace"), version: Sha256::from(digest).into() };
    Policy { default_outcome, rules, policy_ref }
}

/// The policy of a new workspace: every request goes to a human.
pub fn initial() -> Policy {
    seal(Outcome::HumanRequired, PolicyRules::default())
}

/// The outcome of the strictest rule that matches, or else the default.
///
/// When the permission has rules about resources, a request that names none, or names one with a
/// `.` or `..` segment, could mean any resource. It gets the strictest of all of that
/// permission's rules and the default.
pub fn evaluate(policy: &Policy, permission: &Name, resource: Option<&Resource>) -> Ruling {
    let mut rules: Vec<(usize, &PolicyRule)> = (policy.rules.iter().enumerate())
        .filter(|(_, rule)| Glob::new(rule.permission.as_str()).matches(permission.as_str()))
        .collect();
    let resource = resource.filter(|resource| !has_dot_segment(resource));
    let is_unclear = resource.is_none() && rules.iter().any(|(_, rule)| is_about_resources(rule));
    if let Some(resource) = resource {
        rules.retain(|(_, rule)| covers(rule, resource));
    }
    // Of equally strict rules, the first one written gives the reason.
    let strictest = rules.into_iter().rev().max_by_key(|(_, rule)| rule.outcome);
    let code =
        |usual| Name::from_static(if is_unclear { "policy.resource-unclear" } else { usual });
    match strictest {
        Some((position, rule)) if !is_unclear || rule.outcome >= policy.default_outcome => Ruling {
            outcome: rule.outcome,
            reason_code: rule.reason_code.clone().unwrap_or_else(|| code("policy.rule")),
            rule: Some(position),
        },
        _ => Ruling {
            outcome: policy.default_outcome,
            reason_code: code("policy.default"),
            rule: None,
        },
    }
}

fn is_about_resources(rule: &PolicyRule) -> bool {
    rule.resource_type.is_some() || rule.resource_id.is_some()
}

fn covers(rule: &PolicyRule, resource: &Resource) -> bool {
    let id = resource.id.as_str();
    rule.resource_type.as_ref().is_none_or(|kind| *kind == resource.kind)
        && rule.resource_id.as_ref().is_none_or(|glob| Glob::new(glob.as_str()).matches(id))
}

fn has_dot_segment(resource: &Resource) -> bool {
    resource.id.as_str().split(['/', '\\']).any(|segment| matches!(segment, "." | ".."))
}
