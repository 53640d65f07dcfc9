//! The one declaration of every operation.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Call, Principal, commands::*, operation::*, queries::*, records::*, results::*};

macro_rules! catalogue {
    (
        queries { $($query:ident($q_in:ty) -> $q_out:ty: $q_access:ident, $q_tool:ident;)+ }
        commands {
            $($command:ident($c_in:ty) -> $c_out:ty: $c_access:ident, $c_tool:ident, $effect:ident;)+
        }
    ) => {
        catalogue! { @inputs Query $($query($q_in) -> $q_out;)+ }
        catalogue! { @inputs Command $($command($c_in) -> $c_out;)+ }
        catalogue! { @operations
            $(Query $query($q_in) -> $q_out: $q_access, $q_tool, Reads;)+
            $(Command $command($c_in) -> $c_out: $c_access, $c_tool, $effect;)+
        }
    };
    (@inputs $kind:ident $($name:ident($input:ty) -> $output:ty;)+) => {
        #[doc = concat!("The input of any [`OperationKind::", stringify!($kind), "`].")]
        #[derive(Debug, Clone, PartialEq, Eq, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum $kind {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($input),)+
        }

        impl $kind {
            /// The operation that this is the input of.
            pub fn operation(&self) -> Operation {
                match self {
                    $(Self::$name(_) => Operation::$name,)+
                }
            }
        }

        $(
            impl From<$input> for Call {
                fn from(input: $input) -> Self {
                    Self::$kind($kind::$name(input))
                }
            }

            impl Input for $input {
                const OPERATION: Operation = Operation::$name;
                type Output = $output;
            }
        )+
    };
    (@operations $(
        $kind:ident $name:ident($input:ty) -> $output:ty: $access:ident, $tool:ident, $effect:ident;
    )+) => {
        /// A command or a query, by name.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name,)+
        }

        impl Operation {
            /// Every operation, in a fixed order with the queries first.
            pub const ALL: &'static [Self] = &[$(Self::$name),+];

            /// Its name in routes and envelopes.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)+ }
            }

            /// Whether it is a command or a query.
            pub const fn kind(self) -> OperationKind {
                match self { $(Self::$name => OperationKind::$kind,)+ }
            }

            /// Who may call it.
            pub const fn access(self) -> Access {
                match self { $(Self::$name => Access::$access,)+ }
            }

            /// Where it appears as a tool.
            pub const fn exposure(self) -> Exposure {
                match self { $(Self::$name => Exposure::$tool,)+ }
            }

            /// What it does to stored state.
            pub const fn effect(self) -> Effect {
                match self { $(Self::$name => Effect::$effect,)+ }
            }

            /// The schema of its result, with named types left in `generator`.
            pub fn result_schema(self, generator: &mut SchemaGenerator) -> Schema {
                match self { $(Self::$name => generator.subschema_for::<$output>(),)+ }
            }

            pub(crate) fn own_schema(self, generator: &mut SchemaGenerator) -> Schema {
                match self { $(Self::$name => <$input>::json_schema(generator),)+ }
            }

            pub(crate) fn read_input<'de, D: Deserializer<'de>>(
                self,
                deserializer: D,
            ) -> Result<Call, D::Error> {
                match self { $(Self::$name => <$input>::deserialize(deserializer).map(Call::from),)+ }
            }
        }
    };
}

