//! The `ServerHandler` methods that a wrapper hands to `self.server` unchanged.

/// Everything but the methods for tools, `get_prompt` and `read_resource`.
macro_rules! delegate_the_rest {
    () => {
        $crate::server::delegate::delegate_the_rest! { @requests
            ping() -> ();
            initialize(request: rmcp::model::InitializeRequestParams) -> rmcp::model::InitializeResult;
            discover() -> rmcp::model::DiscoverResult;
            complete(request: rmcp::model::CompleteRequestParams) -> rmcp::model::CompleteResult;
            set_level(request: rmcp::model::SetLevelRequestParams) -> ();
            subscribe(request: rmcp::model::SubscribeRequestParams) -> ();
            unsubscribe(request: rmcp::model::UnsubscribeRequestParams) -> ();
            on_custom_request(request: rmcp::model::CustomRequest) -> rmcp::model::CustomResult;
            get_task(request: rmcp::model::GetTaskParams) -> rmcp::model::GetTaskResult;
            update_task(request: rmcp::model::UpdateTaskParams) -> ();
            cancel_task(request: rmcp::model::CancelTaskParams) -> ();
            get_skill(request: rmcp::model::GetSkillRequestParams) -> rmcp::model::GetSkillResult;
            read_resource_directory(request: rmcp::model::ReadResourceDirectoryRequestParams) -> rmcp::model::ReadResourceDirectoryResult;
            list_prompts(request: Option<rmcp::model::PaginatedRequestParams>) -> rmcp::model::ListPromptsResult;
            list_resources(request: Option<rmcp::model::PaginatedRequestParams>) -> rmcp::model::ListResourcesResult;
            list_resource_templates(request: Option<rmcp::model::PaginatedRequestParams>) -> rmcp::model::ListResourceTemplatesResult;
            list_skills(request: Option<rmcp::model::PaginatedRequestParams>) -> rmcp::model::ListSkillsResult;
        }
        $crate::server::delegate::delegate_the_rest! { @notifications
            on_cancelled(notice: rmcp::model::CancelledNotificationParam);
            on_progress(notice: rmcp::model::ProgressNotificationParam);
            on_initialized();
            on_roots_list_changed();
            on_custom_notification(notice: rmcp::model::CustomNotification);
        }

        fn get_info(&self) -> rmcp::model::ServerConfig {
            self.server.get_info()
        }

        fn supported_protocol_versions(&self) -> std::borrow::Cow<'static, [rmcp::model::ProtocolVersion]> {
            self.server.supported_protocol_versions()
        }

        fn negotiate_initialize(
            &self,
            request: &rmcp::model::InitializeRequestParams,
        ) -> Result<rmcp::model::InitializeResult, rmcp::ErrorData> {
            self.server.negotiate_initialize(request)
        }

        fn accepted_subscription_filter(
            &self,
            requested: &rmcp::model::SubscriptionFilter,
        ) -> Option<rmcp::model::SubscriptionFilter> {
            self.server.accepted_subscription_filter(requested)
        }

        async fn listen(&self, context: rmcp::service::SubscriptionContext) -> Result<(), rmcp::ErrorData> {
            self.server.listen(context).await
        }
    };
    (@requests $($name:ident($($request:ident: $params:ty)?) -> $result:ty;)*) => {$(
        #[allow(deprecated)]
        async fn $name(
            &self,
            $($request: $params,)?
            context: rmcp::service::RequestContext<rmcp::RoleServer>,
        ) -> Result<$result, rmcp::ErrorData> {
            self.server.$name($($request,)? context).await
        }
    )*};
    (@notifications $($name:ident($($notice:ident: $params:ty)?);)*) => {$(
        #[allow(deprecated)]
        async fn $name(&self, $($notice: $params,)? context: rmcp::service::NotificationContext<rmcp::RoleServer>) {
            self.server.$name($($notice,)? context).await
        }
    )*};
}

pub(super) use delegate_the_rest;
