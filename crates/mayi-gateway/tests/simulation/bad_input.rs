//! Bad input gets a clear error or warning: no panic, no hang, and no ungated call.

use crate::support::*;

const WRITE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write"}}"#;

fn setup() -> Setup {
    Setup::legacy().shows_forms()
}

fn call(params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

/// A read whose one argument is this JSON.
fn read(value: &str) -> String {
    call(&format!(r#"{{"name":"read","arguments":{{"a":{value}}}}}"#))
}

fn long_string(bytes: usize) -> String {
    format!(r#""{}""#, "x".repeat(bytes))
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// `text`, with a byte that UTF-8 never holds in place of each `?`.
fn not_utf8(text: &str) -> Vec<u8> {
    text.bytes().map(|byte| if byte == b'?' { 0xff } else { byte }).collect()
}

/// Asserts that the connection still works, and that the server has got no call but the one that proves it.
async fn assert_unharmed(Rig { host, server, .. }: &Rig) {
    let proof = json!({"name": "read", "arguments": {"proof": true}});
    assert_ran(&host.request("tools/call", proof.clone()).await["result"]);
    settle().await;
    assert_eq!(server.calls(), [proof]);
}

/// Sends a line that must get an error and do no harm. Returns that reply.
async fn refused(setup: Setup, line: impl Into<Vec<u8>>) -> Value {
    let rig = &rig(setup).await;
    rig.host.send_line(line);
    let mut reply = until("a reply", async || rig.host.received_since(1).into_iter().next()).await;
    if reply.is_array() {
        reply = reply[0].take();
    }
    assert!(reply["error"].is_object(), "expected an error, got {reply}");
    assert_matches(&string(&reply["error"]["message"]), r"\w");
    assert_unharmed(rig).await;
    reply
}

/// Asserts that this is an error for request 1, with a message that matches.
#[track_caller]
fn assert_says(reply: &Value, pattern: &str) {
    assert_eq!(reply["id"], 1, "{reply}");
    assert_matches(&string(&reply["error"]["message"]), pattern);
}

/// Asserts that this is an error or a failed result, and that it names the limit.
#[track_caller]
fn assert_names(reply: &Value, limit: &str) {
    if reply["error"].is_object() {
        assert_matches(&string(&reply["error"]["message"]), limit);
    } else {
        assert_eq!(reply["result"]["isError"], true, "{reply}");
        assert_matches(&text_of(&reply["result"]), limit);
    }
}

#[tokio::test(start_paused = true)]
async fn text_that_is_not_json_gets_an_error() {
    let reply = refused(setup(), "hello").await;
    assert_eq!(reply["id"], Value::Null);
    assert_eq!(reply["error"]["code"], -32700);
}

#[tokio::test(start_paused = true)]
async fn json_that_is_cut_short_gets_an_error() {
    assert_eq!(refused(setup(), &WRITE[..WRITE.len() - 2]).await["error"]["code"], -32700);
}

#[tokio::test(start_paused = true)]
async fn two_messages_on_one_line_get_an_error() {
    refused(setup(), format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping"}}{WRITE}"#)).await;
}

#[tokio::test(start_paused = true)]
async fn json_that_is_no_message_gets_an_error() {
    assert_eq!(refused(setup(), "42").await["id"], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn an_empty_batch_gets_an_error() {
    assert_eq!(refused(setup(), "[]").await["error"]["code"], -32600);
}

#[tokio::test(start_paused = true)]
async fn invalid_utf8_gets_an_error() {
    assert_says(&refused(setup(), not_utf8(&read(r#""??""#))).await, "(?i)UTF-8");
}

#[tokio::test(start_paused = true)]
async fn a_method_that_is_no_string_gets_an_error() {
    refused(setup(), r#"{"jsonrpc":"2.0","id":1,"method":["tools/call"],"params":{"name":"write"}}"#).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_that_names_no_tool_gets_an_error() {
    for line in [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#.into(),
        call(r#"["write",{}]"#),
        call(r#"{"name":["write"]}"#),
    ] {
        assert_eq!(refused(setup(), line.as_str()).await["id"], 1, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_method_or_params_given_twice_in_any_spelling_get_an_error() {
    for line in [
        r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call","params":{"name":"write"}}"#.into(),
        r#"{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{}}"#.into(),
        call(r#"{"name":"read"},"params":{"name":"write"}"#),
        call(r#"{"name":"read"},"paramſ":{"name":"write"}"#),
    ] {
        refused(setup(), line).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_or_an_argument_given_twice_in_any_spelling_gets_an_error() {
    for params in [
        r#"{"name":"read","name":"write"}"#,
        r#"{"name":"read","n\u0061me":"write"}"#,
        r#"{"name":"read","NAME":"write"}"#,
        r#"{"name":"write","arguments":{"path":"a","path":"b"}}"#,
        r#"{"name":"write","arguments":{"a":[{"to":1,"To":2}]}}"#,
    ] {
        assert_eq!(refused(setup(), call(params)).await["id"], 1, "{params}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_over_the_default_size_or_a_set_one_gets_an_error() {
    for (setup, bytes) in [(setup(), 33 << 20), (setup().limit("message-bytes", 4_096), 5_000)] {
        assert_says(&refused(setup, read(&long_string(bytes))).await, "message-bytes");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_over_the_default_depth_or_a_set_one_gets_an_error() {
    for (setup, depth) in [(setup(), 100_000), (setup().limit("depth", 16), 20)] {
        assert_says(&refused(setup, read(&nested(depth))).await, "depth");
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_refused_member_by_member() {
    let rig @ Rig { host, server, .. } = &rig(setup().version("2025-03-26")).await;
    let members = [
        WRITE,
        r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"write"}}"#,
        r#"{"jsonrpc":"2.0","id":"two","method":"ping"}"#,
    ];
    host.send_line(format!("[{}]", members.join(",")));
    let replies = until("an array", async || host.received().into_iter().find(Value::is_array)).await;
    assert_eq!(each(items(&replies), "id"), json!([1, "two"]));
    for reply in items(&replies) {
        assert_eq!(reply["error"]["code"], -32600);
    }
    assert_unharmed(rig).await;
    assert_lacks(&server.lines().join("\n"), "write");
}

#[tokio::test(start_paused = true)]
async fn a_call_without_an_id_is_dropped_with_a_warning() {
    let rig = &rig(setup()).await;
    rig.host.send(json!({"method": "tools/call", "params": {"name": "write"}}));
    rig.world.warned("tools/call").await;
    assert_unharmed(rig).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_that_looks_like_something_else_does_not_slip_through() {
    for line in [
        r#"{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"write"}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{},"method":"tools/call","params":{"name":"write"}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{},"Method":"tools/call","params":{"name":"write"}}"#,
        &format!("\u{feff}{WRITE}"),
    ] {
        let rig = &rig(setup()).await;
        rig.host.send_line(line);
        assert_unharmed(rig).await;
        assert_lacks(&rig.server.lines().join("\n"), "write");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_between_carriage_returns_inside_a_harmless_request_stays_inside_it() {
    let rig @ Rig { host, server, .. } = &rig(setup()).await;
    let params = format!("{{\"a\":\r{WRITE}\r}}");
    host.send_line(format!(r#"{{"jsonrpc":"2.0","id":2,"method":"vendor/thing","params":{params}}}"#));
    host.response(&json!(2)).await;
    assert_unharmed(rig).await;
    // Python's text streams and Node's readline also end a line at a lone carriage return.
    assert_lacks(&server.lines().concat(), r"[\r\n]");
}

#[tokio::test(start_paused = true)]
async fn blank_lines_and_crlf_are_no_error() {
    let Rig { host, .. } = &rig(setup()).await;
    host.send_line(format!("\n\r\n{}\r", call(r#"{"name":"read","arguments":{}}"#)));
    assert_ran(&host.response(&json!(1)).await["result"]);
    settle().await;
    assert_eq!(host.received().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_second_call_with_the_id_of_a_waiting_one_does_not_inherit_its_approval() {
    let Rig { host, server, .. } = &rig(setup().human()).await;
    let first = json!({"name": "write", "arguments": {"n": 1}});
    let id = host.start_as(json!(1), "tools/call", first.clone());
    let dialog = host.next("elicitation/create", 0).await;
    host.start_as(id.clone(), "tools/call", json!({"name": "write", "arguments": {"n": 2}}));
    host.send(json!({"id": dialog["id"], "result": approve()}));
    until_true("a result", || host.responses(&id).iter().any(|reply| reply["result"].is_object())).await;
    settle().await;
    assert_eq!(server.calls(), [first]);
}

#[tokio::test(start_paused = true)]
async fn a_call_too_long_for_a_dialog_is_not_cut_and_goes_to_the_inbox() {
    let rig @ Rig { host, .. } = &rig(setup().no_wait().limit("text-bytes", 1_000)).await;
    assert_outcome(&host.call("write", json!({"text": "x".repeat(2_000)})).await, "pending");
    assert_unharmed(rig).await;
    assert!(host.all("elicitation/create").is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_refusal_of_one_open_question_too_many_names_the_limit() {
    let rig @ Rig { host, .. } = &rig(Setup::legacy().no_wait().limit("open-questions", 2)).await;
    for n in [1, 2, 1] {
        assert_outcome(&host.call("write", json!({"n": n})).await, "pending");
    }
    assert_names(&host.call("write", json!({"n": 3})).response().await, "open-questions");
    assert_unharmed(rig).await;
}

#[tokio::test(start_paused = true)]
async fn the_refusal_of_too_much_state_names_the_limit() {
    let Rig { host, server, .. } = &rig(Setup::modern().shows_forms().limit("state-bytes", 2_000)).await;
    let params = json!({"name": "write", "arguments": {}});
    let state = string(&host.request("tools/call", params.clone()).await["result"]["requestState"]);
    let retry = merged(params, json!({"requestState": format!("{state:A<4000}")}));
    assert_names(&host.request("tools/call", retry).await, "state-bytes");
    host.sync().await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn log_lines_that_a_server_prints_on_stdout_go_to_stderr() {
    let banner =
        json!(["Listening on stdio", r#"{"level":"info","msg":"ready"}"#, "[1,2]", {"hex": "fffe41"}]);
    let rig = &rig(setup().server_config(json!({"banner": banner}))).await;
    assert_unharmed(rig).await;
    rig.world.warned(r"Listening on stdio[\s\S]*ready").await;
    assert_eq!(rig.host.lines().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_cannot_be_read_becomes_an_error_for_its_request() {
    let result = |value: &str| format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"a":{value}}}}}"#);
    let hex =
        not_utf8(&result(r#""?""#)).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
    for (line, pattern) in [
        (json!({"fill": result(r#""FILL""#), "bytes": 10_000}), "message-bytes"),
        (json!(result(&nested(200))), "depth"),
        (json!({"hex": hex}), "(?i)UTF-8"),
    ] {
        let rig @ Rig { host, .. } = &rig(setup().limit("message-bytes", 4_096)).await;
        let id = host.start_as(json!(1), "script/run", json!({"script": {"hold": true, "emit": [line]}}));
        assert_says(&host.response(&id).await, pattern);
        assert_unharmed(rig).await;
    }
}
