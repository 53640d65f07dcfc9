//! Each stated limit, at its edge and one past it, in the decoder and in the schema alike.

use mindrail_protocol::Operation::{self, *};
use serde_json::{Value, json};

use crate::{blamed, decode, fenced, new_task, reason, with};

#[derive(Clone, Copy)]
enum Limit {
    /// From one to this many characters.
    Text(i64),
    Number(i64, i64),
    Items(i64, i64, fn(i64) -> Value),
}
use Limit::{Items, Number, Text};

fn name(number: i64) -> Value {
    format!("n{number}").into()
}

fn evidence(_: i64) -> Value {
    json!({"uri": "src/main.rs"})
}

fn keyed_task(number: i64) -> Value {
    json!({"key": name(number), "title": "t", "objective": "o", "acceptanceCriteria": ["c"]})
}

/// Checks the limits of the fields of `base`, each named by its JSON pointer.
fn check(operation: Operation, base: Value, limits: &[(&str, Limit)]) {
    let schema = jsonschema::validator_for(operation.request_schema().as_value()).unwrap();
    for &(pointer, limit) in limits {
        let (min, max) = match limit {
            Text(max) => (1, max),
            Number(min, max) | Items(min, max, _) => (min, max),
        };
        for size in [min - 1, min, max, max + 1] {
            let value = match limit {
                Text(_) => "🦀".repeat(size as usize).into(),
                Number(..) => size.into(),
                Items(..) if size < 0 => continue,
                Items(.., item) => (0..size).map(item).collect(),
            };
            let mut body = base.clone();
            let (parent, field) = pointer.rsplit_once('/').unwrap();
            match body.pointer_mut(parent).unwrap() {
                Value::Array(items) => items[0] = value,
                object => object[field] = value,
            }
            let (case, is_legal) =
                (format!("{operation} {pointer} {size}"), (min..=max).contains(&size));
            assert_eq!(schema.is_valid(&body), is_legal, "the schema, {case}");
            let refusal = decode(operation, &body).err();
            assert_eq!(refusal.is_none(), is_legal, "{case}: {refusal:?}");
            if let Some(refusal) = refusal {
                assert_eq!(blamed(&refusal), pointer[1..].replace("/0", "[0]").replace('/', "."));
                assert!(refusal.message.contains(&max.to_string()), "{refusal}");
            }
        }
    }
}

#[test]
fn goals_and_tasks() {
    let goal = json!({"title": "t", "objective": "o", "successCriteria": ["c"]});
    let described = [("/title", Text(160)), ("/objective", Text(8000))];
    let criteria = [("/successCriteria", Items(1, 32, name)), ("/successCriteria/0", Text(1000))];
    check(CreateGoal, goal, &[described, criteria].concat());

    let revisable = [
        ("/acceptanceCriteria", Items(1, 32, name)),
        ("/requiredCapabilities", Items(0, 64, name)),
        ("/priority", Number(0, 4)),
    ];
    let task = [&described[..], &revisable].concat();
    check(CreateTask, new_task(), &task);
    check(CreateTask, new_task(), &[("/dependencyTaskIds", Items(0, 1000, name))]);
    check(ReviseTask, json!({"taskId": "task-1"}), &task);
    check(ResumeTask, json!({"taskId": "task-1"}), &[("/note", Text(4000))]);
    let cancel = json!({"taskId": "task-1", "reason": reason()});
    check(CancelTask, cancel, &[("/reason/summary", Text(1000))]);
}

#[test]
fn many_tasks_at_once() {
    let limits = [
        ("/tasks", Items(1, 10_000, keyed_task)),
        ("/tasks/0/title", Text(160)),
        ("/tasks/0/acceptanceCriteria/0", Text(1000)),
        ("/tasks/0/dependencyKeys", Items(0, 1000, name)),
    ];
    check(CreateTasks, json!({"goalId": "goal-1", "tasks": [keyed_task(0)]}), &limits);
}

#[test]
fn agents_sessions_and_workspaces() {
    let limits = [("/displayName", Text(160)), ("/capabilities", Items(0, 64, name))];
    check(RegisterAgent, json!({"displayName": "a"}), &limits);
    check(StartSession, json!({}), &[("/leaseSeconds", Number(1, 86_400))]);
    check(CreateWorkspace, json!({}), &[("/name", Text(160))]);
}

#[test]
fn fenced_commands() {
    let report = fenced(json!({"summary": "s", "evidence": [evidence(0)]}));
    let limits = [
        ("/fencingToken", Number(1, (1 << 53) - 1)),
        ("/summary", Text(4000)),
        ("/evidence", Items(0, 32, evidence)),
        ("/evidence/0/uri", Text(2048)),
        ("/evidence/0/mediaType", Text(255)),
    ];
    let deferral = with(report.clone(), json!({"dependencyTaskIds": ["task-2"]}));
    check(CompleteTask, report.clone(), &limits);
    check(FailTask, with(report.clone(), json!({"reason": reason()})), &limits);
    check(RecordCheckpoint, report, &[("/progressPercent", Number(0, 100))]);
    check(DeferTask, deferral, &[("/dependencyTaskIds", Items(1, 1000, name))]);
}

#[test]
fn permissions() {
    let resource = json!({"type": "file", "id": "a"});
    let request = fenced(json!({"permission": "a", "justification": "j", "resource": resource}));
    let limits = [("/justification", Text(2000)), ("/resource/id", Text(512))];
    check(RequestPermission, request, &limits);
    let decision = json!({
        "requestId": "r", "outcome": "DENY", "expectedPreviousDecisionId": "d", "reasonCode": "no",
    });
    check(RecordPermissionDecision, decision, &[("/reason", Text(2000))]);
}

#[test]
fn waits_and_pages() {
    let wait = [("/waitSeconds", Number(0, 50))];
    check(ClaimNextTask, json!({"sessionId": "s"}), &wait);
    check(AwaitPermission, fenced(json!({"requestId": "r"})), &wait);
    check(ListAuditEvents, json!({}), &wait);
    check(ListGoals, json!({}), &[("/limit", Number(1, 100))]);
}
