//! A server, its operator and its agents.

mod process;
mod relay;

use std::{fs, process::Command};

use mindrail_protocol::{Operation, Request};
pub(crate) use mindrail_testkit::ServerProcess;
pub(crate) use process::Launch;
pub(crate) use relay::{Relay, Then};
pub(crate) use serde_json::{Value, json};

pub(crate) const EXAMPLE_PLAN: &str = include_str!("../../../../examples/plan.toml");
pub(crate) const EXAMPLE_POLICY: &str = include_str!("../../../../examples/policy.toml");

pub(crate) struct Site {
    pub(crate) server: ServerProcess,
    runtime: tokio::runtime::Runtime,
}

impl Site {
    pub(crate) fn new() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { server: mindrail_tests::start_server!(), runtime }
    }

    /// A site with [`plan`]'s goal `g`, whose tasks are numbered in the order given.
    pub(crate) fn with_tasks(tasks: &[&str]) -> Self {
        let site = Self::new();
        site.apply(&plan("g", tasks));
        site
    }

    /// `mindrail` with the stored admin token and these words, which hold no spaces.
    pub(crate) fn mindrail(&self, words: &str) -> Command {
        let mut command = self.server.command();
        command.current_dir(self.server.scratch_dir()).args(words.split_whitespace());
        command.env_remove("NO_COLOR").env("TERM", "xterm");
        command
    }

    /// The same, as a script that passes the admin token.
    pub(crate) fn script(&self, words: &str) -> Command {
        self.with_token(self.server.admin_token(), words)
    }

    pub(crate) fn with_token(&self, token: &str, words: &str) -> Command {
        let mut command = self.mindrail(words);
        command.env("MINDRAIL_TOKEN", token);
        command
    }

    pub(crate) fn json(&self, words: &str) -> Value {
        self.mindrail(words).json()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.server.scratch_dir().join(name), content).unwrap();
    }

    pub(crate) fn apply(&self, plan: &str) -> Value {
        self.write("plan.toml", plan);
        self.json("plan apply plan.toml")
    }

    /// The number of the latest event, which any write raises.
    pub(crate) fn writes(&self) -> Value {
        self.admin("GetWorkspaceSummary", json!({}))["lastSequence"].take()
    }

    pub(crate) fn task(&self, id: &str) -> Value {
        self.admin("GetTask", json!({ "taskId": id }))
    }

    pub(crate) fn admin(&self, operation: &str, body: Value) -> Value {
        self.call(self.server.admin_token(), operation, &body)
    }

    fn call(&self, token: &str, operation: &str, body: &Value) -> Value {
        let operation = Operation::named(operation).unwrap();
        let request = Request::decode(operation, body.to_string().as_bytes()).unwrap();
        let client = self.server.client(token);
        self.runtime.block_on(client.send(request)).unwrap().outcome.unwrap().parse().unwrap()
    }

    pub(crate) fn agent_token(&self) -> String {
        text(&self.json("agent add worker")["token"])
    }

    /// A new agent named `worker`, holding this task.
    pub(crate) fn claim(&self, task: &str) -> Holder<'_> {
        let token = self.agent_token();
        let session = self.call(&token, "StartSession", &json!({}))["id"].take();
        let claim = json!({ "taskId": task, "sessionId": session });
        let lease = self.call(&token, "ClaimTask", &claim)["lease"].take();
        let fence = json!({
            "taskId": task, "sessionId": session, "leaseId": lease["id"],
            "fencingToken": lease["fencingToken"],
        });
        Holder { site: self, token, fence }
    }
}

pub(crate) struct Holder<'a> {
    site: &'a Site,
    pub(crate) token: String,
    pub(crate) fence: Value,
}

impl Holder<'_> {
    pub(crate) fn fenced(&self, operation: &str, mut body: Value) -> Value {
        body.as_object_mut().unwrap().extend(self.fence.as_object().unwrap().clone());
        self.site.call(&self.token, operation, &body)
    }

    pub(crate) fn complete(&self) {
        self.fenced(
            "CompleteTask",
            json!({ "summary": "Done", "evidence": [{ "uri": "out.log" }] }),
        );
    }

    /// Sends `FailTask` or `BlockTask`.
    pub(crate) fn stop(&self, operation: &str, why: &str) {
        self.fenced(operation, json!({ "reason": { "code": "test.stop", "summary": why } }));
    }

    pub(crate) fn ask(&self, why: &str) {
        let resource = json!({ "type": "branch", "id": "release" });
        let request =
            json!({ "permission": "repository.push", "justification": why, "resource": resource });
        self.fenced("RequestPermission", request);
    }
}

/// A plan file of tasks written as `key` or `key:need,need`, each titled `Do KEY`.
pub(crate) fn plan(goal: &str, tasks: &[impl AsRef<str>]) -> String {
    let task = |task: &str| {
        let mut keys = task.split([':', ',']);
        let (key, needs) = (keys.next().unwrap(), keys.collect::<Vec<_>>());
        format!("[[task]]\nkey = '{key}'\ntitle = 'Do {key}'\nneeds = {needs:?}\n")
    };
    let tasks: String = tasks.iter().map(|it| task(it.as_ref())).collect();
    format!("[goal]\nkey = '{goal}'\ntitle = 'Goal'\n{tasks}")
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// What each item of an array has at this JSON pointer.
pub(crate) fn each(items: &Value, pointer: &str) -> Value {
    let items = items.as_array().unwrap().iter();
    items.map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
pub(crate) fn assert_shows(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
