//! What the gate does not act on passes untouched.

use mayi_core::Question;
use mayi_core::json::Object;

use crate::support::*;

/// JSON that would not survive being parsed and printed.
const ODD: &str =
    r#"{"z":1.0, "a":[123456789012345678901234567890,1e400,-0,1E2],"2":"\u00e9\/é😀","1":null}"#;

fn odd_ones(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().filter(|line| line.contains("1e400")).collect()
}

/// What a request of this host's era must have at the start of its params.
fn meta(host: &Host) -> String {
    if host.setup.era == Era::Modern { format!(r#""_meta":{},"#, host.meta()) } else { String::new() }
}

/// Makes the server print these lines.
async fn emit(host: &Host, lines: &[String]) {
    host.request("script/run", json!({"script": {"emit": lines}})).await;
}

/// Makes the server send a result for this call. It cannot read one that holds `1e400`, and so sends none itself.
async fn finish(host: &Host, call: &str) {
    let id: Value = Object::parse(call).unwrap().read("id").unwrap();
    let mut result = json!({"content": []});
    if host.setup.era == Era::Modern {
        result["resultType"] = json!("complete");
    }
    host.request("script/run", emits(&[json!({"id": id, "result": result})], json!({}))).await;
}

#[tokio::test(start_paused = true)]
async fn requests_and_notifications_from_the_host_arrive_byte_for_byte() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(Setup::new(era).shows_forms_and_links()).await;
        let meta = meta(host);
        let lines = [
            format!(
                r#"{{"params":{{{meta}"odd":{ODD}}},"x-extra":{ODD},"method":"vendor/thing","id":1,"jsonrpc":"2.0"}}"#
            ),
            format!(r#"{{"jsonrpc":"2.0", "method":"notifications/vendor","params":{ODD}}}"#),
            format!(
                r#"{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{{{meta}"task":{{"ttl":1}},"arguments":{ODD},"name":"read"}}}}"#
            ),
        ];
        for line in &lines {
            host.send_line(line.as_str());
        }
        settle().await;
        assert_eq!(odd_ones(server.lines()), lines);
        finish(host, &lines[2]).await;
        assert_ran(&host.response(&json!(2)).await["result"]);
    }
}

#[tokio::test(start_paused = true)]
async fn results_errors_and_notifications_from_the_server_arrive_byte_for_byte() {
    for era in ERAS {
        let Rig { host, .. } = &rig(Setup::new(era).shows_forms()).await;
        let held = json!({"script": {"hold": true}});
        host.start_as(json!(1), "tools/call", json!({"name": "read", "arguments": held}));
        host.start_as(json!(2), "vendor/thing", held.clone());
        host.start_as(json!(3), "tools/list", held);
        host.call("read", json!({})).await;
        let kind = if era == Era::Modern { r#""resultType":"complete","# } else { "" };
        let lines = [
            format!(r#"{{"method":"notifications/vendor","params":{ODD},"jsonrpc":"2.0"}}"#),
            format!(r#"{{"error":{{"data":{ODD},"code":-31999,"message":"No"}},"jsonrpc":"2.0","id":2}}"#),
            format!(
                r#"{{"result":{{{kind}"structuredContent":{ODD},"content":[]}},"id":1,"x-extra":1,"jsonrpc":"2.0"}}"#
            ),
            format!(
                r#"{{"jsonrpc":"2.0","id":3,"result":{{{kind}"tools":[{{"name":"t","execution":{ODD},"inputSchema":{{}}}}]}}}}"#
            ),
        ];
        emit(host, &lines).await;
        assert_eq!(odd_ones(host.lines()), lines);
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_keeps_its_arguments_and_unknown_fields_byte_for_byte() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(Setup::new(era)).await;
        let (meta, fields) = (meta(host), format!(r#""x-extra":{ODD},"arguments":{ODD},"name":"write""#));
        host.send_line(format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{{meta}{fields}}}}}"#
        ));
        settle().await;
        // From the store, since a `Value` cannot hold what the API says of it.
        let open = inbox.store.open(10).await.unwrap();
        assert_eq!(open.len(), 1);
        let Question::Approval(approval) = &open[0].question else { panic!("expected an approval") };
        assert_matches(&approval.describe(&open[0].server), "123456789012345678901234567890");

        inbox.approve(&open[0].id).await;
        let forwarded = until("the call to be forwarded", async || odd_ones(server.lines()).pop()).await;
        assert!(forwarded.contains(&fields), "{forwarded}");
        finish(host, &forwarded).await;
        assert_ran(&host.response(&json!(1)).await["result"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_number_0_and_the_string_0_are_different_ids() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(Setup::new(era)).await;
        host.start_as(json!(0), "tools/call", json!({"name": "write", "arguments": {"id": "number"}}));
        host.start_as(json!("0"), "tools/call", json!({"name": "write", "arguments": {"id": "string"}}));
        inbox.open_questions(2).await;
        host.send(json!({"method": "notifications/cancelled", "params": {"requestId": "0"}}));
        inbox.approve(&inbox.open_id().await).await;
        assert_ran(&host.response(&json!(0)).await["result"]);
        settle().await;
        assert!(host.responses(&json!("0")).is_empty());
        assert_eq!(each(&server.calls(), "arguments"), json!([{"id": "number"}]));
    }
}

#[tokio::test(start_paused = true)]
async fn calls_run_concurrently_and_a_cancellation_reaches_the_server() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(Setup::new(era).shows_forms()).await;
        let id = host.start_call("read", json!({"script": {"hold": true}}));
        let slow = server.gets(|message| message["method"] == "tools/call").await;
        let others: Vec<_> = (0..200).map(|_| host.start_call("read", json!({}))).collect();
        for other in &others {
            assert_ran(&host.response(other).await["result"]);
        }
        host.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
        let cancelled = server.gets(|message| message["method"] == "notifications/cancelled").await;
        assert_eq!(cancelled["params"]["requestId"], slow["id"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_of_several_megabytes_passes_each_way() {
    let text = "é".repeat(3_000_000);
    for era in ERAS {
        let Rig { host, .. } = &rig(Setup::new(era).shows_forms()).await;
        let script = json!({"result": {"content": [{"type": "text", "text": text}]}});
        let response = host.response(&host.start_call("read", json!({"script": script}))).await;
        assert!(response["result"]["content"][0]["text"] == text, "the text changed on its way");
    }
}

#[tokio::test(start_paused = true)]
async fn requests_of_a_legacy_server_for_roots_and_sampling_and_their_answers_pass_byte_for_byte() {
    let setup = Setup::legacy().capabilities(json!({"roots": {}, "sampling": {}}));
    let Rig { host, server, .. } = &rig(setup).await;
    let requests = [
        format!(r#"{{"jsonrpc":"2.0","id":0,"method":"roots/list","params":{ODD}}}"#),
        format!(
            r#"{{"method":"sampling/createMessage","id":"0","params":{{"messages":[],"odd":{ODD}}},"jsonrpc":"2.0"}}"#
        ),
    ];
    let answers = [
        format!(r#"{{"jsonrpc":"2.0","id":"0","error":{{"code":-1,"message":"No","data":{ODD}}}}}"#),
        format!(r#"{{"id":0,"result":{{"roots":[],"odd":{ODD}}},"jsonrpc":"2.0"}}"#),
    ];
    emit(host, &requests).await;
    let heard = host.lines();
    assert_eq!(heard[1..heard.len() - 1], requests);

    for answer in &answers {
        host.send_line(answer.as_str());
    }
    host.sync().await;
    let heard = server.lines();
    assert_eq!(heard[heard.len() - 3..heard.len() - 1], answers);
}

#[tokio::test(start_paused = true)]
async fn the_request_of_a_modern_server_for_roots_and_the_retry_with_its_state_pass() {
    let Rig { host, server, .. } = &rig(Setup::modern().declares("roots", json!({}))).await;
    let requests = json!({"r": {"method": "roots/list"}});
    let asks = json!({"resultType": "input_required", "inputRequests": requests, "requestState": "a/+="});
    let params = json!({"name": "read", "arguments": {"script": {"result": asks}}});
    let round = &host.request("tools/call", params.clone()).await["result"];
    assert_eq!(round["inputRequests"], requests);

    let responses = json!({"r": {"roots": []}});
    let retry = merged(params, json!({"inputResponses": responses, "requestState": round["requestState"]}));
    assert_ran(&host.request("tools/call", retry).await["result"]);
    let forwarded = &server.calls()[1];
    assert_eq!(forwarded["inputResponses"], responses);
    assert_eq!(forwarded["requestState"], asks["requestState"]);
}

#[tokio::test(start_paused = true)]
async fn the_handshake_of_each_legacy_revision_passes() {
    let capabilities = json!({"roots": {"listChanged": true}, "experimental": {"vendor": {}}});
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let setup = Setup::legacy().version(version).capabilities(capabilities.clone());
        let Rig { host, server, .. } = &rig(setup).await;
        assert_ran(&host.call("read", json!({})).await);
        let mut params = server.all("initialize")[0]["params"].clone();
        params["capabilities"].as_object_mut().unwrap().remove("elicitation");
        assert_eq!(params["protocolVersion"], version);
        assert_eq!(params["clientInfo"], json!({"name": "test-host", "version": "1.0.0"}));
        assert_eq!(params["capabilities"], capabilities);
        assert_eq!(host.received()[0]["result"]["protocolVersion"], version);
        assert_eq!(server.all("notifications/initialized").len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_id_comes_back_whole_in_a_result_that_mayi_makes() {
    let Rig { host, .. } = &rig(Setup::legacy().shows_forms().globs(&["write"], &[], &[])).await;
    host.send_line(
        r#"{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"write"}}"#,
    );
    let response = until("the response", async || host.lines().into_iter().nth(1)).await;
    assert_matches(&response, r#""id":9007199254740993[,}]"#);
}

#[tokio::test(start_paused = true)]
async fn the_ids_that_mayi_chooses_collide_with_none_of_the_host_or_the_server() {
    // One run shows which ids mayi would choose; in a second, both peers are already using them.
    let (dialog_id, list_id) = {
        let Rig { host, server, .. } = &rig(Setup::legacy().shows_forms().human()).await;
        host.start("tools/call", json!({"name": "write"}));
        let dialog = host.next("elicitation/create", 0).await;
        (dialog["id"].clone(), server.all("tools/list")[0]["id"].clone())
    };

    let setup = Setup::legacy().capabilities(json!({"elicitation": {}, "roots": {}})).human();
    let Rig { host, server, .. } = &rig(setup).await;
    host.start_as(list_id.clone(), "vendor/slow", json!({"script": {"hold": true}}));
    host.request("script/run", emits(&[json!({"id": dialog_id, "method": "roots/list"})], json!({}))).await;
    let call = host.start("tools/call", json!({"name": "write"}));
    let roots = host.next("roots/list", 0).await;
    let dialog = host.next("elicitation/create", 0).await;
    assert_ne!(dialog["id"], roots["id"]);
    assert_ne!(server.all("tools/list")[0]["id"], server.all("vendor/slow")[0]["id"]);
    settle().await;
    assert!(host.responses(&list_id).is_empty());

    host.send(json!({"id": roots["id"], "result": {"roots": []}}));
    assert_eq!(server.gets(|message| message["result"]["roots"].is_array()).await["id"], dialog_id);
    host.send(json!({"id": dialog["id"], "result": approve()}));
    assert_ran(&host.response(&call).await["result"]);
}

#[tokio::test(start_paused = true)]
async fn the_server_cannot_answer_the_question_about_a_call() {
    let Rig { host, server, .. } = &rig(Setup::legacy().shows_forms().human()).await;
    let call = host.start("tools/call", json!({"name": "write"}));
    let dialog = host.next("elicitation/create", 0).await;
    host.request("script/run", emits(&[json!({"id": dialog["id"], "result": approve()})], json!({}))).await;
    settle().await;
    host.send(json!({"id": dialog["id"], "result": decline()}));
    assert_outcome(&host.response(&call).await["result"], "declined");
    settle().await;
    assert!(server.calls().is_empty());
}
