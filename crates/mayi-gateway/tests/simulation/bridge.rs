//! How a call and its questions cross from one era to the other.

use std::sync::Arc;

use tokio::time::Instant;

use crate::bridge_support::*;
use crate::support::*;

fn legacy_to_modern() -> Setup {
    between(Era::Legacy, Era::Modern).human().shows_forms()
}

fn modern_to_legacy() -> Setup {
    between(Era::Modern, Era::Legacy).human().shows_forms()
}

fn asks_twice(server_era: Era) -> Value {
    let city = json!({"city": {"type": "string"}});
    asks(server_era, &[form("From where?", city.clone()), form("Where to?", city)])
}

#[tokio::test(start_paused = true)]
async fn mayi_answers_initialize_for_a_modern_server_and_adds_the_metadata_to_each_request() {
    let Rig { host, server, .. } = &rig(legacy_to_modern().capabilities(json!({"sampling": {}}))).await;
    let greeting = &host.received()[0]["result"];
    assert_eq!(greeting["protocolVersion"], LEGACY);
    assert_eq!(greeting["serverInfo"]["name"], "scripted");
    assert!(greeting["capabilities"]["tools"].is_object());

    let traced = json!({"_meta": {"traceparent": "00-1-2-01"}});
    assert_ran(&round(host, "read", &json!({}), traced).await["result"]);
    let meta = &server.calls()[0]["_meta"];
    assert_eq!(meta[VERSION_KEY], MODERN);
    assert_eq!(meta[CLIENT_INFO_KEY], json!({"name": "test-host", "version": "1.0.0"}));
    assert_eq!(meta[CAPABILITIES_KEY], json!({"sampling": {}, "elicitation": both_modes()}));
    assert_eq!(meta["traceparent"], "00-1-2-01");
    settle().await;
    assert!(server.all("notifications/initialized").is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_retry_has_a_new_id_the_answer_under_its_key_and_the_state_unchanged() {
    let setup = legacy_to_modern().version("2025-06-18").declares("elicitation", json!({}));
    let Rig { host, server, .. } = &rig(setup).await;
    let id = host.start_call("read", asks_city(Era::Modern));
    reply(host, &host.next("elicitation/create", 0).await, oslo());
    assert_eq!(answers_in(&host.response(&id).await["result"]), json!([oslo()]));
    let calls = server.all("tools/call");
    let (first, second) = (&calls[0], &calls[1]);
    assert_ne!(second["id"], first["id"]);
    assert_eq!(second["params"]["arguments"], first["params"]["arguments"]);
    assert_eq!(second["params"]["inputResponses"], json!({"q0": oslo()}));
    assert_eq!(second["params"]["requestState"], "opaque/+=");
    assert_lacks(&heard_by(host), "input_required|opaque");
}

#[tokio::test(start_paused = true)]
async fn a_round_with_state_alone_is_retried_without_a_question() {
    let Rig { host, server, .. } = &rig(legacy_to_modern().person(Person::away())).await;
    let result = json!({"resultType": "input_required", "requestState": "busy"});
    assert_ran(&host.call("read", json!({"script": {"result": result}})).await);
    let calls = server.calls();
    let states: Vec<_> = calls.iter().map(|call| call.get("requestState")).collect();
    assert_eq!(states, [None, Some(&json!("busy"))]);
    assert!(host.dialogs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_round_without_state_is_retried_without_state() {
    let Rig { host, server, .. } = &rig(legacy_to_modern().person(Person::answers([oslo()]))).await;
    let requests = json!({"where": elicit(city_form(), Era::Modern)});
    let result = json!({"resultType": "input_required", "inputRequests": requests});
    assert_ran(&host.call("read", json!({"script": {"result": result}})).await);
    let retried = &server.calls()[1];
    assert_eq!(retried["inputResponses"], json!({"where": oslo()}));
    assert_eq!(retried.get("requestState"), None);
}

#[tokio::test(start_paused = true)]
async fn mayi_answers_discover_for_a_legacy_server_and_makes_the_handshake() {
    let Rig { host, server, .. } = &rig(modern_to_legacy()).await;
    let greeting = &host.received()[0]["result"];
    assert!(items(&greeting["supportedVersions"]).contains(&json!(MODERN)));
    assert!(greeting["capabilities"]["tools"].is_object());
    assert_eq!(greeting["_meta"][SERVER_INFO_KEY]["name"], "scripted");

    assert_ran(&read_once(host, &json!({})).await["result"]);
    let handshakes = server.all("initialize");
    assert_eq!(handshakes.len(), 1);
    assert_eq!(handshakes[0]["params"]["clientInfo"], host.meta()[CLIENT_INFO_KEY]);
    assert_eq!(handshakes[0]["params"]["capabilities"]["elicitation"], both_modes());
    assert_eq!(server.all("notifications/initialized").len(), 1);
    assert_lacks(&json!(server.calls()).to_string(), r"io\.modelcontextprotocol");
}

#[tokio::test(start_paused = true)]
async fn a_modern_host_may_call_a_legacy_server_without_discover() {
    let world = World::new();
    let server = world.scripted(only(Era::Legacy));
    let host = world.start(&Setup::modern().shows_forms().server(&server)).unwrap();
    assert_ran(&read_once(&host, &json!({})).await["result"]);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_server_that_ignores_discover_is_initialised_all_the_same() {
    let config = json!({"eras": ["legacy"], "scripts": {"server/discover": {"hold": true}}});
    let started = Instant::now();
    let Rig { host, .. } = &rig(modern_to_legacy().server_config(config)).await;
    assert_ran(&read_once(host, &json!({})).await["result"]);
    assert!(started.elapsed().as_secs() < 30, "the host would have given up");
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_call_is_held_while_the_host_asks_and_resumed_by_the_retry() {
    let Rig { host, server, .. } = &rig(modern_to_legacy()).await;
    let arguments = &asks_twice(Era::Legacy);
    let first = read_once(host, arguments).await;
    assert_eq!(first["result"]["resultType"], "input_required");
    let second = round(host, "read", arguments, retry(&first, oslo())).await;
    assert_matches(&string(&input_request(&second).1["params"]["message"]), r"Where to\?");
    let last = round(host, "read", arguments, retry(&second, rome())).await;
    assert_eq!(answers_in(&last["result"]), json!([oslo(), rome()]));
    assert_eq!(server.calls().len(), 1);
    assert!(host.all("elicitation/create").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_host_never_retries_is_cancelled_upstream_and_a_late_retry_runs_nothing() {
    let Rig { inbox, host, server, .. } = &rig(modern_to_legacy().timeout(30.0)).await;
    let arguments = &asks_and_holds(json!("ask-0"), city_form());
    let question = read_once(host, arguments).await;
    pass(31.0).await;
    let cancelled = &server.all("notifications/cancelled")[0];
    assert_eq!(cancelled["params"]["requestId"], server.all("tools/call")[0]["id"]);
    assert_inbox_empties(inbox).await;
    let late = round(host, "read", arguments, retry(&question, oslo())).await;
    assert!(late["error"].is_object() || late["result"]["isError"] == true, "{late}");
    assert_only_errors(server).await;
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_modern_host_that_declares_roots_fails_the_probe_and_falls_back_to_initialize() {
    let world = World::new();
    let server = world.scripted(only(Era::Legacy));
    let setup = Setup::modern().declares("roots", json!({})).shows_forms_and_links().server(&server);
    let mut host = world.start(&setup).unwrap();
    let code = host.open().await["error"]["code"].as_i64().expect("an error");
    assert!(![-32020, -32021, -32022].contains(&code), "a modern error would stop the fallback");

    host.setup = Arc::new(setup.era(Era::Legacy));
    assert_eq!(host.open().await["result"]["protocolVersion"], LEGACY);
    server_sends(&host, &[json!({"id": "roots", "method": "roots/list"})]).await;
    host.next("roots/list", 0).await;
}

#[tokio::test(start_paused = true)]
async fn each_question_of_a_call_gets_its_own_answer() {
    for (era, server_era) in PAIRS {
        let person = Person::new(|params| {
            Some(if string(&params["message"]).contains("From") { oslo() } else { rome() })
        });
        let Rig { host, .. } = &rig(between(era, server_era).human().person(person)).await;
        assert_eq!(answers_in(&host.call("read", asks_twice(server_era)).await), json!([oslo(), rome()]));
    }
}

#[tokio::test(start_paused = true)]
async fn other_requests_pass_while_a_question_is_open() {
    for (era, server_era) in PAIRS {
        let Rig { host, .. } = &rig(between(era, server_era).human().person(Person::away())).await;
        let call = host.call("read", asks_city(server_era));
        let dialog = host.dialog(0).await;
        assert_ran(&host.call("read", json!({})).await);
        dialog.answer(oslo());
        assert_eq!(answers_in(&call.await), json!([oslo()]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_calls_question_is_withdrawn() {
    for (era, server_era) in PAIRS {
        let Rig { inbox, host, server, .. } = &rig(between(era, server_era)).await;
        let arguments = match server_era {
            Era::Legacy => asks_and_holds(json!("ask-0"), city_form()),
            Era::Modern => asks_city(server_era),
        };
        let call = host.call("read", arguments);
        inbox.listed("Which city?").await;
        call.cancel();
        assert_inbox_empties(inbox).await;
        if server_era == Era::Legacy {
            assert!(!server.all("notifications/cancelled").is_empty());
        }
        assert_only_errors(server).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_is_withdrawn_when_its_host_leaves() {
    for (era, server_era) in PAIRS {
        let Rig { inbox, host, .. } = &rig(between(era, server_era)).await;
        host.call("read", asks_city(server_era));
        inbox.listed("Which city?").await;
        host.close().await;
        assert_inbox_empties(inbox).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_refuses_the_modes_gets_a_bare_elicitation_capability() {
    for era in ERAS {
        let refusal = json!({"code": -32602, "message": "Unrecognized field \"form\""});
        let config = json!({"eras": ["legacy"], "scripts": {"initialize": {"error": refusal, "later": {}}}});
        let setup = Setup::new(era).server_config(config).human().person(Person::answers([oslo()]));
        let Rig { host, server, .. } = &rig(setup).await;
        assert_eq!(answers_in(&host.call("read", asks_city(Era::Legacy)).await), json!([oslo()]));
        let handshakes = server.all("initialize");
        let declared: Value =
            handshakes.iter().map(|it| it["params"]["capabilities"]["elicitation"].clone()).collect();
        assert_eq!(declared, json!([both_modes(), {}]));
    }
}
