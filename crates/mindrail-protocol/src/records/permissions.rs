//! Permission requests, their decisions, and the policy that makes the first of those.

use crate::values::*;

string_enum! {
    /// An answer to a permission request. A stricter one compares as greater.
    Outcome {
        /// The agent may go ahead.
        Allow = "ALLOW",
        /// A human must decide.
        HumanRequired = "HUMAN_REQUIRED",
        /// The agent must not.
        Deny = "DENY",
    }
}

string_enum! {
    /// What made a decision.
    Basis {
        /// The workspace's policy.
        Policy = "policy",
        /// A person.
        Human = "human",
    }
}

/// The rules of a policy.
pub type PolicyRules = List<PolicyRule, 0, 1000>;

objects! { open:
    /// An agent's request for leave to do something, under one lease.
    pub struct PermissionRequest {
        /// Its id.
        pub id: RequestId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The task that it was sent for.
        pub task_id: TaskId,
        /// The session that sent it.
        pub session_id: SessionId,
        /// The lease that it was sent under.
        pub lease_id: LeaseId,
        /// That lease's token.
        pub fencing_token: FencingToken,
        /// What it asks to do.
        pub permission: Name,
        /// Why.
        pub justification: Text<2000>,
        /// What it would act on.
        pub resource: Option<Resource>,
        /// When it was made.
        pub created_at: Time,
    }

    /// An answer to a permission request.
    pub struct PermissionDecision {
        /// Its id.
        pub id: DecisionId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// The request that it answers.
        pub request_id: RequestId,
        /// Its place among the request's decisions, from 1.
        pub sequence: u64,
        /// The answer.
        pub outcome: Outcome,
        /// What made it.
        pub basis: Basis,
        /// Who made it.
        pub decided_by: Actor,
        /// Why, as a dotted name.
        pub reason_code: Name,
        /// Why, in words.
        pub reason: Option<Text<2000>>,
        /// The policy that made it.
        pub policy_ref: Option<PolicyRef>,
        /// The decision that it follows.
        pub supersedes_decision_id: Option<DecisionId>,
        /// When it was made.
        pub created_at: Time,
    }

    /// Names one version of a policy.
    pub struct PolicyRef {
        /// The policy.
        pub id: Id,
        /// A digest of its content.
        pub version: Id,
    }

    /// How a workspace answers permission requests.
    pub struct Policy {
        /// The answer when no rule matches.
        pub default_outcome: Outcome,
        /// The strictest rule that matches wins.
        pub rules: PolicyRules,
        /// Names this version.
        pub policy_ref: PolicyRef,
    }
}

objects! { closed:
    /// One rule of a policy.
    pub struct PolicyRule {
        /// The permissions that it covers; * matches anything.
        pub permission: NameGlob,
        /// Covers only resources of this type.
        pub resource_type: Option<Name>,
        /// Covers only resources with such an id; * matches anything, slashes too.
        pub resource_id: Option<Text<512>>,
        /// Its answer.
        pub outcome: Outcome,
        /// The reason code of the decisions that it makes.
        pub reason_code: Option<Name>,
    }
}
