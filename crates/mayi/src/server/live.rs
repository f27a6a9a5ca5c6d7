//! Talking to the client during a request: a legacy question, and progress while a person thinks.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mayi_core::Silence;
use rmcp::model::{
    CancelledNotificationParam, CustomNotification, CustomRequest, ProgressNotificationParam,
    ServerNotification, ServerRequest,
};
use rmcp::service::{OriginatingRequestId, PeerRequestOptions};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::Error;
use super::session::{OnDrop, Reply, Request, Session};
use crate::lock;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// Small enough to stay below whatever the handler reports afterwards.
const PROGRESS_STEP: f64 = 1.0 / 1_048_576.0;

impl Session {
    /// The client's result, or why there is none. Only a legacy request has a `deadline`.
    pub(super) async fn send(
        &self,
        request: Request<'_>,
        deadline: Instant,
    ) -> Result<Result<Reply, Silence>, Error> {
        if self.is_modern {
            return self.replay(request).await.map(Ok);
        }
        let result = self.wait(self.exchange(request, deadline)).await?;
        Ok(result.map(|result| Reply { result, slot: None }))
    }

    /// Awaits something that a person does, with progress. If the call is cancelled, the handler goes no further.
    pub(super) async fn wait<T>(&self, person: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.cancelled.cancelled() => {}
            () = self.ended.cancelled() => {}
            done = person => return Ok(done),
            never = self.report_waiting() => match never {},
        }
        Err(self.park().await)
    }

    async fn report_waiting(&self) -> std::convert::Infallible {
        let Some(token) = &self.progress_token else { return std::future::pending().await };
        loop {
            sleep(PROGRESS_EVERY).await;
            let steps = self.progress.fetch_add(1, Ordering::Relaxed) + 1;
            let mut progress =
                ProgressNotificationParam::new(token.clone(), f64::from(steps) * PROGRESS_STEP);
            progress.message = Some("Waiting for a person to answer".into());
            let _ = self.peer.notify_progress(progress).await;
        }
    }

    /// Dropping the future withdraws the request.
    async fn exchange(
        &self,
        Request { method, mut params, elicitation_id, .. }: Request<'_>,
        deadline: Instant,
    ) -> Result<Value, Silence> {
        elicitation_id.inspect(|id| params["elicitationId"] = (*id).into());
        // Untyped, since rmcp's form types drop `pattern` and the like.
        let mut request = CustomRequest::new(method, Some(params));
        // Keeps it on the call's own stream, even from a task that the handler spawned.
        request.extensions.insert(OriginatingRequestId(self.id.clone()));
        let sent = self.peer.send_cancellable_request(
            ServerRequest::CustomRequest(request),
            PeerRequestOptions::no_options(),
        );
        let sent = sent.await.map_err(|_| Silence::HostFailed)?;
        let reason = Some("the answer is no longer needed".into());
        let notice = Mutex::new(Some(CancelledNotificationParam::new(Some(sent.id.clone()), reason)));
        let _withdraw = OnDrop(|| {
            if let Some(notice) = lock(&notice).take()
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                let peer = self.peer.clone();
                runtime.spawn(async move { peer.notify_cancelled(notice).await });
            }
        });
        let result = timeout_at(deadline, sent.await_response()).await;
        let notice = lock(&notice).take();
        match (result, notice) {
            (Ok(result), _) => {
                result.ok().and_then(|result| serde_json::to_value(result).ok()).ok_or(Silence::HostFailed)
            }
            (Err(_), notice) => {
                // Awaited, so that it goes out before the call's result ends the stream.
                if let Some(notice) = notice {
                    let _ = self.peer.notify_cancelled(notice).await;
                }
                Err(Silence::Timeout)
            }
        }
    }

    /// Only legacy revisions have this notification.
    pub(super) async fn tell_complete(&self, elicitation_id: &str) {
        if !self.is_modern {
            let params = json!({"elicitationId": elicitation_id});
            let notice = CustomNotification::new("notifications/elicitation/complete", Some(params));
            let _ = self.peer.send_notification(ServerNotification::CustomNotification(notice)).await;
        }
    }
}
