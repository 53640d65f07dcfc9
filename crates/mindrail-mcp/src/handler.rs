//! The SDK's side of a caller: one short method for each that MindRail serves.

use std::sync::{Arc, atomic::Ordering};

use mindrail_application::internal_error;
use mindrail_protocol::{ErrorCode, Operation, ProtocolError};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult, Implementation,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use crate::{INSTRUCTIONS, caller::Caller, refusals::Refusal, resources};

type Context = RequestContext<RoleServer>;

/// The SDK hands a request whose params it cannot read to the handler of unknown methods.
const SERVED: &[&str] = &[
    "server/discover",
    "tools/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];

/// Served too, but 2026-07-28 has no such methods.
const HANDSHAKE_ONLY: &[&str] = &["initialize", "ping"];

pub(crate) enum Handler {
    /// Each request brings its own caller.
    Http,
    /// One caller, for as long as the connection lasts.
    Stdio { caller: Arc<Caller>, instructions: String },
}

impl Handler {
    fn caller<'a>(&'a self, context: &'a Context) -> Result<&'a Caller, ErrorData> {
        let caller = match self {
            Self::Stdio { caller, .. } => Some(caller),
            Self::Http => {
                context.extensions.get().and_then(|it: &http::request::Parts| it.extensions.get())
            }
        };
        caller
            .map(Arc::as_ref)
            .inspect(|it| it.was_reached.store(true, Ordering::Relaxed))
            .ok_or_else(|| {
                ErrorData::internal_error(
                    internal_error("a request had no principal").message,
                    None,
                )
            })
    }

    /// The caller of a list. Every list is one page, so no cursor is valid.
    fn lister<'a>(
        &'a self,
        page: Option<PaginatedRequestParams>,
        context: &'a Context,
    ) -> Result<&'a Caller, ErrorData> {
        let caller = self.caller(context)?;
        match page.and_then(|page| page.cursor).filter(|cursor| !cursor.is_empty()) {
            None => Ok(caller),
            Some(_) => {
                let error = ProtocolError::invalid_field("cursor", "must be left out");
                Err(caller.refuse(Refusal::BadParams, error))
            }
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self {
            Self::Http => INSTRUCTIONS,
            Self::Stdio { instructions, .. } => instructions,
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("mindrail", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.lister(page, &context)?.tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap_or_default();
        let caller = self.caller(&context)?;
        caller.call_tool(&call.name, arguments, context.ct.clone()).await.map(Into::into)
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let caller = self.lister(page, &context)?;
        let workspace = (caller.application.supports(Operation::GetWorkspace))
            .then(|| resources::workspace(&caller.principal.workspace_id));
        Ok(ListResourcesResult::with_all_items(workspace.into_iter().collect()))
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let application = &self.lister(page, &context)?.application;
        let served = resources::templates().filter(|(query, _)| application.supports(*query));
        Ok(ListResourceTemplatesResult::with_all_items(served.map(|(_, it)| it).collect()))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.caller(&context)?.read_resource(read.uri, context.ct.clone()).await.map(Into::into)
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        let caller = self.caller(&context)?;
        let method = request.method;
        let is_handshake = context.protocol_version().is_none_or(|it| it.has_initialize());
        let is_served = SERVED.contains(&method.as_str())
            || is_handshake && HANDSHAKE_ONLY.contains(&method.as_str());
        let (refusal, message) = if is_served {
            (Refusal::BadParams, format!("The params do not fit {method}. Correct them."))
        } else {
            (Refusal::UnknownMethod, "No such method. Use the tools and resources.".into())
        };
        Err(caller.refuse(refusal, ProtocolError::new(ErrorCode::InvalidInput, message)))
    }
}
