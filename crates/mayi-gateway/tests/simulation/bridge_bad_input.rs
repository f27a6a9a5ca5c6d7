//! Questions that cannot be asked, and servers that never stop asking.

use crate::bridge_support::*;
use crate::support::*;

/// A form whose one field refers to `A` in these definitions.
fn with_defs(defs: Value) -> Value {
    let mut question = form("Which size?", json!({"size": {"$ref": "#/$defs/A"}}));
    question["requestedSchema"]["$defs"] = defs;
    question
}

/// Each question, with a pattern for the cause that its error must name.
fn unusable_questions() -> [(Value, &'static str); 9] {
    let text = json!({"type": "string"});
    let cycle = json!({"A": {"$ref": "#/$defs/B"}, "B": {"$ref": "#/$defs/A"}});
    let nested = json!({"address": {"type": "object", "properties": {"city": text}}});
    let too_many = (0..201).map(|index| (format!("f{index}"), text.clone())).collect();
    [
        (with_defs(cycle), "size.*(cycl|itself)"),
        (with_defs(json!({})), r"size.*\$defs/A"),
        (form("Where?", nested), "address.*object"),
        (json!({"mode": "voice", "message": "Say it"}), "mode.*voice|voice.*mode"),
        (json!({"message": "Where?"}), "requestedSchema"),
        (json!({"mode": "form", "requestedSchema": city_form()["requestedSchema"]}), "message"),
        (form("All?", too_many), "fields"),
        (link("Open", "javascript:alert(1)"), "http"),
        (link("Open", "file:///notes.txt"), "http"),
    ]
}

/// What the host is told of a call that failed, be it an error or a result.
async fn failure(call: Call) -> String {
    let response = call.response().await;
    if let Some(error) = response.get("error") {
        return string(&error["message"]);
    }
    assert_eq!(response["result"]["isError"], true, "{response}");
    text_of(&response["result"])
}

/// The arguments of a call that a modern server answers with `input_required` and these fields.
fn requires_input(fields: Value) -> Value {
    json!({"script": {"result": merged(json!({"resultType": "input_required"}), fields)}})
}

#[tokio::test(start_paused = true)]
async fn an_unusable_question_gets_an_error_that_names_the_cause() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).shows_forms_and_links().person(Person::answers([oslo()]));
        let Rig { inbox, host, .. } = &rig(setup).await;
        for (question, cause) in unusable_questions() {
            let call = host.call("read", asks(server_era, &[question]));
            if server_era == Era::Modern {
                assert_matches(&failure(call).await, cause);
            } else {
                let error = &answers_in(&call.await)[0]["error"];
                assert_eq!(error["code"], -32602, "for /{cause}/");
                assert_matches(&string(&error["message"]), cause);
            }
        }
        settle().await;
        assert!(host.dialogs().is_empty());
        assert!(inbox.list().await.is_empty());
        assert_ran(&host.call("read", json!({})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_asks_for_ever_is_stopped_at_the_limit() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).human().limit("rounds", 4).person(Person::answers([oslo()]));
        let Rig { host, server, .. } = &rig(setup).await;
        let mut arguments = asks_city(server_era);
        arguments["script"]["forever"] = json!(true);
        assert_matches(&failure(host.call("read", arguments)).await, "rounds");
        pass(1.0).await;
        if server_era == Era::Legacy {
            let refusal = server.answers().into_iter().find(|answer| answer["error"].is_object());
            assert_matches(&string(&refusal.expect("a refusal")["error"]["message"]), "rounds");
        }
        assert_eq!(host.dialogs().len(), 4);
        assert_ran(&host.call("read", json!({})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_returns_only_state_for_ever_is_stopped_at_the_limit() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(between(era, Era::Modern).limit("rounds", 3)).await;
        let result = json!({"resultType": "input_required", "requestState": "busy"});
        let call = host.call("read", json!({"script": {"result": result, "retry": {"result": result}}}));
        assert_matches(&failure(call).await, "rounds");
        pass(10.0).await;
        assert!(server.calls().len() <= 4, "{} calls", server.calls().len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_malformed_input_required_gets_an_error_that_names_the_cause() {
    for era in ERAS {
        let Rig { host, .. } = &rig(between(era, Era::Modern).shows_forms()).await;
        for (fields, cause) in [
            (json!({}), "inputRequests|requestState"),
            (json!({"inputRequests": [1]}), "inputRequests"),
            (json!({"inputRequests": {"q": {}}}), "method"),
        ] {
            let response = read_once(host, &requires_input(fields)).await;
            assert_matches(response["error"]["message"].as_str().unwrap_or("no error"), cause);
        }
        host.sync().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_dies_while_its_question_is_open_ends_the_call() {
    for era in ERAS {
        let Rig { inbox, host, .. } = &rig(between(era, Era::Legacy)).await;
        let id = host.start_call("read", asks_city(Era::Legacy));
        inbox.open_question().await;
        host.start("script/run", json!({"script": {"exit": 7}}));
        assert_matches(&string(&host.response(&id).await["error"]["message"]), "7");
        assert_inbox_empties(inbox).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_input_request_of_an_unknown_method_is_refused_for_a_legacy_host_and_left_to_a_modern_one() {
    let Rig { world, host, setup, .. } = &rig(between(Era::Legacy, Era::Modern).shows_forms()).await;
    let requests = json!({"q": {"method": "coffee/brew"}});
    let arguments = &requires_input(json!({"inputRequests": requests}));
    assert_matches(&string(&read_once(host, arguments).await["error"]["message"]), "coffee/brew");
    let modern = &world.connect(&setup.clone().era(Era::Modern)).await;
    assert_eq!(read_once(modern, arguments).await["result"]["inputRequests"], requests);
}
