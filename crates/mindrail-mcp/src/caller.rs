//! What one principal is offered, and the one dispatch that each of its calls makes.

use std::sync::{Arc, atomic::AtomicBool};

use mindrail_application::{Application, CancellationToken};
use mindrail_http::Report;
use mindrail_protocol::{Echo, ErrorCode, Operation, Principal, ProtocolError, Response, nearest};
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, JsonObject, ReadResourceResult, ResourceContents, Tool},
};
use serde_json::Value;

use crate::{
    Toolset,
    refusals::{Refusal, tool_result},
    resources, schema,
    supply::Supply,
    tool_name,
    tools::{Entry, TOOLS},
};

/// Over HTTP it lives for one request; on stdio, as long as the connection.
pub(crate) struct Caller {
    pub(crate) application: Application,
    pub(crate) principal: Principal,
    pub(crate) toolset: Toolset,
    pub(crate) left_out: Vec<Operation>,
    pub(crate) supply: Supply,
    /// On stdio, fires when the input has ended.
    pub(crate) hung_up: Option<CancellationToken>,
    pub(crate) report: Mutex<Report>,
    /// Over HTTP, the envelope that the endpoint still has to add to a result as its structure.
    pub(crate) structure: Mutex<Option<String>>,
    /// Whether a message got as far as a method of ours, or the SDK answered it alone.
    pub(crate) was_reached: AtomicBool,
}

impl Caller {
    pub(crate) fn new(application: Application, principal: Principal, toolset: Toolset) -> Self {
        Self {
            application,
            principal,
            toolset,
            left_out: Vec::new(),
            supply: Supply::default(),
            hung_up: None,
            report: Mutex::default(),
            structure: Mutex::default(),
            was_reached: AtomicBool::new(false),
        }
    }

    fn offered<'a>(&self, entry: &'a Entry) -> Option<&'a Tool> {
        entry.in_toolset(self.toolset).filter(|_| !self.left_out.contains(&entry.operation))
    }

    pub(crate) fn tools(&self) -> Vec<Tool> {
        let callable = TOOLS.all().iter().filter(|entry| {
            self.principal.role.may_call(entry.operation)
                && self.application.supports(entry.operation)
        });
        let listed = callable.filter_map(|entry| {
            let mut tool = self.offered(entry)?.clone();
            if let names @ [_, ..] = self.supply.names(entry) {
                schema::remove_fields(Arc::make_mut(&mut tool.input_schema), names);
            }
            Some(tool)
        });
        listed.collect()
    }

    pub(crate) async fn call_tool(
        &self,
        name: &str,
        arguments: JsonObject,
        cancel: CancellationToken,
    ) -> Result<CallToolResult, ErrorData> {
        let entry = TOOLS.named(name).ok_or_else(|| self.unknown_tool(name))?;
        let operation = entry.operation;
        self.report.lock().operation = Some(operation);
        let mut arguments = Value::Object(arguments);
        entry.arguments.coerce(&mut arguments);
        let prepared = self.prepare(entry, &mut arguments).await;
        let waits = self.hung_up.as_ref().filter(|_| arguments["waitSeconds"].as_f64() > Some(0.0));
        let body = serde_json::to_vec(&arguments).unwrap_or_default();
        drop(arguments);

        let (refusal, response) = match prepared {
            Ok(()) => {
                let response = self.dispatch(operation, &body, cancel, waits).await;
                (response.outcome.as_ref().err().map(Refusal::of_tool_call), response)
            }
            Err((refusal, error)) => {
                (Some(refusal), Response::new(Echo::salvage(operation.kind(), &body), Err(error)))
            }
        };
        let result = match refusal {
            Some(refusal) => refusal.answer_tool_call(&response),
            None => Ok(self.success(&response)),
        };
        self.report.lock().answered(response);
        result
    }

    fn success(&self, response: &Response) -> CallToolResult {
        let is_on_stdio = self.hung_up.is_some();
        if is_on_stdio {
            return tool_result(response);
        }
        let envelope = response.to_json();
        *self.structure.lock() = Some(envelope.clone());
        CallToolResult::success(vec![ContentBlock::text(envelope)])
    }

    /// A withheld tool is refused before its arguments are judged: the caller has no schema for it.
    async fn prepare(
        &self,
        entry: &Entry,
        arguments: &mut Value,
    ) -> Result<(), (Refusal, ProtocolError)> {
        self.principal.check_role(entry.operation).map_err(|it| (Refusal::WithheldTool, it))?;
        if self.offered(entry).is_none() {
            let name = tool_name(entry.operation);
            let message = format!("{name} is not offered here. Use a tool from tools/list.");
            let error = ProtocolError::new(ErrorCode::ActorNotAuthorized, message);
            return Err((Refusal::WithheldTool, error));
        }
        let Value::Object(arguments) = arguments else { return Ok(()) };
        self.supply.fill(entry, arguments).await.map_err(|it| (Refusal::of_tool_call(&it), it))
    }

    /// Dispatches once, and cancels the call if `hung_up` fires meanwhile.
    async fn dispatch(
        &self,
        operation: Operation,
        body: &[u8],
        cancel: CancellationToken,
        hung_up: Option<&CancellationToken>,
    ) -> Response {
        let call = self.application.call(&self.principal, operation, body, cancel.clone());
        let mut call = std::pin::pin!(call);
        if let Some(hung_up) = hung_up {
            match hung_up.run_until_cancelled(&mut call).await {
                Some(response) => return response,
                None => cancel.cancel(),
            }
        }
        call.await
    }

    fn unknown_tool(&self, name: &str) -> ErrorData {
        let tools = self.tools();
        let bare = |name| str::trim_start_matches(name, "mindrail_");
        let message = match nearest(bare(name), tools.iter().map(|tool| bare(&tool.name))) {
            Some(known) => format!("No such tool. Did you mean mindrail_{known}?"),
            None => "No such tool. Use one from tools/list.".into(),
        };
        self.refuse(Refusal::UnknownTool, ProtocolError::new(ErrorCode::InvalidInput, message))
    }

    pub(crate) async fn read_resource(
        &self,
        uri: String,
        cancel: CancellationToken,
    ) -> Result<ReadResourceResult, ErrorData> {
        let outcome = match resources::query_for(&uri) {
            Some((query, body)) => {
                self.report.lock().operation = Some(query);
                self.dispatch(query, body.to_string().as_bytes(), cancel, None).await.outcome
            }
            None => Err(ProtocolError::new(
                ErrorCode::NotFound,
                "No such resource. Use a form from resources/templates/list.",
            )),
        };
        match outcome {
            Ok(record) => Ok(ReadResourceResult::new(vec![
                ResourceContents::text(record.json(), uri).with_mime_type(resources::MEDIA_TYPE),
            ])),
            Err(error) => {
                let mut refusal = self.refuse(Refusal::of_read(&error), error);
                if let Some(Value::Object(data)) = &mut refusal.data {
                    data.insert("uri".into(), uri.chars().take(512).collect::<String>().into());
                }
                Err(refusal)
            }
        }
    }

    /// Notes a refusal for the observer, and words it as a JSON-RPC error.
    pub(crate) fn refuse(&self, refusal: Refusal, error: ProtocolError) -> ErrorData {
        self.report.lock().code = Some(error.code);
        refusal.rpc_error(&error.into())
    }
}
