//! When the store fails, state, events and receipts commit together or not at all.

use crate::support::*;

/// Several commands for one transaction, in a goal of their own, and a waiter that they wake.
struct Scene {
    w: World,
    commands: Vec<(Caller, Operation, Value)>,
    idle: Worker,
}

/// What each command of a scene answers, its waiter last.
const CODES: [&str; 7] = ["OK", "OK", "OK", "INVALID_STATE_TRANSITION", "OK", "OK", "OK"];
/// How many events they emit between them.
const EVENTS: usize = 12;

impl Scene {
    fn new(w: &World, agent: &Worker, number: usize) -> Self {
        let w = w.with_new_goal();
        let held = agent.again().claim(&w.task());
        w.task_with(j!("dependencyTaskIds": [held.task]));
        let (idle, fenced) = (agent.again(), Caller::clone(&held));
        let rare = j!("requiredCapabilities": ["rare"]);
        let tasks = [keyed("a", rare), keyed("b", j!("dependencyKeys": ["a"]))];
        let token =
            j!("subject": { "type": "system", "id": "ci" }, "sha256": format!("{number:064}"));
        let mut commands = vec![
            (fenced.clone(), RequestPermission, j!()),
            (w.admin.clone(), CreateTasks, j!("goalId": w.goal, "tasks": tasks)),
            (fenced.clone(), CompleteTask, j!()),
            // This refusal is true only if the completion before it holds.
            (fenced, FailTask, j!()),
            (w.admin.clone(), RegisterToken, token),
            (w.admin.clone(), CreateGoal, j!()),
            (idle.caller.clone(), ClaimNextTask, j!("sessionId": idle.session, "goalId": w.goal)),
        ];
        for (position, (.., input)) in commands.iter_mut().enumerate() {
            input["commandId"] = json!(format!("{number}-{position}"));
        }
        Self { w, commands, idle }
    }

    /// All that the commands change, as a restarted runtime finds it.
    fn state(&self) -> Value {
        let Self { w, .. } = self;
        w.restart();
        let tasks = w.admin.all(ListGoalTasks, j!("goalId": w.goal));
        let views: Vec<_> = tasks.iter().map(|task| w.view(&task["id"])).collect();
        json!([
            views,
            w.summary(),
            w.admin.all(ListTokens, j!()),
            w.admin.all(ListGoals, j!()).len()
        ])
    }

    /// Runs the commands in one cold transaction, and says whether the failure struck.
    fn play(&self, failure: Failure) -> (Vec<Answer>, bool) {
        let (w, (claim, batch)) = (&self.w, self.commands.split_last().unwrap());
        let waiting = w.waiter(&self.idle, claim.2.clone());
        w.settle();
        let hold = w.gather();
        let mut sent: Vec<_> =
            batch.iter().map(|(who, command, input)| who.start(*command, input.clone())).collect();
        sent.push(waiting);
        w.store().fail(failure);
        drop(hold);
        (sent.into_iter().map(Pending::answer).collect(), !w.store().heal())
    }

    /// Plays the scene, checks what became of it, and says whether the failure struck.
    fn check(&self, failure: Failure) -> bool {
        let (w, before, sequence) = (&self.w, self.state(), self.w.sequence());
        let (answers, has_struck) = self.play(failure);
        let codes: Vec<_> = answers.iter().map(Answer::code).collect();
        assert_eq!(codes, if has_struck { ["UNAVAILABLE"; 7] } else { CODES }, "{failure:?}");
        let is_committed = !has_struck || failure == Failure::UnacknowledgedCommit;
        let events = w.events_after(sequence).len();
        assert_eq!(events, if is_committed { EVENTS } else { 0 }, "{failure:?}");

        // The runtime that saw the failure must not trust what it remembers of it.
        let probe = w
            .admin
            .call(CreateTask, j!("goalId": w.goal, "key": "a", "dependencyTaskIds": ["none"]));
        assert_eq!(probe.code(), if is_committed { "OK" } else { "NOT_FOUND" }, "{failure:?}");
        assert_eq!(self.state() != before, is_committed, "{failure:?}");

        for ((who, command, input), code) in self.commands.iter().zip(CODES) {
            let retry = who.call(*command, input.clone());
            assert_eq!(
                (retry.code(), retry.is_replay()),
                (code, is_committed),
                "{command} {failure:?}"
            );
        }
        assert_eq!(w.events_after(sequence).len(), EVENTS, "{failure:?}");
        let counts = j!("succeeded": 1, "running": 1, "ready": 1, "pending": 1);
        has(
            &w.admin.ok(GetWorkspaceSummary, j!("goalId": w.goal)),
            j!("tasks": counts, "effectiveLeases": 1),
        );
        has_struck
    }
}

