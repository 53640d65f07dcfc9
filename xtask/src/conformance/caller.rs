//! One principal's calls, over HTTP or through an SDK. Every envelope is held to its schema.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonschema::Validator;
use mindrail_mcp::tool_name;
use mindrail_protocol::Operation;
use mindrail_testkit::Wire;
use serde_json::{Value, json};

use super::{clients::Clients, deployment::Login, script::Script, sdk::Sdk};

static RESPONSES: LazyLock<BTreeMap<Operation, Validator>> = LazyLock::new(|| {
    let bundle = mindrail_codegen::bundle();
    let validator = |operation: &Operation| {
        let mut schema = bundle.clone();
        schema["$ref"] = format!("#/$defs/{operation}Response").into();
        Some((*operation, jsonschema::validator_for(&schema).ok()?))
    };
    Operation::ALL.iter().filter_map(validator).collect()
});

/// The error of a call that an SDK got no answer to.
#[derive(Debug)]
pub(super) struct Unanswered(String);

impl fmt::Display for Unanswered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the SDK threw {}", self.0)
    }
}

impl std::error::Error for Unanswered {}

pub(super) enum Caller {
    Http { wire: Wire, bearer: String },
    Mcp { relay: Box<Script>, is_bridged: bool },
}

impl Caller {
    pub(super) fn http(login: &Login) -> Result<Self> {
        Ok(Self::Http { wire: Wire::new(&login.url)?, bearer: format!("Bearer {}", login.token) })
    }

    /// Connects through `sdk`, which must settle on its era and be able to read the list of tools.
    pub(super) async fn mcp(clients: &Clients, login: &Login, sdk: Sdk) -> Result<Self> {
        let (file, args) = sdk.relay();
        let (relay, greeting) = Script::start(clients, file, &args, login).await?;
        let version = &greeting["version"];
        ensure!(version == sdk.era.revision(), "{sdk} settled on revision {version}");
        Ok(Self::Mcp { relay: Box::new(relay), is_bridged: sdk.is_bridged() })
    }

    /// Whether `mindrail mcp` stands in between. It owns the session and fills in its id.
    pub(super) fn is_bridged(&self) -> bool {
        matches!(self, Self::Mcp { is_bridged: true, .. })
    }

    /// The envelope that answers `body`, a refusal's too.
    pub(super) async fn send(&mut self, operation: Operation, body: &Value) -> Result<Value> {
        let envelope = match self {
            Self::Http { wire, bearer } => post(wire, bearer, operation, body).await,
            Self::Mcp { relay, is_bridged } => {
                let mut arguments = body.as_object().cloned().unwrap_or_default();
                arguments.retain(|name, _| !(*is_bridged && name == "sessionId"));
                call_tool(relay, operation, &arguments.into()).await
            }
        };
        let envelope = envelope.with_context(|| format!("calling {operation}"))?;
        let schema = RESPONSES.get(&operation).context("its response has no valid schema")?;
        match schema.validate(&envelope) {
            Ok(()) => Ok(envelope),
            Err(fault) => bail!("{operation}'s answer breaks its schema: {fault}"),
        }
    }

    /// The result of a call that must succeed.
    pub(super) async fn call(&mut self, operation: Operation, body: Value) -> Result<Value> {
        result_of(operation, self.send(operation, &body).await?)
    }

    /// Every item of a list.
    pub(super) async fn list(&mut self, query: Operation, mut body: Value) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        body["limit"] = 100.into();
        loop {
            let page = self.call(query, body.clone()).await?;
            items.extend(page["items"].as_array().into_iter().flatten().cloned());
            match page.get("nextCursor") {
                Some(cursor) => body["cursor"] = cursor.clone(),
                None => return Ok(items),
            }
        }
    }
}

pub(super) fn result_of(operation: Operation, mut envelope: Value) -> Result<Value> {
    match envelope.get("error") {
        Some(error) => Err(anyhow!("{operation} was refused: {error}")),
        None => Ok(envelope["result"].take()),
    }
}

/// `body` with more fields.
pub(super) fn with(body: &Value, more: Value) -> Value {
    let fields = [body, &more].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A name that nothing has yet.
pub(super) fn fresh_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// The four fields that commands under `lease` carry.
pub(super) fn fence(lease: &Value) -> Value {
    json!({
        "taskId": lease["taskId"],
        "sessionId": lease["sessionId"],
        "leaseId": lease["id"],
        "fencingToken": lease["fencingToken"],
    })
}

async fn post(wire: &Wire, bearer: &str, operation: Operation, body: &Value) -> Result<Value> {
    let headers = [("authorization", bearer), ("content-type", "application/json")];
    let reply = wire.send("POST", &operation.path(), &headers, body.to_string()).await?;
    let envelope = reply.json();
    ensure!(envelope.is_object(), "HTTP {} with no envelope; is the URL right?", reply.status);
    let code = envelope["error"]["code"].as_str().map(str::parse).transpose()?;
    let status = code.map_or(200, |code| mindrail_http::status_of(code).as_u16());
    ensure!(reply.status == status, "HTTP {}, not {status}, for {envelope}", reply.status);
    Ok(envelope)
}

async fn call_tool(relay: &mut Script, operation: Operation, body: &Value) -> Result<Value> {
    let answer = relay.ask(&json!({"name": tool_name(operation), "arguments": body})).await?;
    if let Some(thrown) = answer["thrown"].as_str() {
        bail!(Unanswered(thrown.to_owned()));
    }
    let result = &answer["result"];
    let envelope = &result["structuredContent"];
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap_or(""))?;
    ensure!(text == *envelope, "the text and the structure differ in {result}");
    let is_refusal = envelope.get("error").is_some();
    ensure!(is_refusal == (result["isError"] == true), "isError is wrong in {result}");
    Ok(envelope.clone())
}
