//! What crosses between the eras besides questions and notifications: revisions, sampling, results, errors.

use crate::bridge_support::*;
use crate::support::*;

const REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const SAMPLING: &str = "sampling/createMessage";
pub(crate) const URI: &str = "note://one";

/// The config of a server of this era that offers everything.
fn offers_all(era: Era) -> Value {
    let offers = json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "logging": {},
    });
    merged(only(era), json!({"offers": offers}))
}

pub(crate) fn legacy_host() -> Setup {
    Setup::legacy().shows_forms().server_config(offers_all(Era::Modern))
}

pub(crate) fn modern_host() -> Setup {
    Setup::modern().shows_forms().server_config(offers_all(Era::Legacy))
}

fn sample() -> Value {
    let messages = json!([{"role": "user", "content": {"type": "text", "text": "Hi"}}]);
    json!({"method": SAMPLING, "params": {"messages": messages, "maxTokens": 9}})
}

fn sampled() -> Value {
    json!({"role": "assistant", "content": {"type": "text", "text": "Hello"}, "model": "m"})
}

fn asks_to_sample() -> Value {
    json!({"script": {"ask": [sample()]}})
}

/// Each method whose result can be cached, and a result with a member that mayi does not know.
fn cacheable() -> [(&'static str, Value); 5] {
    [
        ("tools/list", "tools"),
        ("prompts/list", "prompts"),
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("resources/read", "contents"),
    ]
    .map(|(method, list)| (method, json!({list: [], "extra": 1})))
}

fn not_found(code: i64) -> Value {
    json!({"code": code, "message": "Resource not found", "data": {"uri": URI}})
}

#[tokio::test(start_paused = true)]
async fn a_legacy_host_is_met_in_its_revision() {
    for version in REVISIONS {
        let Rig { host, .. } = &rig(legacy_host().version(version)).await;
        assert_eq!(host.received()[0]["result"]["protocolVersion"], version);
        assert_ran(&read_once(host, &json!({})).await["result"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_of_an_unknown_revision_is_offered_the_newest_legacy_one() {
    let Rig { host, .. } = &rig(legacy_host().version("2023-01-01")).await;
    assert_eq!(host.received()[0]["result"]["protocolVersion"], LEGACY);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_server_is_met_in_its_revision() {
    for version in REVISIONS {
        let config = merged(offers_all(Era::Legacy), json!({"version": version}));
        let Rig { host, .. } = &rig(modern_host().server_config(config)).await;
        assert_ran(&read_once(host, &json!({})).await["result"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_in_an_unknown_revision_is_told_the_supported_one() {
    let Rig { host, .. } = &rig(modern_host()).await;
    let unknown = json!({"_meta": {VERSION_KEY: "2099-01-01"}});
    let error = &round(host, "read", &json!({}), unknown).await["error"];
    assert_eq!(error["code"], -32022);
    assert!(items(&error["data"]["supported"]).contains(&json!(MODERN)));
}

#[tokio::test(start_paused = true)]
async fn mayi_answers_a_legacy_hosts_ping_and_drops_what_a_modern_server_no_longer_knows() {
    let setup = legacy_host().capabilities(json!({"roots": {"listChanged": true}}));
    let Rig { host, server, .. } = &rig(setup).await;
    host.send(json!({"method": "notifications/roots/list_changed"}));
    assert_eq!(host.request("ping", json!({})).await["result"], json!({}));
    settle().await;
    host.sync().await;
    assert!(server.all("ping").is_empty());
    assert!(server.all("notifications/roots/list_changed").is_empty());
}

#[tokio::test(start_paused = true)]
async fn mayi_answers_a_legacy_servers_ping() {
    let Rig { host, server, .. } = &rig(modern_host()).await;
    server_sends(host, &[json!({"id": "p", "method": "ping"})]).await;
    assert_eq!(server.gets(|message| message["id"] == "p").await["result"], json!({}));
    assert!(host.all("ping").is_empty());
}

#[tokio::test(start_paused = true)]
async fn input_requests_for_sampling_and_roots_become_a_legacy_hosts_own_requests() {
    let Rig { host, .. } = &rig(legacy_host().capabilities(json!({"sampling": {}, "roots": {}}))).await;
    let id = host.start_call("read", json!({"script": {"ask": [sample(), {"method": "roots/list"}]}}));
    let sampling = host.next(SAMPLING, 0).await;
    assert_eq!(sampling["params"], sample()["params"]);
    reply(host, &sampling, sampled());
    let roots = json!({"roots": [{"uri": "file:///project"}]});
    reply(host, &host.next("roots/list", 0).await, roots.clone());
    assert_eq!(answers_in(&host.response(&id).await["result"]), json!([sampled(), roots]));
}

#[tokio::test(start_paused = true)]
async fn a_legacy_hosts_refusal_to_sample_ends_the_call() {
    let Rig { host, server, .. } = &rig(legacy_host().capabilities(json!({"sampling": {}}))).await;
    let id = host.start_call("read", asks_to_sample());
    let sampling = host.next(SAMPLING, 0).await;
    host.send(json!({"id": sampling["id"], "error": {"code": -1, "message": "Rejected"}}));
    assert_matches(&string(&host.response(&id).await["error"]["message"]), "Rejected");
    settle().await;
    assert!(server.answers().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_request_for_sampling_becomes_input_required() {
    let Rig { host, server, .. } = &rig(modern_host().capabilities(json!({"sampling": {}}))).await;
    let first = read_once(host, &asks_to_sample()).await;
    assert_eq!(*input_request(&first).1, sample());
    let last = round(host, "read", &asks_to_sample(), retry(&first, sampled())).await;
    assert_eq!(answers_in(&last["result"]), json!([sampled()]));
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_request_for_sampling_outside_any_call_of_a_modern_host_is_refused_at_once() {
    let Rig { host, server, .. } = &rig(modern_host().capabilities(json!({"sampling": {}}))).await;
    let script = emits(&[merged(json!({"id": "s"}), sample())], json!({}));
    host.send(json!({"method": "notifications/script", "params": script}));
    pass(1.0).await;
    assert!(server.received().iter().any(|message| message["id"] == "s" && message["error"].is_object()));
    assert!(host.all(SAMPLING).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_host_that_cannot_sample_is_not_asked_to_by_a_server_of_the_other_era() {
    for (era, server_era) in [(Era::Legacy, Era::Modern), (Era::Modern, Era::Legacy)] {
        let Rig { host, .. } = &rig(between(era, server_era)).await;
        let response = read_once(host, &asks_to_sample()).await;
        let error = match response.get("error") {
            Some(error) => error.clone(),
            None => answers_in(&response["result"])[0]["error"].clone(),
        };
        assert_matches(&string(&error["message"]), "sampling");
        assert!(host.all(SAMPLING).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn results_for_a_legacy_host_lose_their_type_and_the_cache_fields_and_keep_the_rest() {
    let Rig { host, .. } = &rig(legacy_host()).await;
    for (method, rest) in cacheable() {
        let result = merged(rest.clone(), json!({"ttlMs": 5, "cacheScope": "public"}));
        let response = host.request(method, json!({"uri": URI, "script": {"result": result}})).await;
        assert_eq!(response["result"], rest);
    }
}

#[tokio::test(start_paused = true)]
async fn results_for_a_modern_host_gain_a_type_and_the_cache_fields_and_keep_the_rest() {
    let Rig { host, .. } = &rig(modern_host()).await;
    for (method, rest) in cacheable() {
        let mut response = host.request(method, json!({"uri": URI, "script": {"result": rest}})).await;
        response["result"].as_object_mut().unwrap().remove("_meta");
        let gained = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
        assert_eq!(response["result"], merged(rest, gained));
    }
    let result = &read_once(host, &json!({})).await["result"];
    assert_eq!(result["resultType"], "complete");
    assert_eq!(result.get("ttlMs"), None);
}

#[tokio::test(start_paused = true)]
async fn structured_output_that_is_no_object_is_wrapped_for_a_legacy_host_and_its_schema_left_out() {
    let tool =
        json!({"name": "read", "annotations": {"readOnlyHint": true}, "outputSchema": {"type": "array"}});
    let config = merged(offers_all(Era::Modern), json!({"tools": [tool]}));
    let Rig { host, .. } = &rig(legacy_host().server_config(config)).await;
    let listed = &host.request("tools/list", json!({})).await["result"]["tools"][0];
    assert_eq!(listed["name"], "read");
    assert_eq!(listed.get("outputSchema"), None);
    let arguments = json!({"script": {"result": {"content": [], "structuredContent": [1]}}});
    assert_eq!(read_once(host, &arguments).await["result"]["structuredContent"], json!({"result": [1]}));
}

#[tokio::test(start_paused = true)]
async fn content_that_a_hosts_revision_lacks_becomes_text() {
    let content = json!([
        {"type": "audio", "data": "", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": URI, "name": "one"},
    ]);
    for (version, types) in [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["audio", "text"]),
        ("2025-06-18", ["audio", "resource_link"]),
    ] {
        let Rig { host, .. } = &rig(legacy_host().version(version)).await;
        let response = read_once(host, &json!({"script": {"result": {"content": content}}})).await;
        let blocks = items(&response["result"]["content"]);
        assert_eq!(each(blocks, "type"), json!(types), "in {version}");
        assert_matches(&blocks[1].to_string(), URI);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_resource_has_the_legacy_code_for_a_legacy_host() {
    let Rig { host, .. } = &rig(legacy_host()).await;
    let script = json!({"error": not_found(-32602)});
    let response = host.request("resources/read", json!({"uri": URI, "script": script})).await;
    assert_eq!(response["error"], not_found(-32002));
    // From a tool, the same error is about its params.
    assert_eq!(read_once(host, &json!({"script": script})).await["error"], not_found(-32602));
}

#[tokio::test(start_paused = true)]
async fn a_missing_resource_has_the_modern_code_for_a_modern_host() {
    let Rig { host, .. } = &rig(modern_host()).await;
    let params = json!({"uri": URI, "script": {"error": not_found(-32002)}});
    assert_eq!(host.request("resources/read", params).await["error"], not_found(-32602));
}

#[tokio::test(start_paused = true)]
async fn a_servers_own_error_passes_whole() {
    for (era, server_era) in PAIRS {
        let Rig { host, .. } = &rig(between(era, server_era).shows_forms()).await;
        let error = json!({"code": 4711, "message": "No such note", "data": {"n": 4}});
        assert_eq!(read_once(host, &json!({"script": {"error": error}})).await["error"], error);
    }
}
