//! What rmcp calls for a server's requests and notifications. The app's client gets all but elicitation.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ProtocolVersion, ServerNotification, ServerRequest,
};
use rmcp::service::{DynService, NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

use super::answerer::Answerer;
use crate::lock;

pub(super) const ELICIT: &str = "elicitation/create";

pub(super) struct Client {
    pub(super) app: Arc<dyn DynService<RoleClient>>,
    pub(super) answerer: Answerer,
    /// Advertises forms as `elicitation: {}`, for a server that chokes on more.
    pub(super) bare: bool,
    /// The ids in `notifications/elicitation/complete`.
    pub(super) completed: broadcast::Sender<String>,
    pub(super) calls: Mutex<Calls>,
}

/// A legacy question does not name its call, so once a call is dropped, it is withdrawn when none is left.
#[derive(Default)]
pub(super) struct Calls {
    pub(super) in_flight: usize,
    pub(super) any_dropped: bool,
    pub(super) abandoned: CancellationToken,
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let params = match request {
            ServerRequest::CustomRequest(request) if request.method == ELICIT => {
                request.params.unwrap_or_default()
            }
            ServerRequest::ElicitRequest(request) => json!(request.params),
            other => return self.app.handle_request(other, context).await,
        };
        let question = self.answerer.read(&params)?;
        let abandoned = Some(lock(&self.calls))
            .filter(|calls| calls.in_flight > 0)
            .map(|calls| calls.abandoned.clone())
            .unwrap_or_default();
        let reply = context
            .ct
            .run_until_cancelled(abandoned.run_until_cancelled(self.answerer.answer(&question, &params)))
            .await;
        Ok(ClientResult::CustomResult(CustomResult(
            reply.flatten().unwrap_or_else(|| json!({"action": "cancel"})),
        )))
    }

    async fn handle_notification(
        &self,
        notice: ServerNotification,
        context: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if let ServerNotification::CustomNotification(notice) = &notice
            && notice.method == "notifications/elicitation/complete"
            && let Some(id) = notice.params.as_ref().and_then(|params| params["elicitationId"].as_str())
        {
            let _ = self.completed.send(id.into());
        }
        self.app.handle_notification(notice, context).await
    }

    fn get_info(&self) -> ClientConfig {
        let advertised = self.answerer.advertised;
        let modes = [("form", advertised.form), ("url", advertised.url)]
            .into_iter()
            .filter(|(_, is_on)| *is_on && !self.bare);
        let modes: Value = modes.map(|(mode, _)| (mode, json!({}))).collect();
        let mut info = self.app.get_info();
        if !info.protocol_version.has_initialize() {
            // Only `initialize` reads this.
            info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        }
        info.capabilities.elicitation =
            serde_json::from_value(modes).ok().filter(|_| advertised.form || advertised.url);
        info
    }
}
