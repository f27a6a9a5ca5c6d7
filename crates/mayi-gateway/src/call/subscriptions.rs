//! A modern host's `subscriptions/listen`, where mayi serves it and no server does.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Call, Host};
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::{ACKNOWLEDGED, INVALID_PARAMS, LISTS, RESOURCES, SUBSCRIPTION};

/// Each open subscription, with the filter that was acknowledged.
#[derive(Default)]
pub(super) struct Subscriptions(Mutex<Vec<(Arc<Call>, Value)>>);

fn covers(filter: &Value, uri: &str) -> bool {
    filter[RESOURCES].as_array().is_some_and(|uris| uris.iter().any(|covered| covered == uri))
}

impl Call {
    /// Runs until the host ends the subscription. `capabilities` say which lists can change. `watch` starts
    /// or stops following a resource, and says whether it could.
    pub(crate) async fn subscribe<F: Future<Output = bool>>(
        self: &Arc<Self>,
        capabilities: &Value,
        watch: impl Fn(String, bool) -> F,
    ) -> Message {
        let Some(wanted) = self.request.body().read("notifications").filter(Value::is_object) else {
            return self.error(INVALID_PARAMS, "params.notifications must be an object");
        };
        let mut granted = json!({});
        for (feature, flag) in LISTS {
            if wanted[flag] == true && capabilities[feature]["listChanged"] == true {
                granted[flag] = true.into();
            }
        }
        let mut uris = Vec::new();
        for uri in serde_json::from_value::<Vec<String>>(wanted[RESOURCES].clone()).unwrap_or_default() {
            if capabilities["resources"]["subscribe"] == true && watch(uri.clone(), true).await {
                uris.push(uri);
            }
        }
        if !uris.is_empty() {
            granted[RESOURCES] = uris.clone().into();
        }
        self.send(self.tagged(&Message::notification(ACKNOWLEDGED, json!({"notifications": granted}))));
        let open = &self.host.subscriptions.0;
        lock(open).push((self.clone(), granted));

        self.unwanted().await;
        lock(open).retain(|(call, _)| !Arc::ptr_eq(call, self));
        for uri in uris {
            if !self.host.gone.is_cancelled() && !lock(open).iter().any(|(_, filter)| covers(filter, &uri)) {
                watch(uri, false).await;
            }
        }
        self.tagged(&Message::result(&self.id, "{}"))
    }

    /// `message` as a part of this subscription.
    pub(crate) fn tagged(&self, message: &Message) -> Message {
        message.edited(|body| body.edit("_meta", |meta| meta.set(SUBSCRIPTION, &self.id)))
    }
}

impl Host {
    /// Sends a change to those who listen for it. Gives back a notification that is about something else.
    pub(crate) fn publish(&self, notice: Message) -> Option<Message> {
        let method = notice.method().unwrap_or_default();
        let list =
            LISTS.into_iter().find(|(feature, _)| method == format!("notifications/{feature}/list_changed"));
        if list.is_none() && method != "notifications/resources/updated" {
            return Some(notice);
        }
        let uri: String = notice.body().read("uri").unwrap_or_default();
        for (call, filter) in &*lock(&self.subscriptions.0) {
            if list.map_or_else(|| covers(filter, &uri), |(_, flag)| filter[flag] == true) {
                call.send(call.tagged(&notice));
            }
        }
        None
    }

    /// Tells a host of either era that the list of `feature` has changed.
    pub(crate) fn announce(&self, feature: &str) {
        let notice = Message::notification(&format!("notifications/{feature}/list_changed"), "{}");
        if self.is_modern() {
            self.publish(notice);
        } else {
            self.out.send(notice);
        }
    }
}
