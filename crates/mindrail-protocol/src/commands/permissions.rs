//! Commands that ask for and decide permissions.

use crate::{decode::or_default, records::*, values::*};

string_enum! {
    /// A human's answer to a permission request.
    Verdict {
        /// The agent may go ahead.
        Allow = "ALLOW",
        /// The agent must not.
        Deny = "DENY",
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allow => Self::Allow,
            Verdict::Deny => Self::Deny,
        }
    }
}

objects! { closed:
    /// Ask before a risky action. Success is no grant: act only if the decision's outcome is ALLOW.
    pub struct RequestPermission {
        /// A dotted name, such as repository.push.
        pub permission: Name,
        /// Why you need it.
        pub justification: Text<2000>,
        /// What you would act on.
        pub resource: Option<Resource>,
    }

    /// Check or wait for a permission just before acting. Succeeds only if it is allowed.
    pub struct AwaitPermission {
        /// The permission request.
        pub request_id: RequestId,
        /// How long to wait for an answer, up to 50.
        #[serde(default, deserialize_with = "or_default")]
        pub wait_seconds: WaitSeconds,
    }

    /// Answer, as a human, a request that the policy left to one.
    pub struct RecordPermissionDecision {
        /// The permission request.
        pub request_id: RequestId,
        /// The answer.
        pub outcome: Verdict,
        /// The id of the request's latest decision.
        pub expected_previous_decision_id: DecisionId,
        /// Why, as a dotted name.
        pub reason_code: Name,
        /// Why, in words for the agent.
        pub reason: Option<Text<2000>>,
    }

    /// Replace the workspace's policy. Requests that were already made keep their decisions.
    pub struct SetPolicy {
        /// The answer when no rule matches.
        pub default_outcome: Outcome,
        /// The strictest rule that matches wins.
        #[serde(default, deserialize_with = "or_default")]
        pub rules: PolicyRules,
    }
}
