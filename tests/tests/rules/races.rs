//! Commands that arrive at once take effect in one order.

use std::{sync::Barrier, thread};

use crate::support::*;

type Entrant<'a> = (&'a Caller, Operation, Value);

/// Sends each command from a thread of its own, all at once.
fn race(entrants: Vec<Entrant<'_>>) -> Vec<Answer> {
    let line = &Barrier::new(entrants.len());
    thread::scope(|scope| {
        let run = |(caller, command, body): Entrant<'_>| {
            let caller = caller.clone();
            scope.spawn(move || {
                line.wait();
                caller.call(command, body)
            })
        };
        let threads: Vec<_> = entrants.into_iter().map(run).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Rounds 0 and 1 put the pair in one transaction, in each order. Later ones leave it to chance.
fn duel(w: &World, round: usize, mut pair: Vec<Entrant<'_>>) -> Vec<Answer> {
    if round > 1 {
        return race(pair);
    }
    pair.rotate_left(round);
    let hold = w.gather();
    let sent: Vec<_> =
        pair.into_iter().map(|(who, command, body)| who.start(command, body)).collect();
    drop(hold);
    let mut answers: Vec<_> = sent.into_iter().map(Pending::answer).collect();
    assert_eq!(answers[0].code(), "OK", "the first in the queue wins");
    answers.rotate_left(round);
    answers
}

fn fifty_sessions(w: &World) -> Vec<Worker> {
    (0..5).map(|_| w.worker()).flat_map(|agent| (0..10).map(move |_| agent.again())).collect()
}

fn one_of_fifty_sessions_gets_the_task(w: &World) {
    let (workers, task) = (fifty_sessions(w), w.task());
    let claims = workers
        .iter()
        .map(|it| (&it.caller, ClaimTask, j!("taskId": task, "sessionId": it.session)));
    let (won, lost): (Vec<_>, Vec<_>) =
        race(claims.collect()).into_iter().partition(|it| it.code() == "OK");
    assert_eq!(won.len(), 1);
    let lease = &won[0].outcome()["lease"];
    for answer in lost {
        let holder = j!("sessionId": lease["sessionId"], "expiresAt": lease["expiresAt"]);
        has(&answer.refused("CONFLICT")["details"], holder);
    }
    assert_eq!(w.admin.all(ListActiveLeases, j!()), std::slice::from_ref(lease));
}

fn fifty_sessions_share_twenty_tasks_with_none_taken_twice(w: &World) {
    let workers = fifty_sessions(w);
    let tasks = w.import((0..20).map(|key| keyed(key, j!()))).ok();
    let claims = workers.iter().map(|it| (&it.caller, ClaimNextTask, j!("sessionId": it.session)));
    let results: Vec<Value> = race(claims.collect()).into_iter().map(Answer::ok).collect();
    let taken = each(&each(&results, "task"), "id");
    for task in each(list(&tasks["tasks"]), "id") {
        assert_eq!(taken.iter().filter(|it| **it == task).count(), 1, "{task}");
    }
}

fn completion_or_cancellation_wins_but_never_both(w: &World) {
    let worker = w.worker();
    for round in 0..20 {
        let w = w.with_new_goal();
        let held = worker.claim(&w.task());
        let cancel = match round % 4 {
            3 => (&w.admin, CancelGoal, j!("goalId": w.goal)),
            _ => (&w.admin, CancelTask, j!("taskId": held.task)),
        };
        let answers = duel(&w, round, vec![(&held, CompleteTask, j!()), cancel]);
        let (task, lease, results) = match (answers[0].code(), answers[1].code()) {
            ("OK", "INVALID_STATE_TRANSITION") => ("succeeded", "released", 1),
            ("INVALID_STATE_TRANSITION", "OK") => ("cancelled", "revoked", 0),
            codes => panic!("{codes:?}"),
        };
        assert_eq!((w.status(&held.task), w.status(&held.lease)), (json!(task), json!(lease)));
        assert_eq!(w.admin.all(ListTaskCheckpoints, j!("taskId": held.task)).len(), results);
    }
}

fn no_task_stays_open_under_a_goal_that_ended_meanwhile(w: &World) {
    let worker = w.worker();
    for (round, ending) in (0..10).flat_map(|round| [(round, CompleteTask), (round, CancelGoal)]) {
        let w = w.with_new_goal();
        let (held, goal) = (worker.claim(&w.task()), j!("goalId": w.goal));
        let end = match ending {
            CompleteTask => (&*held, ending, j!()),
            _ => (&w.admin, ending, goal.clone()),
        };
        let answers = duel(&w, round, vec![(&w.admin, CreateTask, goal.clone()), end]);
        assert_eq!(answers[1].code(), "OK");
        let (status, tasks) = match (ending, answers[0].code()) {
            (CompleteTask, "OK") => ("active", vec!["succeeded", "ready"]),
            (CompleteTask, "INVALID_STATE_TRANSITION") => ("succeeded", vec!["succeeded"]),
            (_, "OK") => ("cancelled", vec!["cancelled", "cancelled"]),
            (_, "INVALID_STATE_TRANSITION") => ("cancelled", vec!["cancelled"]),
            other => panic!("{other:?}"),
        };
        assert_eq!(w.status(&w.goal), status);
        assert_eq!(each(&w.admin.all(ListGoalTasks, goal), "status"), tasks);
    }
}

fn a_command_that_races_its_own_retries_applies_once(w: &World) {
    let create = (&w.admin, CreateTask, j!("goalId": w.goal, "commandId": "once"));
    let answers = race(vec![create; 20]);
    assert_eq!(answers.iter().filter(|it| !it.is_replay()).count(), 1);
    assert!(answers.iter().all(|it| it.outcome()["id"] == "task-1"));
    has(&w.summary(), j!("tasks": { "ready": 1 }));
}

fn one_of_two_humans_decides(w: &World) {
    let (worker, human) = (w.worker(), w.human());
    for round in 0..6 {
        let asked = worker.claim(&w.task()).ask();
        let allow = (&human, RecordPermissionDecision, verdict(&asked, "ALLOW"));
        let deny = (&w.admin, RecordPermissionDecision, verdict(&asked, "DENY"));
        let answers = duel(w, round, vec![allow, deny]);
        let mut codes: Vec<_> = answers.iter().map(Answer::code).collect();
        codes.sort_unstable();
        assert_eq!(codes, ["CONFLICT", "OK"]);
    }
}

on_both_stores!(
    one_of_fifty_sessions_gets_the_task,
    fifty_sessions_share_twenty_tasks_with_none_taken_twice,
    completion_or_cancellation_wins_but_never_both,
    no_task_stays_open_under_a_goal_that_ended_meanwhile,
    a_command_that_races_its_own_retries_applies_once,
    one_of_two_humans_decides,
);
