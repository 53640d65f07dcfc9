//! Calls in JSON, as a user writes them, whatever carries them.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use mindrail_protocol::Operation;
use serde_json::{Value, json};

use crate::Rig;

/// A request on its way to its response envelope. Dropping it is the caller going away.
pub type Exchange = Pin<Box<dyn Future<Output = Value> + Send>>;

/// Someone who calls a [`Rig`]. Required text that a body leaves out is filled in.
#[derive(Clone)]
pub struct Caller {
    rig: Rig,
    send: Arc<dyn Fn(Operation, Value) -> Exchange + Send + Sync>,
}

/// A call that has been started. Dropping it is the caller going away.
pub struct Pending {
    exchange: Exchange,
    answer: Option<Answer>,
    rig: Rig,
}

/// A response envelope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer(pub Value);

impl Caller {
    /// A caller whose requests `send` carries.
    pub fn new(
        rig: &Rig,
        send: impl Fn(Operation, Value) -> Exchange + Send + Sync + 'static,
    ) -> Self {
        Self { rig: rig.clone(), send: Arc::new(send) }
    }

    /// The same caller, with these fields in each request that does not have its own.
    #[must_use]
    pub fn with(&self, fields: Value) -> Self {
        let send = self.send.clone();
        Self::new(&self.rig, move |operation, body| send(operation, merged(&fields, body)))
    }

    /// Sends a request, and does not wait for its answer.
    pub fn start(&self, operation: Operation, body: Value) -> Pending {
        let exchange = (self.send)(operation, merged(&required_text(operation), body));
        let mut pending = Pending { exchange, answer: None, rig: self.rig.clone() };
        pending.is_answered();
        pending
    }

    /// Sends a request, and waits for its answer.
    #[track_caller]
    pub fn call(&self, operation: Operation, body: Value) -> Answer {
        self.start(operation, body).answer()
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn ok(&self, operation: Operation, body: Value) -> Value {
        self.call(operation, body).ok()
    }

    /// The items of every page of a list.
    #[track_caller]
    pub fn all(&self, list: Operation, body: Value) -> Vec<Value> {
        let (mut body, mut items) = (merged(&json!({ "limit": 100 }), body), Vec::new());
        loop {
            let mut page = self.ok(list, body.clone());
            items.extend(page["items"].as_array_mut().map(std::mem::take).unwrap_or_default());
            match page["nextCursor"].take() {
                Value::Null => return items,
                cursor => body["cursor"] = cursor,
            }
        }
    }
}

impl Pending {
    /// Whether the answer has come.
    pub fn is_answered(&mut self) -> bool {
        let _within = self.rig.tokio().enter();
        if self.answer.is_none()
            && let Poll::Ready(envelope) =
                self.exchange.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            self.answer = Some(Answer(envelope));
        }
        self.answer.is_some()
    }

    /// Waits for the answer.
    #[track_caller]
    pub fn answer(self) -> Answer {
        match self.answer {
            Some(answer) => answer,
            None => Answer(self.rig.run(self.exchange)),
        }
    }
}

impl Answer {
    /// The error's code, or `OK`.
    pub fn code(&self) -> &str {
        match self.0.get("result") {
            Some(_) => "OK",
            None => self.0["error"]["code"].as_str().unwrap_or("no envelope"),
        }
    }

    /// Whether it came from a receipt.
    pub fn is_replay(&self) -> bool {
        self.0["replayed"] == true
    }

    /// The result, or else the error.
    pub fn outcome(&self) -> &Value {
        self.0.get("result").unwrap_or(&self.0["error"])
    }

    /// The result. There must be one.
    #[track_caller]
    pub fn ok(mut self) -> Value {
        assert_eq!(self.code(), "OK", "{}", self.0);
        self.0["result"].take()
    }

    /// The error, which must have this code.
    #[track_caller]
    pub fn refused(mut self, code: &str) -> Value {
        assert_eq!(self.code(), code, "{}", self.0);
        self.0["error"].take()
    }
}

/// The fields of `base`, under those of `over`.
pub fn merged(base: &Value, over: Value) -> Value {
    let mut all = base.clone();
    if let (Some(all), Value::Object(over)) = (all.as_object_mut(), over) {
        all.extend(over);
    }
    all
}

/// The prose that an operation requires, and that few tests care about.
pub fn required_text(operation: Operation) -> Value {
    use Operation::*;
    let reason = || json!({ "code": "some.reason", "summary": "A reason" });
    match operation {
        CreateGoal => json!({ "title": "Goal", "objective": "Ship", "successCriteria": ["Done"] }),
        CreateTask => json!({ "title": "Task", "objective": "Do", "acceptanceCriteria": ["Done"] }),
        RegisterAgent => json!({ "displayName": "Agent" }),
        RecordCheckpoint | CompleteTask | DeferTask => json!({ "summary": "A summary" }),
        FailTask | BlockTask | CancelTask | CancelGoal | CloseGoal | RevokeLease => {
            json!({ "reason": reason() })
        }
        ResolveTask => json!({ "note": "A note" }),
        RequestPermission => json!({ "permission": "deploy", "justification": "It is ready" }),
        RecordPermissionDecision => json!({ "reasonCode": "reviewed" }),
        RegisterToken | CreateWorkspace => json!({ "name": "A name" }),
        _ => json!({}),
    }
}
