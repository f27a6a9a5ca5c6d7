//! Which call a server's question belongs to, and which question an answer belongs to.

use crate::bridge_support::*;
use crate::support::*;

/// The config of a legacy server that asks as soon as it is initialised.
fn asks_outside_any_call() -> Value {
    let script = &emits(&[request_for(json!("ask-0"), city_form())], json!({}))["script"];
    json!({"eras": ["legacy"], "scripts": {"notifications/initialized": script}})
}

#[tokio::test(start_paused = true)]
async fn a_gated_calls_later_round_cannot_be_replayed() {
    for server_era in ERAS {
        let Rig { host, server, .. } = &rig(between(Era::Modern, server_era).human().shows_forms()).await;
        let arguments = &asks_city(server_era);
        let write = async |more| round(host, "write", arguments, more).await;
        let approval = write(json!({})).await;
        let question = write(retry(&approval, approve())).await;
        assert_ne!(question["result"]["requestState"], "opaque/+=");
        assert_eq!(answers_in(&write(retry(&question, oslo())).await["result"]), json!([oslo()]));

        let calls = server.calls().len();
        write(retry(&question, rome())).await;
        write(retry(&approval, approve())).await;
        write(json!({"requestState": "opaque/+=", "inputResponses": {"q0": rome()}})).await;
        pass(1.0).await;
        host.sync().await;
        assert_eq!(server.calls().len(), calls);
        assert_eq!(server.answers(), [oslo()]);
    }
}

#[tokio::test(start_paused = true)]
async fn one_calls_state_does_not_answer_another_call() {
    for server_era in ERAS {
        let Rig { host, server, .. } = &rig(between(Era::Modern, server_era).human().shows_forms()).await;
        let arguments = &asks_city(server_era);
        let question = read_once(host, arguments).await;
        let changed = merged(arguments.clone(), json!({"order": "B2"}));
        let other = round(host, "read", &changed, retry(&question, rome())).await;
        assert!(other["error"].is_object(), "{other}");
        let same = round(host, "read", arguments, retry(&question, oslo())).await;
        assert_eq!(answers_in(&same["result"]), json!([oslo()]));
        assert_eq!(server.answers(), [oslo()]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_outside_any_call_goes_to_a_legacy_hosts_dialog() {
    let setup = Setup::legacy().human().person(Person::answers([oslo()]));
    let Rig { server, .. } = &rig(setup.server_config(asks_outside_any_call())).await;
    assert_eq!(first_answer(server).await, oslo());
}

#[tokio::test(start_paused = true)]
async fn a_question_outside_any_call_goes_to_the_inbox_if_the_host_is_modern_or_has_no_dialogs() {
    for setup in [Setup::legacy(), Setup::modern().person(Person::away())] {
        let Rig { inbox, host, server, .. } =
            &rig(setup.human().server_config(asks_outside_any_call())).await;
        answer_in_inbox(inbox, "Which city?", oslo()).await;
        assert_eq!(first_answer(server).await, oslo());
        assert!(host.all("elicitation/create").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_question_is_not_pinned_on_one_of_two_calls() {
    let Rig { inbox, host, server, .. } = &rig(between(Era::Modern, Era::Legacy).human().shows_forms()).await;
    let held = host.start_call("read", json!({"script": {"hold": true}}));
    server.gets(|message| message["method"] == "tools/call").await;
    let second = host.start_call("read", asks_and_holds(json!("ask-0"), city_form()));
    answer_in_inbox(inbox, "Which city?", oslo()).await;
    assert_eq!(first_answer(server).await, oslo());
    pass(1.0).await;
    assert!(host.responses(&held).is_empty());
    assert!(host.responses(&second).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_question_that_the_server_takes_back_is_closed_and_a_late_answer_is_dropped() {
    let Rig { inbox, host, server, .. } = &rig(between(Era::Legacy, Era::Legacy).human().shows_forms()).await;
    let id = host.start_call("read", asks_and_holds(json!("ask-4"), city_form()));
    let dialog = host.next("elicitation/create", 0).await;
    let taken_back = json!({"method": "notifications/cancelled", "params": {"requestId": "ask-4"}});
    let result = json!({"content": [{"type": "text", "text": "done"}]});
    server_sends(host, &[taken_back, json!({"id": server.all("tools/call")[0]["id"], "result": result})])
        .await;
    assert_eq!(host.all("notifications/cancelled")[0]["params"]["requestId"], dialog["id"]);
    assert_ran(&host.response(&id).await["result"]);
    assert_inbox_empties(inbox).await;

    reply(host, &dialog, oslo());
    pass(1.0).await;
    host.sync().await;
    assert!(server.answers().is_empty());
}

#[tokio::test(start_paused = true)]
async fn two_calls_with_one_id_do_not_get_each_others_answers() {
    let Rig { host, server, .. } = &rig(between(Era::Legacy, Era::Modern).human().shows_forms()).await;
    host.start_as(json!(1), "tools/call", json!({"name": "read", "arguments": asks_city(Era::Modern)}));
    let dialog = host.next("elicitation/create", 0).await;
    let id = host.start_as(json!(1), "tools/call", json!({"name": "read", "arguments": {"n": 9}}));
    host.response(&id).await;
    reply(host, &dialog, oslo());
    let retried = server.gets(|message| message["params"]["inputResponses"].is_object()).await;
    assert_eq!(retried["params"]["arguments"], asks_city(Era::Modern));
}

#[tokio::test(start_paused = true)]
async fn the_answer_goes_back_under_the_servers_own_id() {
    for id in [json!(11), json!("e3"), json!(0)] {
        let setup = between(Era::Legacy, Era::Legacy).human().person(Person::answers([oslo()]));
        let Rig { host, server, .. } = &rig(setup).await;
        host.call("read", asks_and_holds(id.clone(), city_form()));
        let response = server.gets(|message| message["result"].is_object()).await;
        assert_eq!(response, json!({"jsonrpc": "2.0", "id": id, "result": oslo()}));
    }
}
