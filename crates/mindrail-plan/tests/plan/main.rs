//! Plan and policy files, and the comparison of a plan with its goal.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod comparing;
mod files;
mod seeded;

use mindrail_plan::{Document, Existing, Mistake, Plan};
use mindrail_protocol::*;
use serde_json::json;

const GOAL: &str = "[goal]\nkey = 'g'\ntitle = 'Goal'\n";

fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Plan, Mistake> {
    Plan::parse(Document::decode(name, bytes.as_ref())?)
}

/// A plan of tasks written as `key` or `key:need,need`. Each takes four lines, `needs` the last.
fn plan(tasks: impl IntoIterator<Item: AsRef<str>>) -> Plan {
    let mut text = GOAL.to_owned();
    for task in tasks {
        let (key, needs) = task.as_ref().split_once(':').unwrap_or((task.as_ref(), ""));
        let needs: Vec<_> = needs.split_terminator(',').collect();
        text += &format!("[[task]]\nkey = '{key}'\ntitle = 'Task'\nneeds = {needs:?}\n");
    }
    parse("plan.toml", text).unwrap()
}

fn id_of(key: impl std::fmt::Display) -> TaskId {
    format!("id-{key}").parse().unwrap()
}

/// What a server holds once `plan` is applied.
fn applied(plan: &Plan) -> Existing {
    fn record<T: serde::de::DeserializeOwned>(
        input: impl serde::Serialize,
        own: serde_json::Value,
    ) -> T {
        let mut fields = json!(input).as_object().unwrap().clone();
        let time = Time::default();
        let shared =
            json!({ "workspaceId": "w", "createdAt": time, "updatedAt": time, "revision": 1 });
        fields.extend([shared, own].iter().flat_map(|it| it.as_object().unwrap().clone()));
        serde_json::from_value(fields.into()).unwrap()
    }
    let task = |task: &NewTask| {
        let needs: Vec<_> = task.dependency_keys.iter().map(id_of).collect();
        let own = json!({
            "id": id_of(&task.key), "goalId": "goal-1", "status": "ready",
            "createdBy": Actor::ADMIN, "dependencyTaskIds": needs,
        });
        record(task, own)
    };
    Existing {
        goal: record(plan.goal(), json!({ "id": "goal-1", "status": "active" })),
        tasks: plan.tasks().iter().map(task).collect(),
        held: Default::default(),
        deferred: Default::default(),
    }
}
