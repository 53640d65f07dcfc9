//! Words a refusal for the channel that the register gives it.

use mindrail_http::{Cause, Rejection, json_reply};
use mindrail_protocol::Response;
use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, ErrorCode},
};
use serde_json::json;

use super::{Channel, Refusal};

/// JSON-RPC's code for an error of the server's own.
const SERVER_ERROR: ErrorCode = ErrorCode(-32000);

/// The body that clients know from other stateless servers.
const METHOD_NOT_ALLOWED: &str =
    r#"{"jsonrpc":"2.0","error":{"code":-32000,"message":"Method not allowed."},"id":null}"#;

/// An envelope as a tool's result: some hosts show a model the text, others the structure.
pub(crate) fn tool_result(response: &Response) -> CallToolResult {
    let text = response.to_json();
    let structure = serde_json::from_str(&text).ok();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = structure;
    result.is_error = Some(response.outcome.is_err());
    result
}

/// A rejection under its HTTP status. The body is a JSON-RPC error, whose message clients show.
pub(crate) fn http_reply(rejection: Rejection) -> axum::response::Response {
    let (cause, status) = (rejection.cause, rejection.status());
    if cause == Cause::Verb {
        return json_reply(status, None, METHOD_NOT_ALLOWED);
    }
    let response = Response::from(rejection.error);
    let error = Refusal::Gate(cause).rpc_error(&response);
    let body = json!({ "jsonrpc": "2.0", "error": error, "id": null });
    json_reply(status, response.outcome.as_ref().err(), body.to_string())
}

impl Refusal {
    fn channel(self) -> Option<Channel> {
        self.entry().map(|entry| entry.handshake)
    }

    pub(crate) fn answer_tool_call(self, response: &Response) -> Result<CallToolResult, ErrorData> {
        match self.channel() {
            Some(Channel::ToolError) => Ok(tool_result(response)),
            _ => Err(self.rpc_error(response)),
        }
    }

    /// A JSON-RPC error with the protocol's envelope as its data.
    pub(crate) fn rpc_error(self, response: &Response) -> ErrorData {
        let code = match self.channel() {
            Some(Channel::Rpc(code, _)) => ErrorCode(code),
            _ => SERVER_ERROR,
        };
        let message = response.outcome.as_ref().err().map(ToString::to_string);
        ErrorData::new(code, message.unwrap_or_default(), Some(json!(response)))
    }
}
