//! A handler that does with every request what its `x-act` header says.

use std::sync::Arc;

use mindrail_application::CancellationToken;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{RequestContext, SubscriptionContext},
};
use tokio::sync::Notify;

pub(super) const PANIC: &str = "the-inside-of-a-handler";

type Context = RequestContext<RoleServer>;

#[derive(Clone, Default)]
pub(super) struct Puppet {
    /// Told when a handler has begun to hang.
    pub(super) hanging: Arc<Notify>,
    /// Fires when a hanging handler has seen its cancellation.
    pub(super) noticed: CancellationToken,
}

fn act(context: &Context) -> &str {
    let head = context.extensions.get::<http::request::Parts>().unwrap();
    head.headers.get("x-act").map_or("serve", |act| act.to_str().unwrap())
}

impl Puppet {
    /// Returns if the request is to be served.
    async fn obey(&self, context: &Context) -> Result<(), ErrorData> {
        match act(context) {
            "serve" | "withhold" => Ok(()),
            "panic" => panic!("{PANIC}"),
            "hang" => {
                self.hanging.notify_one();
                context.ct.cancelled().await;
                self.noticed.cancel();
                // Whatever the caller gets now is the SDK's doing.
                std::future::pending().await
            }
            code => Err(ErrorData::new(ErrorCode(code.parse().unwrap()), "refused", None)),
        }
    }
}

macro_rules! obey {
    ($($method:ident($($params:ty)?) -> $result:ty = $served:expr;)+) => {$(
        async fn $method(&self, $(_: $params,)? context: Context) -> Result<$result, ErrorData> {
            self.obey(&context).await.map(|()| $served)
        }
    )+};
}

type Page = Option<PaginatedRequestParams>;

fn info() -> ServerConfig {
    ServerConfig::new(
        ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
    )
}

#[allow(deprecated, reason = "clients can still send these")]
impl ServerHandler for Puppet {
    obey! {
        initialize(InitializeRequestParams) -> InitializeResult = info();
        discover() -> DiscoverResult = DiscoverResult::from_server_info(Vec::new(), info());
        ping() -> () = ();
        complete(CompleteRequestParams) -> CompleteResult = Default::default();
        set_level(SetLevelRequestParams) -> () = ();
        list_prompts(Page) -> ListPromptsResult = Default::default();
        get_prompt(GetPromptRequestParams) -> GetPromptResponse =
            GetPromptResult::new(Vec::new()).into();
        list_resources(Page) -> ListResourcesResult = Default::default();
        list_resource_templates(Page) -> ListResourceTemplatesResult = Default::default();
        read_resource(ReadResourceRequestParams) -> ReadResourceResponse =
            ReadResourceResult::new(Vec::new()).into();
        subscribe(SubscribeRequestParams) -> () = ();
        unsubscribe(UnsubscribeRequestParams) -> () = ();
    }

    fn get_info(&self) -> ServerConfig {
        info()
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        self.obey(&context).await?;
        let tool = (act(&context) != "withhold").then(|| Tool::new("probe", "", JsonObject::new()));
        Ok(ListToolsResult::with_all_items(tool.into_iter().collect()))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        self.obey(&context).await?;
        let mut result = CallToolResult::success(Vec::new());
        result.is_error = Some(act(&context) == "withhold");
        Ok(result.into())
    }

    /// Accepts a subscription to the tool list, and no other.
    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        asked.tools_list_changed.map(|_| asked.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        self.obey(subscription.request_context()).await
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        if request.method == "unknown/method" {
            self.obey(&context).await?;
        }
        Declining.on_custom_request(request, context).await
    }
}

/// The SDK's defaults.
struct Declining;

impl ServerHandler for Declining {}
