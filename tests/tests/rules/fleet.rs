//! What a fleet of models needs in order to work unwatched, through real sockets.

use crate::support::{sockets::*, *};

macro_rules! on_both_transports {
    ($($test:ident),+ $(,)?) => {
        on_both_transports!(@over http Http $($test)+);
        on_both_transports!(@over mcp Mcp $($test)+);
    };
    (@over $module:ident $transport:ident $($test:ident)+) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(&super::World::over(super::Transport::$transport));
            })+
        }
    };
}

fn one_new_task_goes_to_one_eligible_waiter_with_its_briefing(w: &World) {
    let (able, unable) = (w.worker_with(&["rust"]), w.worker());
    let [mut first, second, mut third] =
        [unable, able.again(), able.again()].map(|it| w.waiter(&it, j!()));
    let task = w.task_with(j!("requiredCapabilities": ["rust"]));
    has(
        &second.answer().ok(),
        j!("task": { "id": task }, "goal": { "id": w.goal },
        "lease": { "fencingToken": 1 }, "dependencies": [], "resumed": false),
    );
    w.still_waits(&mut first);
    w.still_waits(&mut third);
    w.pass(30 * SECOND);
    for waiting in [first, third] {
        has(&waiting.answer().ok(), j!("remaining": { "running": 1, "ready": 0 }));
    }
}

fn a_waiter_whose_connection_has_closed_takes_nothing(w: &World) {
    let (gone, there) = (w.worker(), w.worker());
    let (closed, open) = (w.waiter(&gone, j!()), w.waiter(&there, j!()));
    drop(closed);
    w.await_waiters(1);
    w.import([keyed("a", j!()), keyed("b", j!())]).ok();
    has(&open.answer().ok(), j!("task": { "key": "a" }, "lease": { "sessionId": there.session }));
    has(&w.summary(), j!("tasks": { "ready": 1, "running": 1 }));
}

fn a_waiter_whose_session_has_lapsed_takes_nothing(w: &World) {
    let held = w.worker().claim(&w.task());
    let waiting = w.waiter(&w.worker(), j!());
    // As when the machine sleeps: the task comes free, and by then the waiter's session is over.
    w.pass(DAY);
    waiting.answer().refused("SESSION_NOT_ACTIVE");
    has(&w.worker().next(), j!("task": { "id": held.task }, "lease": { "fencingToken": 2 }));
}

fn an_agent_that_lost_its_context_finds_its_work_again(w: &World) {
    let (worker, task, _next) = (w.worker(), w.task(), w.task());
    let held = worker.holding(&worker.next());
    held.ok(RecordCheckpoint, j!());
    let last = held.ok(RecordCheckpoint, j!("summary": "Tests are next"));
    let again = worker.send(ClaimNextTask, j!("waitSeconds": 30)).ok();
    has(
        &again,
        j!("resumed": true, "task": { "id": task }, "lease": { "id": held.lease }, "latestCheckpoint": last),
    );
    worker.holding(&again).ok(CompleteTask, j!());
}

fn a_lock_clears_by_itself_or_on_request(w: &World) {
    let (first, second, third) = (w.worker().again_for(10 * SECOND), w.worker(), w.worker());
    let held = first.claim(&w.task());
    let conflict = second.try_claim(&held.task).refused("CONFLICT");
    has(&conflict["details"], j!("agentId": first.agent, "expiresAt": w.time_in(10 * SECOND)));
    says(&conflict, text(&first.agent));

    let (sooner, later) = (w.waiter(&second, j!()), w.waiter(&third, j!()));
    w.pass(10 * SECOND);
    let taken = second.holding(&sooner.answer().ok());
    says(&held.call(CompleteTask, j!()).refused("LEASE_EXPIRED"), "claim again");

    let reason = j!("code": "stuck", "summary": "It went in circles");
    has(
        &w.control(RevokeLease, &held.task, j!("reason": reason)).ok(),
        j!("id": taken.lease, "status": "revoked"),
    );
    has(&later.answer().ok(), j!("lease": { "fencingToken": 3, "attempt": 3 }));
    says(&taken.call(CompleteTask, j!()).refused("LEASE_NOT_ACTIVE"), "It went in circles");
}

