//! What the clients sent, and what they were told.

use std::collections::BTreeMap;

use mindrail_protocol::Actor;

use crate::support::*;

/// A command, which may be sent any number of times.
#[derive(Debug, Clone)]
pub(super) struct Command {
    pub(super) token: String,
    pub(super) actor: Actor,
    pub(super) operation: Operation,
    pub(super) input: Value,
}

/// Each sending has its position here as its `correlationId`, so that events lead back to it.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) sent: Vec<Command>,
    pub(super) replies: Vec<(Operation, Answer)>,
    /// By command id: the command, and the answer that must have been kept for it.
    receipts: BTreeMap<String, (Command, Value)>,
}

impl Command {
    pub(super) fn id(&self) -> Option<&str> {
        self.input["commandId"].as_str()
    }

    fn is_same_as(&self, other: &Self) -> bool {
        (&self.actor, self.operation, &self.input) == (&other.actor, other.operation, &other.input)
    }
}

impl Ledger {
    /// The sending that caused an event, unless the runtime did.
    pub(super) fn cause(&self, correlation: &str) -> Option<(usize, &Command)> {
        let sending = correlation.parse().ok()?;
        Some((sending, &self.sent[sending]))
    }

    pub(super) fn hear(&mut self, sending: usize, answer: Answer) {
        let command = &self.sent[sending];
        assert_ne!(answer.code(), "INTERNAL_ERROR", "{command:?}");
        assert_eq!(
            answer.0["correlationId"].as_str().unwrap_or(&sending.to_string()),
            sending.to_string()
        );
        // These come before the receipt is looked at.
        let is_early =
            matches!(answer.code(), "UNAVAILABLE" | "UNAUTHENTICATED" | "ACTOR_NOT_AUTHORIZED");
        match command.id().filter(|_| !is_early).map(|id| (id, self.receipts.get(id))) {
            Some((_, Some((first, outcome)))) if first.is_same_as(command) => assert!(
                answer.is_replay() && answer.outcome() == outcome,
                "a replay equals the first reply: {command:?} got {outcome}, then {}",
                answer.0
            ),
            Some((_, Some(_))) => assert_eq!(
                answer.code(),
                "IDEMPOTENCY_CONFLICT",
                "a command id serves one command: {command:?}"
            ),
            Some((id, None))
                if command.operation != AwaitPermission
                    && answer.code() != "IDEMPOTENCY_CONFLICT"
                    && answer.outcome().get("remaining").is_none() =>
            {
                self.receipts.insert(id.to_owned(), (command.clone(), answer.outcome().clone()));
            }
            _ => {}
        }
        self.replies.push((command.operation, answer));
    }
}
