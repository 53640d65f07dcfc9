//! Policy files. They also take the protocol's spellings, so a policy saved as JSON reads back.

use mindrail_protocol::{List, Name, NameGlob, Outcome, PolicyRule, PolicyRules, SetPolicy, Text};
use serde::{Deserialize, de::IgnoredAny};

use crate::{Document, Mistake};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a default outcome and rules")]
struct PolicyFile {
    // Required, so that an empty or wrong file cannot wipe the rules.
    #[serde(alias = "defaultOutcome")]
    default_outcome: Outcome,
    #[serde(default, alias = "rules")]
    rule: List<Rule, 0, 1000>,
    #[serde(rename = "policyRef")]
    _policy_ref: Option<IgnoredAny>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    permission: NameGlob,
    #[serde(alias = "resourceType")]
    resource_type: Option<Name>,
    #[serde(alias = "resourceId")]
    resource_id: Option<Text<512>>,
    outcome: Outcome,
    #[serde(alias = "reasonCode")]
    reason_code: Option<Name>,
}

/// The command that puts a policy file in force.
pub fn parse_policy(document: &Document) -> Result<SetPolicy, Mistake> {
    let file: PolicyFile = document.parse()?;
    let rules = file.rule.iter().cloned().map(|rule| PolicyRule {
        permission: rule.permission,
        resource_type: rule.resource_type,
        resource_id: rule.resource_id,
        outcome: rule.outcome,
        reason_code: rule.reason_code,
    });
    let rules = PolicyRules::new(rules.collect()).map_err(|rule| document.mistake(&[], rule))?;
    Ok(SetPolicy { default_outcome: file.default_outcome, rules })
}