fn a_task_that_crashes_its_agents_stops_at_the_fifth(w: &World) {
    let (worker, task) = (w.worker(), w.task());
    for attempt in 1..=5 {
        has(&worker.again().next(), j!("lease": { "attempt": attempt }));
        w.pass(LEASE);
    }
    has(&worker.next(), j!("remaining": { "blocked": 1 }));
    has(&w.get(&task), j!("statusReason": { "code": "lease.lapsed-repeatedly" }));
}

fn an_import_keeps_every_edge_or_says_why_not(w: &World) {
    let plan = |needs: Value| {
        [
            keyed("test", j!("dependencyKeys": ["build"])),
            keyed("build", j!("dependencyKeys": needs)),
        ]
    };
    says(&w.import(plan(json!(["fetsh"]))).refused("INVALID_INPUT"), "fetsh");
    says(&w.import(plan(json!(["test"]))).refused("INVALID_INPUT"), "test -> build -> test");
    assert!(w.admin.all(ListGoalTasks, j!("goalId": w.goal)).is_empty());
    for created in [true, false] {
        assert_eq!(each(list(&w.import(plan(json!([]))).ok()["tasks"]), "created"), [created; 2]);
    }
    let tasks = w.admin.all(ListGoalTasks, j!("goalId": w.goal));
    assert_eq!(each(&tasks, "dependencyTaskIds"), [json!(["task-2"]), json!([])]);
}

fn a_plan_changes_while_lists_views_and_claims_agree(w: &World) {
    let (worker, [main, extra]) = (w.worker(), [w.task(), w.task()]);
    let waits_on = |task: &Value, unmet: Value| {
        let is_ready = unmet.is_null();
        assert_eq!(w.view(task)["waitingOn"], unmet);
        assert_eq!(worker.claimable().contains(task), is_ready);
        let pending = w.admin.all(ListGoalTasks, j!("goalId": w.goal, "status": "pending"));
        assert_eq!(each(&pending, "id").contains(task), !is_ready);
        if !is_ready {
            assert_eq!(
                worker.try_claim(task).refused("DEPENDENCY_UNSATISFIED")["details"]["waitingOn"],
                unmet
            );
        }
    };
    let held = worker.holding(&worker.next());
    let found = worker.ok(CreateTask, j!("goalId": w.goal, "key": "found"))["id"].take();
    held.ok(DeferTask, j!("dependencyTaskIds": [found], "summary": "This comes first"));
    waits_on(&main, json!([{ "id": found, "status": "ready" }]));
    w.control(ReviseTask, &main, j!("addDependencyTaskIds": [extra])).ok();
    w.control(ResolveTask, &found, j!()).ok();
    worker.claim(&extra).ok(FailTask, j!());
    waits_on(&main, json!([{ "id": extra, "status": "failed" }]));
    w.control(ReviseTask, &main, j!("removeDependencyTaskIds": [extra])).ok();
    waits_on(&main, Value::Null);

    let briefing = worker.next();
    has(
        &briefing,
        j!("task": { "id": main }, "latestCheckpoint": { "summary": "This comes first" }),
    );
    worker.holding(&briefing).ok(CompleteTask, j!());
    has(
        &w.admin.ok(CloseGoal, j!("goalId": w.goal, "outcome": "succeeded")),
        j!("goal": { "status": "succeeded" }),
    );
}

fn a_denial_wakes_the_agent_and_a_note_reaches_the_next_one(w: &World) {
    let (worker, human) = (w.worker().again_for(20 * SECOND), w.human());
    let held = worker.claim(&w.task());
    let asked = held.ask();
    for _ in 0..3 {
        let waiting = w.parked(|| held.start_await(&asked, 50));
        w.pass(10 * SECOND);
        waiting.answer().refused("HUMAN_DECISION_REQUIRED");
    }
    let waiting = w.parked(|| held.start_await(&asked, 50));
    human.ok(
        RecordPermissionDecision,
        merged(&verdict(&asked, "DENY"), j!("reason": "Use staging")),
    );
    says(&waiting.answer().refused("PERMISSION_DENIED"), "Use staging");

    held.ok(BlockTask, j!());
    let next = w.waiter(&w.worker(), j!());
    human.ok(ResumeTask, j!("taskId": held.task, "note": "Staging is up now"));
    has(
        &next.answer().ok(),
        j!("task": { "note": "Staging is up now" }, "latestCheckpoint": { "kind": "blocked" }),
    );
}