fn failing_any_call_of_a_batch_loses_all_of_it_or_nothing(w: &World) {
    let agent = w.worker();
    let survived = (1..).find(|nth| !Scene::new(w, &agent, *nth).check(Failure::Write(*nth)));
    assert!(survived > Some(8), "only {survived:?} calls: the batch should have had to read");
}

fn a_retry_settles_a_commit_whose_outcome_is_unknown(w: &World) {
    let agent = w.worker();
    assert!(Scene::new(w, &agent, 1).check(Failure::UnacknowledgedCommit));
    assert!(Scene::new(w, &agent, 2).check(Failure::LostCommit));
}

fn failing_any_call_of_a_query_gives_no_wrong_answer(w: &World) {
    let worker = w.worker();
    let held = worker.claim(&w.task());
    held.ok(RecordCheckpoint, j!());
    let expected = w.view(&held.task);
    let fails = |nth: &usize| {
        // By now the token has to be looked up again, and that must not make it seem a bad one.
        w.pass(SECOND);
        w.store().fail(Failure::Read(*nth));
        let answer = worker.call(GetTaskExecutionView, j!("taskId": held.task));
        let has_struck = !w.store().heal();
        assert_eq!(answer.code(), if has_struck { "UNAVAILABLE" } else { "OK" });
        assert!(has_struck || *answer.outcome() == expected);
        has_struck
    };
    assert!((1..).take_while(fails).count() > 6);
}

fn nothing_is_answered_or_seen_before_its_commit(w: &World) {
    let mut waiting = w.waiter(&w.worker(), j!());
    w.settle();
    let before = w.summary();
    let hold = w.store().hold_commits();
    let mut creating = w.admin.start(CreateTask, j!("goalId": w.goal));
    mindrail_testkit::wait_until("it is about to commit", || hold.has_caught().then_some(()))
        .unwrap();
    assert_eq!(w.summary(), before);
    assert!(!creating.is_answered() && !waiting.is_answered());
    drop(hold);
    assert_eq!(w.status(&creating.answer().ok()["id"]), "running");
}

fn reads_go_on_while_nothing_can_be_written(w: &World) {
    let held = w.worker().claim(&w.task());
    w.store().fail(Failure::EveryCommit);
    held.call(CompleteTask, j!()).refused("UNAVAILABLE");
    w.pass(LEASE);
    assert_eq!(w.get(&held.lease)["expiresAt"], w.now());
    assert_eq!(w.run(w.runtime().check_store()), Ok(()));
    w.store().heal();
    held.call(CompleteTask, j!()).refused("LEASE_EXPIRED");
}

fn a_workspace_whose_creation_was_lost_can_be_created_again(w: &World) {
    let create = || w.admin.call(CreateWorkspace, j!("workspaceId": "team", "commandId": "create"));
    w.settle();
    for (failure, workspaces) in [(Failure::LostCommit, 1), (Failure::UnacknowledgedCommit, 2)] {
        w.store().fail(failure);
        create().refused("UNAVAILABLE");
        assert_eq!(w.admin.all(ListWorkspaces, j!()).len(), workspaces);
    }
    has(&create().0, j!("replayed": true, "result": { "id": "team" }));
}

on_both_stores!(
    failing_any_call_of_a_batch_loses_all_of_it_or_nothing,
    a_retry_settles_a_commit_whose_outcome_is_unknown,
    failing_any_call_of_a_query_gives_no_wrong_answer,
    nothing_is_answered_or_seen_before_its_commit,
    reads_go_on_while_nothing_can_be_written,
    a_workspace_whose_creation_was_lost_can_be_created_again,
);
