//! Which operations a deployment serves.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use mindrail_mcp::tool_name;
use mindrail_protocol::{Exposure, Operation, Role};
use mindrail_testkit::Wire;
use serde_json::{Value, json};

use super::{
    caller::{Caller, with},
    deployment::{Deployment, Login, Workspace},
    report::Lacks,
};

/// Whether each operation is served. One that the tokens could not ask about is absent.
pub(super) struct Support(BTreeMap<Operation, bool>);

impl Support {
    /// Reads the tool lists, and tries the operations that have no tool in ways that change nothing.
    pub(super) async fn probe(
        agent: &Login,
        human: Option<&Login>,
        scratch: Option<&Workspace>,
    ) -> Result<Self> {
        let mut served = BTreeMap::new();
        for (role, login) in [(Role::Agent, Some(agent)), (Role::Human, human)] {
            let Some(login) = login else { continue };
            let tools = tools(login).await?;
            for &operation in Operation::ALL.iter().filter(|it| role.may_call(**it)) {
                if operation.exposure() != Exposure::Hidden {
                    let name = tool_name(operation);
                    served.insert(operation, tools.iter().any(|tool| tool["name"] == name));
                }
            }
        }

        let nobody = json!({"type": "agent", "id": "conformance-nobody"});
        let token = json!({"name": "Conformance", "subject": nobody, "sha256": "0".repeat(64)});
        let mut probes = vec![(Operation::GetPolicy, agent, json!({}))];
        if let Some(human) = human {
            probes.push((Operation::ListTokens, human, json!({})));
            probes.push((Operation::RegisterToken, human, token));
            probes.push((Operation::RevokeToken, human, json!({"tokenId": "conformance-none"})));
        }
        if let Some(Workspace { id, admin }) = scratch {
            let here = json!({"workspaceId": id});
            let policy = with(&here, json!({"defaultOutcome": "HUMAN_REQUIRED"}));
            probes.push((Operation::SetPolicy, admin, policy));
            probes.push((Operation::ListWorkspaces, admin, here));
            served.insert(Operation::CreateWorkspace, true);
        }
        for (operation, login, body) in probes {
            let answer = Caller::http(login)?.send(operation, &body).await?;
            served.insert(operation, answer["error"]["code"] != "UNSUPPORTED_OPERATION");
        }
        Ok(Self(served))
    }

    pub(super) fn require(&self, operations: &[Operation]) -> Result<(), Lacks> {
        match operations.iter().find(|it| self.0.get(it) == Some(&false)) {
            Some(operation) => Err(Lacks(operation.to_string())),
            None => Ok(()),
        }
    }

    fn names(&self, state: Option<bool>) -> Vec<&'static str> {
        let chosen = Operation::ALL.iter().filter(|it| self.0.get(it).copied() == state);
        chosen.map(|it| it.name()).collect()
    }
}

/// Passes only if every operation is known to be served, and otherwise lists the rest.
pub(super) fn verdict(deployment: &Deployment) -> Result<String> {
    let support = &deployment.support;
    let lists = [("unsupported", Some(false)), ("not checked with these tokens", None)];
    let mut gaps = String::new();
    for (heading, state) in lists {
        for (index, line) in support.names(state).chunks(5).enumerate() {
            if index == 0 {
                gaps += &format!("\n{heading}:");
            }
            gaps += &format!("\n  {}", line.join(", "));
        }
    }
    let (served, all) = (support.names(Some(true)).len(), Operation::ALL.len());
    if served < all {
        bail!(Lacks(format!("all {all}, and found {served}{gaps}")));
    }
    Ok(format!("all {all} are served"))
}

async fn tools(login: &Login) -> Result<Vec<Value>> {
    let bearer = format!("Bearer {}", login.token);
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let reply = Wire::new(&login.url)?.send("POST", "/mcp", &headers, list).await?;
    let tools = reply.json()["result"]["tools"].as_array().cloned();
    tools.with_context(|| format!("{}/mcp lists no tools (HTTP {})", login.url, reply.status))
}
