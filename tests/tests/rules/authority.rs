//! The runtime checks roles and ownership itself, whatever an embedder's authorizer lets through.

use mindrail_application::{CancellationToken, Dispatcher};
use mindrail_protocol::{OperationKind, Principal, Request};

use crate::support::*;

const CONTROLLERS: [Operation; 11] = [
    RegisterAgent,
    ReviseAgent,
    DisableAgent,
    ResumeTask,
    RetryTask,
    ReviseTask,
    ResolveTask,
    RevokeLease,
    CancelTask,
    CancelGoal,
    CloseGoal,
];
const HUMANS: [Operation; 5] =
    [RecordPermissionDecision, SetPolicy, ListTokens, RegisterToken, RevokeToken];

fn may(role: &str, operation: Operation) -> bool {
    match operation {
        CreateWorkspace | ListWorkspaces => role == "admin",
        ClaimTask | ClaimNextTask => role == "agent",
        _ if FENCED.contains(&operation) => role == "agent",
        _ if CONTROLLERS.contains(&operation) => role != "agent",
        _ if HUMANS.contains(&operation) => matches!(role, "human" | "admin"),
        _ => true,
    }
}

/// The same principal, calling the dispatcher with no authorizer before it.
fn unbound(w: &World, caller: &Caller) -> Caller {
    let principal: Principal = serde_json::from_value(caller.ok(GetPrincipal, j!())).unwrap();
    let runtime = w.runtime();
    Caller::new(w, move |operation, body| {
        let request = Request::decode(operation, body.to_string().as_bytes()).unwrap();
        let (runtime, principal) = (runtime.clone(), principal.clone());
        Box::pin(async move {
            json!(runtime.dispatch(&principal, request, CancellationToken::new()).await)
        })
    })
}

fn each_role_may_call_exactly_its_operations(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    let (lease, asked) = (w.get(&held.lease), held.ask());
    let roles = [
        ("agent", worker.caller),
        ("system", w.system()),
        ("human", w.human()),
        ("admin", w.admin.clone()),
    ];
    for (role, caller) in roles.map(|(role, caller)| (role, unbound(w, &caller))) {
        for &operation in Operation::ALL {
            let answer = caller.call(operation, sample(operation, w, &lease, &asked));
            assert!(
                !["UNAUTHENTICATED", "UNSUPPORTED_OPERATION", "INTERNAL_ERROR"]
                    .contains(&answer.code())
            );
            assert_eq!(
                answer.code() != "ACTOR_NOT_AUTHORIZED",
                may(role, operation),
                "{role} {operation}"
            );
        }
    }
}

fn an_agent_acts_only_through_its_own_sessions(w: &World) {
    let held = w.worker().claim(&w.task());
    let (lease, asked, stranger) = (w.get(&held.lease), held.ask(), w.worker());
    w.pass(SECOND);
    let state = || (w.view(&held.task), w.get(&lease["sessionId"]), w.sequence());
    let before = state();
    let through =
        [StartSession, HeartbeatSession, EndSession, ClaimTask, ClaimNextTask, ListClaimableTasks];
    for caller in [unbound(w, &stranger), stranger.caller.clone()] {
        for operation in through.into_iter().chain(FENCED) {
            let answer = caller.call(operation, sample(operation, w, &lease, &asked));
            assert_eq!(answer.code(), "ACTOR_NOT_AUTHORIZED", "{operation}");
        }
        caller.ok(GetSession, j!("sessionId": lease["sessionId"]));
        caller
            .call(EndSession, j!("sessionId": format!("{}0", text(&lease["sessionId"]))))
            .refused("NOT_FOUND");
    }
    assert_eq!(state(), before);
    w.system().ok(EndSession, j!("sessionId": lease["sessionId"]));
}

fn claims_of_another_actor_or_workspace_do_not_bind(w: &World) {
    w.with_new_workspace("other");
    let human = unbound(w, &w.human());
    let actor = |kind: &str, id: &str| j!("actor": { "type": kind, "id": id });
    for operation in [CreateGoal, ListGoals] {
        for claim in
            [actor("human", "admin"), actor("system", "reviewer"), j!("workspaceId": "other")]
        {
            human.call(operation, claim).refused("ACTOR_NOT_AUTHORIZED");
        }
        human.ok(operation, merged(&actor("human", "reviewer"), j!("workspaceId": "default")));
        w.admin.call(operation, actor("human", "reviewer")).refused("ACTOR_NOT_AUTHORIZED");
    }
}

fn queries_write_nothing(w: &World) {
    let held = w.worker().claim(&w.task());
    let (lease, asked) = (w.get(&held.lease), held.ask());
    w.store().take_usage();
    w.pass(SECOND);
    for &query in Operation::ALL.iter().filter(|it| it.kind() == OperationKind::Query) {
        w.admin.ok(query, sample(query, w, &lease, &asked));
    }
    assert!(w.store().take_usage().written.is_empty());
}

on_both_stores!(
    each_role_may_call_exactly_its_operations,
    an_agent_acts_only_through_its_own_sessions,
    claims_of_another_actor_or_workspace_do_not_bind,
    queries_write_nothing,
);