fn the_trail_names_the_tokens_actor_and_can_be_followed(w: &World) {
    let (worker, goal) = (w.worker(), j!("goalId": w.goal));
    let sequence = w.sequence();
    let following = w.parked(|| {
        w.admin.start(ListAuditEvents, j!("afterSequence": sequence, "waitSeconds": 30))
    });
    let posing = merged(&goal, j!("actor": { "type": "human", "id": "admin" }));
    worker.call(CreateTask, posing).refused("ACTOR_NOT_AUTHORIZED");
    let actor = j!("type": "agent", "id": worker.agent);
    assert_eq!(worker.ok(CreateTask, goal)["createdBy"], actor);
    has(&following.answer().ok(), j!("items": [{ "sequence": sequence + 1, "actor": actor }]));
    let paged = w.admin.all(ListAuditEvents, j!("limit": 2));
    assert_eq!(each(&paged, "sequence"), (1..=sequence + 1).collect::<Vec<_>>());
}

fn pages_and_briefings_fit_a_models_context(w: &World) {
    let long = "x".repeat(4000);
    let ids = each(
        list(&w.import((0..20).map(|key| keyed(key, j!("objective": long)))).ok()["tasks"]),
        "id",
    );
    w.task_with(j!("dependencyTaskIds": ids));
    ids.iter().for_each(|id| drop(w.control(ResolveTask, id, j!("note": long)).ok()));
    let page = w.admin.call(ListGoalTasks, j!("goalId": w.goal, "limit": 100));
    for (answer, sign) in
        [(page, "nextCursor"), (w.worker().send(ClaimNextTask, j!()), "truncated")]
    {
        assert!(answer.0.to_string().len() <= PAGE_BYTES && answer.outcome().get(sign).is_some());
    }
}

#[test]
fn the_worker_toolset_is_small() {
    let w = World::on(ScratchStore::sqlite());
    let (subject, secret) = (j!("type": "agent", "id": w.worker().agent), "mr_a-workers-token");
    w.admin.ok(
        RegisterToken,
        j!("subject": subject, "sha256": mindrail_application::Secret::from(secret).sha256()),
    );
    let listed = w.run(post(
        serve(&w),
        secret.into(),
        "/mcp?toolset=worker".into(),
        rpc("tools/list", j!()),
    ));
    assert_eq!(list(&listed["result"]["tools"]).len(), 11);
    assert!(listed["result"].to_string().len() <= 7500);
}

#[test]
fn a_retry_replays_across_transports_and_a_restart() {
    let w = World::on(ScratchStore::sqlite());
    let create = |transport, fields| {
        let input = merged(&j!("commandId": "once", "goalId": w.goal), fields);
        door(&w, transport)(Rig::ADMIN_TOKEN).call(CreateTask, input)
    };
    let first = create(Transport::Http, j!("priority": 1, "requiredCapabilities": ["rust"])).ok();
    w.restart();
    // As some hosts send it.
    let retry = create(
        Transport::Mcp,
        j!("priority": "1", "requiredCapabilities": r#"["rust"]"#, "key": ""),
    );
    has(&retry.0, j!("replayed": true, "result": first));
    create(Transport::Mcp, j!()).refused("IDEMPOTENCY_CONFLICT");
}

on_both_transports!(
    one_new_task_goes_to_one_eligible_waiter_with_its_briefing,
    a_waiter_whose_connection_has_closed_takes_nothing,
    a_waiter_whose_session_has_lapsed_takes_nothing,
    an_agent_that_lost_its_context_finds_its_work_again,
    a_lock_clears_by_itself_or_on_request,
    a_task_that_crashes_its_agents_stops_at_the_fifth,
    an_import_keeps_every_edge_or_says_why_not,
    a_plan_changes_while_lists_views_and_claims_agree,
    a_denial_wakes_the_agent_and_a_note_reaches_the_next_one,
    the_trail_names_the_tokens_actor_and_can_be_followed,
    pages_and_briefings_fit_a_models_context,
);
