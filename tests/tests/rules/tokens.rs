//! Registering and revoking tokens.

use mindrail_application::Secret;

use crate::support::*;

fn token_for(kind: &str, id: &str, secret: &str) -> Value {
    j!("subject": { "type": kind, "id": id }, "sha256": Secret::from(secret).sha256())
}

fn a_tokens_role_is_its_subjects_type(w: &World) {
    w.admin.ok(RegisterAgent, j!());
    for (kind, id) in [("agent", "agent-1"), ("human", "reviewer"), ("system", "ci")] {
        let subject = j!("type": kind, "id": id);
        let mut record = w.admin.ok(RegisterToken, token_for(kind, id, kind));
        assert_eq!(
            record,
            j!("id": record["id"], "workspaceId": "default", "name": "A name",
            "subject": subject, "createdAt": w.now())
        );
        has(
            &w.caller(kind).ok(GetPrincipal, j!()),
            j!("actor": subject, "role": kind,
            "workspaceId": "default", "tokenId": record["id"].take()),
        );
    }
    has(
        &w.admin.ok(GetPrincipal, j!()),
        j!("role": "admin", "actor": { "type": "human", "id": "admin" }),
    );
    w.caller("unknown").call(GetPrincipal, j!()).refused("UNAUTHENTICATED");
    // The hash is no credential.
    w.caller(Secret::from("human").sha256().as_str())
        .call(GetPrincipal, j!())
        .refused("UNAUTHENTICATED");
}

fn a_subject_must_exist_and_not_be_reserved(w: &World) {
    w.admin.call(RegisterToken, token_for("agent", "agent-1", "a")).refused("NOT_FOUND");
    w.admin.call(RegisterToken, token_for("human", "admin", "a")).refused("INVALID_INPUT");
    w.admin.call(RegisterToken, token_for("system", "mindrail", "a")).refused("INVALID_INPUT");
    w.admin.ok(RegisterToken, token_for("system", "ci", "a"));
}

fn a_hash_is_registered_once_ever_in_any_workspace(w: &World) {
    let other = w.with_new_workspace("other");
    let token = token_for("human", "reviewer", "secret");
    let hold = w.gather();
    let both = [(); 2].map(|()| w.admin.start(RegisterToken, token.clone()));
    drop(hold);
    let [first, second] = both.map(Pending::answer);
    second.refused("CONFLICT");
    w.admin.ok(RevokeToken, j!("tokenId": first.ok()["id"]));
    w.admin.call(RegisterToken, token.clone()).refused("CONFLICT");
    other.admin.call(RegisterToken, token).refused("CONFLICT");
}

fn a_human_administers_only_agents_tokens(w: &World) {
    let (worker, human) = (w.worker(), w.human());
    let (_, systems) = w.issue("system", &json!("ci"), j!());
    let own = human.ok(RegisterToken, token_for("agent", "agent-1", "second"));
    for kind in ["human", "system"] {
        human.call(RegisterToken, token_for(kind, "x", kind)).refused("ACTOR_NOT_AUTHORIZED");
    }
    let listed = |caller: &Caller| each(&caller.all(ListTokens, j!("limit": 1)), "id");
    assert_eq!(listed(&human), [worker.token.clone(), own["id"].clone()]);
    assert_eq!(listed(&w.admin), ["token-1", "token-2", "token-3", "token-4"]);
    human.call(RevokeToken, j!("tokenId": systems["id"])).refused("NOT_FOUND");
    human.ok(RevokeToken, j!("tokenId": own["id"]));
}

fn a_revoked_token_stops_at_once_even_for_a_retry(w: &World) {
    let worker = w.worker();
    worker.ok(CreateGoal, j!("commandId": "before"));
    let hold = w.gather();
    let revoking = w.admin.start(RevokeToken, j!("tokenId": worker.token));
    let authenticated_already = worker.start(CreateGoal, j!());
    drop(hold);
    let revoked = revoking.answer().ok();
    has(&revoked, j!("revokedAt": w.now()));
    authenticated_already.answer().refused("UNAUTHENTICATED");
    worker.call(CreateGoal, j!("commandId": "before")).refused("UNAUTHENTICATED");
    says(&worker.call(GetWorkspace, j!()).refused("UNAUTHENTICATED"), "revoked");

    let sequence = w.sequence();
    w.pass(SECOND);
    assert_eq!(
        (w.admin.ok(RevokeToken, j!("tokenId": worker.token)), w.sequence()),
        (revoked, sequence)
    );
}

on_both_stores!(
    a_tokens_role_is_its_subjects_type,
    a_subject_must_exist_and_not_be_reserved,
    a_hash_is_registered_once_ever_in_any_workspace,
    a_human_administers_only_agents_tokens,
    a_revoked_token_stops_at_once_even_for_a_retry,
);