// Name(input) -> result: who may call it, where it is a tool, what it does.
catalogue! {
    queries {
        GetWorkspace(GetWorkspace) -> Workspace: Any, Full;
        GetPrincipal(GetPrincipal) -> Principal: Any, Full;
        GetWorkspaceSummary(GetWorkspaceSummary) -> WorkspaceSummary: Any, Full;
        GetGoal(GetGoal) -> Goal: Any, Full;
        GetTask(GetTask) -> Task: Any, Full;
        GetTaskExecutionView(GetTaskExecutionView) -> TaskExecutionView: Any, Worker;
        GetAgent(GetAgent) -> Agent: Any, Full;
        GetSession(GetSession) -> Session: Any, Full;
        GetLease(GetLease) -> Lease: Any, Full;
        GetPermissionRequest(GetPermissionRequest) -> PermissionRequest: Any, Full;
        GetPolicy(GetPolicy) -> Policy: Any, Hidden;
        ListGoals(ListGoals) -> Page<Goal>: Any, Full;
        ListGoalTasks(ListGoalTasks) -> Page<Task>: Any, Full;
        ListClaimableTasks(ListClaimableTasks) -> Page<Task>: Any, Full;
        ListTaskCheckpoints(ListTaskCheckpoints) -> Page<Checkpoint>: Any, Full;
        ListPermissionDecisions(ListPermissionDecisions) -> Page<PermissionDecision>: Any, Full;
        ListPendingHumanPermissions(ListPendingHumanPermissions) -> Page<PendingRequest>: Any, Full;
        ListAuditEvents(ListAuditEvents) -> Page<AuditEvent>: Any, Full;
        ListAgents(ListAgents) -> Page<Agent>: Any, Full;
        ListActiveLeases(ListActiveLeases) -> Page<Lease>: Any, Full;
        ListTokens(ListTokens) -> Page<Token>: Human, Hidden;
        ListWorkspaces(ListWorkspaces) -> Page<Workspace>: Admin, Hidden;
    }
    commands {
        StartSession(StartSession) -> Session: Any, Worker, Advances;
        ClaimNextTask(ClaimNextTask) -> NextTask: Agent, Worker, Advances;
        RecordCheckpoint(Fenced<RecordCheckpoint>) -> Checkpoint: Agent, Worker, Advances;
        CompleteTask(Fenced<CompleteTask>) -> ReleasedTask: Agent, Worker, Advances;
        FailTask(Fenced<FailTask>) -> ReleasedTask: Agent, Worker, Advances;
        BlockTask(Fenced<BlockTask>) -> ReleasedTask: Agent, Worker, Advances;
        DeferTask(Fenced<DeferTask>) -> ReleasedTask: Agent, Worker, Advances;
        RequestPermission(Fenced<RequestPermission>) -> DecidedRequest: Agent, Worker, Advances;
        AwaitPermission(Fenced<AwaitPermission>) -> DecidedRequest: Agent, Worker, Advances;
        ClaimTask(ClaimTask) -> ClaimedTask: Agent, Full, Advances;
        RenewLease(Fenced<RenewLease>) -> Lease: Agent, Full, Advances;
        ReleaseLease(Fenced<ReleaseLease>) -> Lease: Agent, Full, Advances;
        HeartbeatSession(HeartbeatSession) -> Session: Any, Full, Advances;
        EndSession(EndSession) -> EndedSession: Any, Full, Destroys;
        CreateGoal(CreateGoal) -> Goal: Any, Full, Advances;
        CreateTask(CreateTask) -> Task: Any, Worker, Advances;
        CreateTasks(CreateTasks) -> CreatedTasks: Any, Full, Advances;
        ReviseTask(ReviseTask) -> Task: Controller, Full, Destroys;
        ResumeTask(ResumeTask) -> Task: Controller, Full, Advances;
        RetryTask(RetryTask) -> Task: Controller, Full, Advances;
        ResolveTask(ResolveTask) -> Task: Controller, Full, Destroys;
        RevokeLease(RevokeLease) -> Lease: Controller, Full, Destroys;
        CancelTask(CancelTask) -> CancelledTask: Controller, Full, Destroys;
        CancelGoal(CancelGoal) -> EndedGoal: Controller, Full, Destroys;
        CloseGoal(CloseGoal) -> EndedGoal: Controller, Full, Destroys;
        RegisterAgent(RegisterAgent) -> Agent: Controller, Full, Advances;
        ReviseAgent(ReviseAgent) -> Agent: Controller, Full, Destroys;
        DisableAgent(DisableAgent) -> Agent: Controller, Full, Destroys;
        RecordPermissionDecision(RecordPermissionDecision) -> PermissionDecision: Human, Full, Destroys;
        SetPolicy(SetPolicy) -> Policy: Human, Hidden, Destroys;
        RegisterToken(RegisterToken) -> Token: Human, Hidden, Advances;
        RevokeToken(RevokeToken) -> Token: Human, Hidden, Destroys;
        CreateWorkspace(CreateWorkspace) -> Workspace: Admin, Hidden, Advances;
    }
}
