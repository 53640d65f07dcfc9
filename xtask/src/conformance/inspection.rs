//! Checks of the endpoints themselves: their verbs, their event stream and their tool schemas.

use anyhow::{Context, Result, ensure};
use mindrail_testkit::verb_matrix;
use serde_json::{Value, json};

use super::{
    clients::Clients,
    deployment::{Deployment, Login},
    report::{Lacks, Report},
    script::Script,
    sdk::Era,
};

pub(super) async fn verbs(at: &Deployment, allowed_origin: Option<&str>) -> Result<String> {
    at.support.require(&[mindrail_protocol::Operation::GetPrincipal])?;
    let checked = verb_matrix::run(&at.agent.url, &at.agent.token, allowed_origin).await?;
    let faults = verb_matrix::faults(&checked);
    ensure!(faults.is_empty(), "{} faults\n{}", faults.len(), faults.join("\n"));
    Ok(format!("{} cells", checked.len()))
}

pub(super) async fn event_stream(clients: &Clients, at: &Deployment) -> Result<String> {
    let (_, seen) = Script::start(clients, "stream.mjs", &[], &at.agent).await?;
    ensure!(seen["statuses"] == json!([405]), "its GETs were answered {}", seen["statuses"]);
    ensure!(seen["errors"] == json!([]), "it raised {}", seen["errors"]);
    ensure!(seen["tools"] != 0, "it listed no tools");
    Ok(format!("405, no error, {} tools", seen["tools"]))
}

/// A proxy that adds `login`'s token for as long as it is kept, and its MCP endpoint.
pub(super) async fn signed_in(clients: &Clients, login: &Login) -> Result<(Script, String)> {
    let (proxy, greeting) = Script::start(clients, "proxy.mjs", &[], login).await?;
    Ok((proxy, format!("{}/mcp", greeting["url"].as_str().context("the proxy has no URL")?)))
}

pub(super) async fn check_schemas(report: &mut Report, clients: &Clients, at: &Deployment) {
    for era in Era::BOTH {
        for (list, query) in [("agent", ""), ("worker", "?toolset=worker"), ("human", "")] {
            let check = async {
                let login = if list == "human" { at.human()? } else { &at.agent };
                inspect(clients, login, query, era).await
            };
            report.check(format!("inspector: {list}'s tools, {}", era.revision()), check).await;
        }
    }
}

async fn inspect(clients: &Clients, login: &Login, query: &str, era: Era) -> Result<String> {
    let (_proxy, url) = signed_in(clients, login).await?;
    let output = (clients.script("node_modules/.bin/mcp-inspector"))
        .args(["--cli", &format!("{url}{query}"), "--transport", "http", "--protocol-era"])
        .arg(if era == Era::Modern { "modern" } else { "legacy" })
        .args(["--method", "tools/list", "--strict"])
        .output()
        .await?;
    let remarks = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}\n{}", output.status, remarks.trim());
    let listed: Value = serde_json::from_slice(&output.stdout)?;
    let count = listed["tools"].as_array().context("it printed no list of tools")?.len();
    ensure!(count > 0, Lacks("a tool in this list".into()));
    Ok(format!("{count} tools\n{remarks}").trim().into())
}
