//! What ends a wait, and what does not.

use mindrail_application::CancellationToken;
use mindrail_domain::Table;
use mindrail_protocol::{ErrorCode, Principal};

use crate::support::*;

#[track_caller]
fn gets(waiting: Pending, task: &Value) {
    has(&waiting.answer().ok(), j!("task": { "id": task, "status": "running" }, "resumed": false));
}

fn whatever_frees_a_task_wakes_a_waiter(w: &World) {
    let (idle, busy) = (w.worker(), w.worker_with(&["gpu"]));
    let hidden = || w.task_with(j!("requiredCapabilities": ["gpu"]));
    let frees = |task: &Value, act: &dyn Fn() -> Answer| {
        let waiting = w.waiter(&idle.again(), j!());
        act().ok();
        gets(waiting, task);
    };
    frees(&json!("task-1"), &|| w.create(j!()));
    frees(&json!("task-2"), &|| w.import([keyed("new", j!())]));
    let held = busy.claim(&w.task());
    frees(&held.task, &|| held.call(ReleaseLease, j!()));
    let held = busy.claim(&w.task());
    frees(&held.task, &|| w.control(RevokeLease, &held.task, j!()));
    let held = busy.claim(&w.task());
    frees(&held.task, &|| {
        held.call(DeferTask, j!("dependencyTaskIds": [busy.finish(&hidden())["task"]["id"]]))
    });
    for (stop, restart) in [(BlockTask, ResumeTask), (FailTask, RetryTask)] {
        let task = w.task();
        busy.claim(&task).ok(stop, j!());
        frees(&task, &|| w.control(restart, &task, j!()));
    }
    let after = |first: &Value| w.task_with(j!("dependencyTaskIds": [first]));
    let first = busy.claim(&hidden());
    let second = after(&first.task);
    frees(&second, &|| w.control(ReviseTask, &second, j!("removeDependencyTaskIds": [first.task])));
    frees(&after(&first.task), &|| first.call(CompleteTask, j!()));
    let task = hidden();
    frees(&task, &|| w.control(ReviseTask, &task, j!("requiredCapabilities": [])));
    let held = busy.claim(&w.task());
    frees(&held.task, &|| busy.send(EndSession, j!()));
    frees(&hidden(), &|| {
        w.admin.call(ReviseAgent, j!("agentId": idle.agent, "capabilities": ["gpu"]))
    });
}

fn a_lapse_wakes_a_waiter(w: &World) {
    let held = w.worker().again_for(5 * SECOND).claim(&w.task());
    let waiting = w.waiter(&w.worker(), j!());
    w.pass(5 * SECOND);
    gets(waiting, &held.task);
}

fn tasks_go_to_the_longest_waiting_that_can_take_them(w: &World) {
    let (plain, able, other) = (w.worker(), w.worker_with(&["gpu"]), w.with_new_goal());
    let mut elsewhere = w.waiter(&able.again(), j!("goalId": other.goal));
    let mut unable = w.waiter(&plain, j!());
    let [first, second, mut third] = [(); 3].map(|()| w.waiter(&able.again(), j!()));
    let hold = w.gather();
    let needs = j!("requiredCapabilities": ["gpu"]);
    let tasks = [keyed("a", needs.clone()), keyed("b", merged(&needs, j!("priority": 0)))];
    let import = w.admin.start(CreateTasks, j!("goalId": w.goal, "tasks": tasks));
    let newcomer = able.start(ClaimNextTask, j!("sessionId": able.session));
    drop(hold);
    import.answer().ok();
    gets(first, &json!("task-2"));
    gets(second, &json!("task-1"));
    has(&newcomer.answer().ok(), j!("task": null));
    [&mut elsewhere, &mut unable, &mut third].into_iter().for_each(|it| w.still_waits(it));
}

