//! Arguments that a bridge fills in, so that its model never sees them.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mindrail_protocol::{Fence, Operation, ProtocolError, SessionId};
use rmcp::model::JsonObject;

use crate::tools::Entry;

const SESSION: &[&str] = &["sessionId"];
const FENCE: &[&str] = &["taskId", "sessionId", "leaseId", "fencingToken"];

pub(crate) type Hook<T> =
    Arc<dyn Fn(Operation) -> BoxFuture<'static, Result<T, ProtocolError>> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Supply {
    pub(crate) session: Option<Hook<SessionId>>,
    pub(crate) fence: Option<Hook<Fence>>,
}

impl Supply {
    fn fence_for(&self, tool: &Entry) -> Option<&Hook<Fence>> {
        self.fence.as_ref().filter(|_| tool.arguments.has_field("fencingToken"))
    }

    fn session_for(&self, tool: &Entry) -> Option<&Hook<SessionId>> {
        // GetSession's argument says which record to read, not who is acting.
        self.session.as_ref().filter(|_| {
            tool.operation != Operation::GetSession && tool.arguments.has_field("sessionId")
        })
    }

    /// The arguments of `tool` that are supplied.
    pub(crate) fn names(&self, tool: &Entry) -> &'static [&'static str] {
        match (self.fence_for(tool), self.session_for(tool)) {
            (Some(_), _) => FENCE,
            (None, Some(_)) => SESSION,
            (None, None) => &[],
        }
    }

    /// Puts them in, over whatever the model sent.
    pub(crate) async fn fill(
        &self,
        tool: &Entry,
        arguments: &mut JsonObject,
    ) -> Result<(), ProtocolError> {
        if let Some(hook) = self.fence_for(tool) {
            if let serde_json::Value::Object(fence) = serde_json::json!(hook(tool.operation).await?)
            {
                arguments.extend(fence);
            }
        } else if let Some(hook) = self.session_for(tool) {
            arguments.insert("sessionId".into(), hook(tool.operation).await?.as_str().into());
        }
        Ok(())
    }
}
