//! mayi's own `subscriptions/listen` to a modern server: for the gate's tool list, and for a legacy host.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::json::Object;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::call::{Call, Profile};
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::Era;
use crate::wire::protocol::{ACKNOWLEDGED, LISTS, RESOURCES, SUBSCRIPTION};
use crate::wire::{Edit as _, Id, Message};

const PATIENCE: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Listener(Mutex<State>);

#[derive(Default)]
struct State {
    resources: BTreeSet<String>,
    /// Ends the task that keeps a stream open.
    task: Option<DropGuard>,
    /// The stream that waits for its acknowledgement, and the signal of that.
    opening: Option<(Id, CancellationToken)>,
    /// Only this stream is heard, so that nothing comes twice while one replaces another.
    current: Option<Id>,
}

/// Keeps the gate's tool list fresh for a modern host, which need not listen itself.
pub(super) fn follow_tools(relay: &Arc<Relay>, call: &Call) {
    let notifies = relay
        .upstream
        .greeting()
        .is_some_and(|it| it.era == Era::Modern && it.offers("tools", "listChanged"));
    if notifies && lock(&relay.bridge.listener.0).task.is_none() {
        start(relay, call.profile(), json!({"toolsListChanged": true}));
    }
}

pub(super) async fn set_resource(relay: &Arc<Relay>, host: Arc<Profile>, uri: String, wanted: bool) {
    let changed = {
        let resources = &mut lock(&relay.bridge.listener.0).resources;
        if wanted { resources.insert(uri) } else { resources.remove(&uri) }
    };
    if changed {
        restart(relay, host).await;
    }
}

/// Listens for everything that a legacy host expects to hear.
pub(super) async fn restart(relay: &Arc<Relay>, host: Arc<Profile>) {
    let Some(server) = relay.upstream.greeting() else { return };
    let lists = LISTS.into_iter().filter(|(feature, _)| server.offers(feature, "listChanged"));
    let mut filter: serde_json::Map<_, _> = lists.map(|(_, flag)| (flag.into(), true.into())).collect();
    let resources = lock(&relay.bridge.listener.0).resources.clone();
    if !resources.is_empty() {
        filter.insert(RESOURCES.into(), json!(resources));
    }
    if filter.is_empty() {
        lock(&relay.bridge.listener.0).task = None;
        return;
    }
    // The old stream lasts until the new one is up, so that nothing is missed.
    let (_old, answered) = start(relay, host, filter.into());
    let _ = timeout(PATIENCE, answered.cancelled()).await;
}

/// Returns the task that this one replaces, and a signal that the server has answered.
fn start(relay: &Arc<Relay>, host: Arc<Profile>, filter: Value) -> (Option<DropGuard>, CancellationToken) {
    let (stop, answered) = (relay.upstream.gone.child_token(), CancellationToken::new());
    tokio::spawn(stop.clone().run_until_cancelled_owned(keep_open(
        relay.clone(),
        host,
        filter,
        answered.clone(),
    )));
    (lock(&relay.bridge.listener.0).task.replace(stop.drop_guard()), answered)
}

async fn keep_open(relay: Arc<Relay>, host: Arc<Profile>, filter: Value, answered: CancellationToken) {
    let _answered = answered.drop_guard_ref();
    let mut params = Object::default();
    params.set("notifications", filter);
    relay.upstream.introduce(&host, &mut params);
    let mut pause = FIRST_PAUSE;
    loop {
        let id = relay.upstream.ids.next();
        lock(&relay.bridge.listener.0).opening = Some((id.clone(), answered.clone()));
        relay.upstream.exchange(Message::request(&id, "subscriptions/listen", &params), None).await;
        // A server that never acknowledged has no subscriptions to offer.
        if !answered.is_cancelled() {
            return;
        }
        relay.upstream.catalog.forget();
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Returns what the host should get of a modern server's notification.
pub(super) fn on_notice(relay: &Relay, notice: Message) -> Option<Message> {
    let stream = notice.body().child("_meta").get(SUBSCRIPTION).and_then(Id::parse);
    let Some(stream) = stream.filter(|id| relay.upstream.ids.made(id)) else { return Some(notice) };
    let mut state = lock(&relay.bridge.listener.0);
    if notice.method() == Some(ACKNOWLEDGED) {
        let (id, answered) = state.opening.take_if(|(id, _)| *id == stream)?;
        // A change between two streams was not heard.
        if state.current.replace(id).is_some() {
            relay.upstream.catalog.forget();
        }
        answered.cancel();
        return None;
    }
    let notice = (state.current == Some(stream))
        .then(|| notice.edited(|params| params.remove_meta(&[SUBSCRIPTION])))?;
    if !relay.host.is_modern() {
        return Some(notice);
    }
    // A modern host listens to a wrapped server itself.
    if relay.upstream.is_member {
        relay.host.publish(notice);
    }
    None
}