fn a_wake_that_goes_unused_passes_on(w: &World) {
    let worker = w.worker();
    let (brief, _) = w.issue("agent", &worker.agent, j!("expiresAt": w.time_in(SECOND)));
    let expired = w.waiter(&Worker { caller: brief, ..worker.again() }, j!());
    let (twice, next) = (worker.again(), worker.again());
    let [first, second, third] = [&twice, &twice, &next].map(|it| w.waiter(it, j!()));
    w.pass(SECOND);
    w.import([keyed("a", j!()), keyed("b", j!())]).ok();
    expired.answer().refused("UNAUTHENTICATED");
    gets(first, &json!("task-1"));
    has(&second.answer().ok(), j!("task": { "id": "task-1" }, "resumed": true));
    gets(third, &json!("task-2"));
}

fn a_retry_that_waits_beside_its_first_try_gets_the_same_answer(w: &World) {
    let worker = w.worker();
    let [first, retry] = [(); 2].map(|()| w.waiter(&worker, j!("commandId": "claim")));
    w.task();
    has(&retry.answer().0, j!("replayed": true, "result": first.answer().ok()));
}

fn a_wait_lasts_its_seconds_and_at_most_half_a_lease(w: &World) {
    let worker = w.worker();
    for (lease, lasts) in [(LEASE, 30 * SECOND), (9 * SECOND, 9 * SECOND / 2)] {
        let mut waiting = w.waiter(&worker.again_for(lease), j!());
        // Being woken in vain does not start the time again.
        w.pass(SECOND);
        w.admin.ok(ReviseAgent, j!("agentId": worker.agent, "displayName": format!("{lease:?}")));
        w.pass(lasts - SECOND - MILLISECOND);
        w.still_waits(&mut waiting);
        w.pass(MILLISECOND);
        has(&waiting.answer().ok(), j!("remaining": { "ready": 0 }));
    }
}

fn a_wait_ends_with_its_goal(w: &World) {
    let (worker, busy) = (w.worker(), w.worker());
    for (ending, status) in [(CompleteTask, "succeeded"), (CancelGoal, "cancelled")] {
        let w = w.with_new_goal();
        let (held, goal) = (busy.claim(&w.task()), j!("goalId": w.goal));
        let waiting = w.waiter(&worker, goal.clone());
        if ending == CompleteTask {
            held.ok(ending, j!())
        } else {
            w.admin.ok(ending, goal.clone())
        };
        let remaining = j!("remaining": { status: 1 });
        has(&waiting.answer().ok(), remaining.clone());
        has(&worker.send(ClaimNextTask, merged(&goal, j!("waitSeconds": 50))).ok(), remaining);
    }
}

fn a_clock_set_back_does_not_keep_a_claim_waiting_on_an_ended_goal(w: &World) {
    let worker = w.worker();
    let waiting = w.waiter(&worker, j!("goalId": w.goal));
    w.clock().rewind(DAY);
    w.admin.ok(CancelGoal, j!("goalId": w.goal));
    has(&waiting.answer().ok(), j!("remaining": { "ready": 0 }));
}

fn a_waiter_hears_at_once_that_it_may_no_longer_claim(w: &World) {
    for (command, code) in [
        (EndSession, "SESSION_NOT_ACTIVE"),
        (RevokeToken, "UNAUTHENTICATED"),
        (DisableAgent, "UNAUTHENTICATED"),
    ] {
        let worker = w.worker();
        let waiting = w.waiter(&worker, j!());
        w.admin.ok(
            command,
            match command {
                EndSession => j!("sessionId": worker.session),
                RevokeToken => j!("tokenId": worker.token),
                _ => j!("agentId": worker.agent),
            },
        );
        waiting.answer().refused(code);
    }
    w.restart_with(|settings| settings.session_timeout = 5 * SECOND);
    let waiting = w.waiter(&w.worker(), j!());
    w.pass(5 * SECOND);
    waiting.answer().refused("SESSION_NOT_ACTIVE");
}

