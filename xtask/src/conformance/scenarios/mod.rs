//! Protocol scenarios, whose every request goes over both transports and must get equal envelopes.
//!
//! The second sending of a command is answered from its receipt. So each scenario runs twice, and
//! each transport has its turn at going first.

mod stories;

use anyhow::{Context, Result, ensure};
use mindrail_protocol::{ErrorCode, Operation, OperationKind};
use serde_json::{Value, json};

use super::{
    caller::{Caller, fresh_id, result_of, with},
    clients::Clients,
    deployment::{Deployment, Login},
    report::Report,
    sdk::{Sdk, TYPESCRIPT},
};

pub(super) async fn check_all(report: &mut Report, clients: &Clients, at: &Deployment) {
    check(report, clients, at, "refusals before dispatch", stories::refusals).await;
    check(report, clients, at, "a task's life", stories::task_life).await;
    check(report, clients, at, "a controller's commands", stories::control).await;
    check(report, clients, at, "permissions", stories::permissions).await;
    check(report, clients, at, "agents", stories::agents).await;
}

async fn check(
    report: &mut Report,
    clients: &Clients,
    at: &Deployment,
    name: &str,
    story: impl AsyncFn(&mut Stage<'_>) -> Result<()>,
) {
    let both_ways = async {
        let [older, _, newer] = TYPESCRIPT;
        let mut steps = 0;
        for (sdk, is_mcp_first) in [(older, false), (newer, true)] {
            let mut stage = Stage { clients, at, sdk, is_mcp_first, pairs: [None, None], steps: 0 };
            story(&mut stage).await.with_context(|| format!("step {}, {sdk}", stage.steps))?;
            steps = stage.steps;
        }
        Ok(format!("{steps} steps, each way"))
    };
    report.check(format!("HTTP and MCP agree: {name}"), both_ways).await;
}

#[derive(Clone, Copy)]
enum Who {
    Agent,
    Human,
}

struct Stage<'a> {
    clients: &'a Clients,
    at: &'a Deployment,
    sdk: Sdk,
    is_mcp_first: bool,
    /// Each party's two callers, from its first line on.
    pairs: [Option<[Caller; 2]>; 2],
    steps: usize,
}

impl Stage<'_> {
    /// The result of a request that must succeed.
    async fn ok(&mut self, who: Who, operation: Operation, body: &Value) -> Result<Value> {
        result_of(operation, self.send(who, operation, body).await?)
    }

    /// The error of a request that must be refused with `code`.
    async fn refused(
        &mut self,
        who: Who,
        operation: Operation,
        body: &Value,
        code: ErrorCode,
    ) -> Result<Value> {
        let mut envelope = self.send(who, operation, body).await?;
        ensure!(envelope["error"]["code"] == code.as_str(), "{operation}: no {code} in {envelope}");
        Ok(envelope["error"].take())
    }

    async fn send(&mut self, who: Who, operation: Operation, body: &Value) -> Result<Value> {
        self.steps += 1;
        self.at.support.require(&[operation])?;
        let mut ids = json!({"correlationId": fresh_id()});
        if operation.kind() == OperationKind::Command {
            ids["commandId"] = fresh_id().into();
        }
        let body = with(&ids, body.clone());

        let [first, second] = self.pair(who).await?;
        let answer = first.send(operation, &body).await?;
        let mut again = second.send(operation, &body).await?;
        for id in ["commandId", "correlationId"] {
            ensure!(answer[id] == body[id], "{operation} lost its {id}: {answer}");
        }
        if again["replayed"] == true {
            again["replayed"] = false.into();
        } else if answer.get("result").is_some() && operation != Operation::AwaitPermission {
            ensure!(operation.kind() == OperationKind::Query, "{operation} left no receipt");
        }
        ensure!(answer == again, "{operation} answered\n{answer}\nand then\n{again}");
        Ok(answer)
    }

    async fn pair(&mut self, who: Who) -> Result<&mut [Caller; 2]> {
        let login: &Login = match who {
            Who::Agent => &self.at.agent,
            Who::Human => self.at.human()?,
        };
        let slot = &mut self.pairs[who as usize];
        if let Some(pair) = slot {
            return Ok(pair);
        }
        let (http, mcp) = (Caller::http(login)?, Caller::mcp(self.clients, login, self.sdk).await?);
        Ok(slot.insert(if self.is_mcp_first { [mcp, http] } else { [http, mcp] }))
    }
}
