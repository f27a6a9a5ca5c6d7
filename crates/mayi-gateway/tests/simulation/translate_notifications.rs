//! How notifications cross between the eras: subscriptions, logs, progress and cancellation.

use crate::bridge_support::*;
use crate::support::*;
use crate::translate::{URI, legacy_host, modern_host};

const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
const UPDATED: &str = "notifications/resources/updated";
const LOGGED: &str = "notifications/message";
const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

fn changed(list: &str) -> Value {
    json!({"method": format!("notifications/{list}/list_changed")})
}

fn updated(uri: &str) -> Value {
    json!({"method": UPDATED, "params": {"uri": uri}})
}

fn logged(level: &str) -> Value {
    json!({"method": LOGGED, "params": {"level": level, "data": level}})
}

/// A notification as it is sent on the subscription with this id.
fn on_subscription(id: &Value, mut notification: Value) -> Value {
    notification["params"]["_meta"] = json!({SUBSCRIPTION_KEY: id});
    notification
}

/// The notifications of changed lists and resources that have reached the host.
fn changes_heard(host: &Host) -> Vec<Value> {
    let is_change = |method: &str| method.contains("changed") || method.contains("updated");
    host.received()
        .iter()
        .filter(|message| message["method"].as_str().is_some_and(is_change))
        .map(|message| json!({"method": message["method"], "params": message["params"]}))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn mayi_listens_for_changed_lists_on_a_legacy_hosts_behalf() {
    let Rig { host, server, .. } = &rig(legacy_host()).await;
    let listen = server.gets(|message| message["method"] == "subscriptions/listen").await;
    for list in LISTS {
        assert_eq!(listen["params"]["notifications"][format!("{list}ListChanged")], true);
    }
    server_sends(host, &LISTS.map(|list| on_subscription(&listen["id"], changed(list)))).await;
    for list in LISTS {
        host.next(&string(&changed(list)["method"]), 0).await;
    }
    assert_lacks(&heard_by(host), "subscriptionId|acknowledged");
}

#[tokio::test(start_paused = true)]
async fn a_legacy_hosts_subscribe_opens_a_subscription_and_unsubscribe_ends_it() {
    let Rig { host, server, .. } = &rig(legacy_host()).await;
    assert_eq!(host.request("resources/subscribe", json!({"uri": URI})).await["result"], json!({}));
    let listens_to_it = |message: &Value| {
        items(&message["params"]["notifications"]["resourceSubscriptions"]).contains(&json!(URI))
    };
    let id = &server.gets(listens_to_it).await["id"];
    server_sends(host, &[on_subscription(id, updated(URI))]).await;
    assert_eq!(host.next(UPDATED, 0).await["params"]["uri"], URI);

    assert_eq!(host.request("resources/unsubscribe", json!({"uri": URI})).await["result"], json!({}));
    server.gets(|it| it["method"] == "notifications/cancelled" && it["params"]["requestId"] == *id).await;
    assert!(server.all("resources/subscribe").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_modern_hosts_subscription_gets_what_it_asked_for_until_it_is_cancelled() {
    let Rig { host, server, .. } = &rig(modern_host()).await;
    let notifications = json!({"promptsListChanged": true, "resourceSubscriptions": [URI]});
    let id = &host.start("subscriptions/listen", json!({"notifications": notifications}));
    assert_eq!(
        host.next("notifications/subscriptions/acknowledged", 0).await["params"],
        json!({"_meta": {SUBSCRIPTION_KEY: id}, "notifications": notifications})
    );
    server.gets(|it| it["method"] == "resources/subscribe" && it["params"]["uri"] == URI).await;
    let all = [LISTS.map(changed).as_slice(), &[updated("note://other"), updated(URI)]].concat();
    server_sends(host, &all).await;
    let asked_for = [on_subscription(id, changed("prompts")), on_subscription(id, updated(URI))];
    assert_eq!(changes_heard(host), asked_for);

    host.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    server.gets(|it| it["method"] == "resources/unsubscribe" && it["params"]["uri"] == URI).await;
    server_sends(host, &all).await;
    assert_eq!(changes_heard(host), asked_for);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_hosts_log_level_becomes_each_requests_level() {
    let Rig { host, server, .. } = &rig(legacy_host()).await;
    assert_eq!(host.request("logging/setLevel", json!({"level": "warning"})).await["result"], json!({}));
    read_once(host, &emits(&[logged("error")], json!({}))).await;
    assert_eq!(server.calls()[0]["_meta"][LOG_LEVEL_KEY], "warning");
    assert_eq!(host.next(LOGGED, 0).await["params"]["data"], "error");
    assert!(server.all("logging/setLevel").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_logs_reach_only_a_request_that_asked_for_their_level() {
    let Rig { host, server, .. } = &rig(modern_host()).await;
    let arguments = &emits(&[logged("debug"), logged("error")], json!({}));
    read_once(host, arguments).await;
    settle().await;
    assert!(host.all(LOGGED).is_empty());
    round(host, "read", arguments, json!({"_meta": {LOG_LEVEL_KEY: "warning"}})).await;
    let levels: Vec<_> = host.all(LOGGED).iter().map(|log| string(&log["params"]["level"])).collect();
    assert_eq!(levels, ["error"]);
    assert_eq!(server.all("logging/setLevel").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn progress_arrives_under_the_hosts_token() {
    for (era, server_era) in PAIRS {
        let Rig { host, server, .. } = &rig(between(era, server_era).shows_forms()).await;
        let held = json!({"name": "read", "arguments": {"script": {"hold": true}}});
        host.start("tools/call", merged(held, json!({"_meta": {"progressToken": "mine"}})));
        let call = server.gets(|message| message["method"] == "tools/call").await;
        let progress = |token: &Value| json!({"progressToken": token, "progress": 1, "total": 4, "message": "One of four"});
        let params = progress(&call["params"]["_meta"]["progressToken"]);
        server_sends(host, &[json!({"method": "notifications/progress", "params": params})]).await;
        assert_eq!(host.next("notifications/progress", 0).await["params"], progress(&json!("mine")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_names_the_servers_own_request() {
    for (era, server_era) in PAIRS {
        let Rig { host, server, .. } = &rig(between(era, server_era).shows_forms()).await;
        let id = host.start_call("read", json!({"script": {"hold": true}}));
        let own = &server.gets(|message| message["method"] == "tools/call").await["id"];
        host.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
        server
            .gets(|it| it["method"] == "notifications/cancelled" && it["params"]["requestId"] == *own)
            .await;
        pass(1.0).await;
        host.sync().await;
        assert!(host.responses(&id).is_empty());
    }
}