fn a_caller_that_has_gone_takes_nothing(w: &World) {
    let worker = w.worker();
    drop(w.waiter(&worker, j!()));
    w.await_waiters(0);

    let principal: Principal = serde_json::from_value(worker.ok(GetPrincipal, j!())).unwrap();
    let (application, cancel) = (w.runtime().application(), CancellationToken::new());
    let body = j!("sessionId": worker.session, "waitSeconds": 30).to_string();
    let signal = cancel.clone();
    let call =
        async move { application.call(&principal, ClaimNextTask, body.as_bytes(), signal).await };
    let cancelled = w.tokio().spawn(call);
    w.await_waiters(1);
    cancel.cancel();
    assert_eq!(w.run(cancelled).unwrap().outcome.unwrap_err().code, ErrorCode::Unavailable);

    // These go while they are still in the queue. What does not take anything still counts.
    let hold = w.gather();
    drop(w.admin.start(CreateTask, j!("goalId": w.goal)));
    drop(worker.start(ClaimNextTask, j!("sessionId": worker.session)));
    drop(worker.start(ClaimTask, j!("sessionId": worker.session, "taskId": "task-1")));
    drop(hold);
    w.settle();
    has(&w.summary(), j!("tasks": { "ready": 1 }, "effectiveLeases": 0));
}

fn a_wait_for_a_permission_ends_with_a_decision_or_with_the_lease(w: &World) {
    let worker = w.worker();
    let ends = |act: &dyn Fn(&Held, &Value) -> Answer, code: &str| {
        let held = worker.claim(&w.task());
        let (asked, other) = (held.ask(), held.ok(RequestPermission, j!("permission": "other")));
        let mut waiting = w.parked(|| held.start_await(&asked, 50));
        w.decide(&other, "ALLOW", j!()).ok();
        w.still_waits(&mut waiting);
        act(&held, &asked).ok();
        assert_eq!(waiting.answer().code(), code);
    };
    ends(&|_, asked| w.decide(asked, "ALLOW", j!()), "OK");
    ends(&|_, asked| w.decide(asked, "DENY", j!()), "PERMISSION_DENIED");
    ends(&|held, _| w.control(RevokeLease, &held.task, j!()), "LEASE_NOT_ACTIVE");
    ends(&|held, _| w.control(CancelTask, &held.task, j!()), "INVALID_STATE_TRANSITION");
    ends(&|_, _| worker.send(EndSession, j!()), "SESSION_NOT_ACTIVE");
}

fn idle_waiters_cost_nothing_and_one_task_wakes_one(w: &World) {
    let worker = w.worker();
    let mut waiting: Vec<_> = (0..50).map(|_| w.waiter(&worker.again(), j!())).collect();
    w.settle();
    w.store().take_usage();
    for _ in 0..29 {
        w.pass(SECOND);
        // Nothing should happen, so there is nothing to wait for; this only gives it the chance.
        std::thread::sleep(5 * MILLISECOND);
    }
    assert_eq!(w.store().take_usage().calls, 0);

    // Each waiter that ran would have its session written, as a sign of life.
    gets(waiting.remove(0), &w.task());
    waiting.iter_mut().take(3).for_each(|it| w.still_waits(it));
    assert_eq!(w.store().take_usage().written[&Table::Sessions], 1);
    assert_eq!(w.runtime().waiters(), 49);
}

on_both_stores!(
    whatever_frees_a_task_wakes_a_waiter,
    a_lapse_wakes_a_waiter,
    tasks_go_to_the_longest_waiting_that_can_take_them,
    a_wake_that_goes_unused_passes_on,
    a_retry_that_waits_beside_its_first_try_gets_the_same_answer,
    a_wait_lasts_its_seconds_and_at_most_half_a_lease,
    a_wait_ends_with_its_goal,
    a_clock_set_back_does_not_keep_a_claim_waiting_on_an_ended_goal,
    a_waiter_hears_at_once_that_it_may_no_longer_claim,
    a_caller_that_has_gone_takes_nothing,
    a_wait_for_a_permission_ends_with_a_decision_or_with_the_lease,
    idle_waiters_cost_nothing_and_one_task_wakes_one,
);
