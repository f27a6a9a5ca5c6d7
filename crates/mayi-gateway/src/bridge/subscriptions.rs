//! A modern host's `subscriptions/listen`, served from a legacy server's notifications.

use std::sync::Mutex;

use mayi_core::json::Object;
use serde_json::{Value, json};

use super::handshake::Greeting;
use crate::host::Call;
use crate::lock;
use crate::wire::protocol::{ACKNOWLEDGED, INVALID_PARAMS, LISTS, RESOURCES, SUBSCRIPTION};
use crate::wire::{Id, Message};
use crate::wrap::Gateway;

/// Each open subscription, with the filter that was acknowledged.
#[derive(Default)]
pub(super) struct Subscriptions(Mutex<Vec<(Id, Value)>>);

fn covers(filter: &Value, uri: &Value) -> bool {
    filter[RESOURCES].as_array().is_some_and(|uris| uris.contains(uri))
}

/// Runs until the host ends the subscription.
pub(super) async fn serve(gateway: &Gateway, call: &Call, server: &Greeting) -> Message {
    let Some(wanted) = call.request.body().read("notifications").filter(Value::is_object) else {
        return call.error(INVALID_PARAMS, "params.notifications must be an object");
    };
    let (host, open) = (call.profile(), &gateway.bridge.subscriptions.0);
    let tell = async |method, uri: &Value| {
        let mut params = Object::default();
        params.set("uri", uri);
        !gateway.query(&host, method, params).await.is_error()
    };
    let mut granted = json!({});
    for (feature, flag) in LISTS {
        if wanted[flag] == true && server.offers(feature, "listChanged") {
            granted[flag] = true.into();
        }
    }
    let mut uris = Vec::new();
    for uri in
        wanted[RESOURCES].as_array().filter(|_| server.offers("resources", "subscribe")).into_iter().flatten()
    {
        if tell("resources/subscribe", uri).await {
            uris.push(uri.clone());
        }
    }
    if !uris.is_empty() {
        granted[RESOURCES] = uris.clone().into();
    }
    let acknowledgement = Message::notification(ACKNOWLEDGED, json!({"notifications": granted}));
    gateway.host.out.send(tagged(&acknowledgement, &call.id));
    lock(open).push((call.id.clone(), granted));

    call.unwanted().await;
    lock(open).retain(|(id, _)| *id != call.id);
    for uri in &uris {
        if !gateway.host.gone.is_cancelled() && !lock(open).iter().any(|(_, filter)| covers(filter, uri)) {
            tell("resources/unsubscribe", uri).await;
        }
    }
    tagged(&Message::result(&call.id, "{}"), &call.id)
}

fn tagged(message: &Message, subscription: &Id) -> Message {
    message.edited(|body| body.edit("_meta", |meta| meta.set(SUBSCRIPTION, subscription)))
}

/// Sends a change to those who listen for it. Gives back a notification that is about something else.
pub(super) fn publish(gateway: &Gateway, notice: Message) -> Option<Message> {
    let method = notice.method().unwrap_or_default();
    let list =
        LISTS.into_iter().find(|(feature, _)| method == format!("notifications/{feature}/list_changed"));
    if list.is_none() && method != "notifications/resources/updated" {
        return Some(notice);
    }
    let uri = notice.body().read("uri").unwrap_or_default();
    for (id, filter) in &*lock(&gateway.bridge.subscriptions.0) {
        if list.map_or_else(|| covers(filter, &uri), |(_, flag)| filter[flag] == true) {
            gateway.host.out.send(tagged(&notice, id));
        }
    }
    None
}
