//! What the modules about servers' questions and translation share.

use crate::support::*;

pub(crate) const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub(crate) const CODEX: &str = "codex-mcp-client";
pub(crate) const VS_CODE: &str = "Visual Studio Code";

/// A host of one era, and a server that speaks only `server_era`.
pub(crate) fn between(era: Era, server_era: Era) -> Setup {
    // A test that fails in a loop then shows which pair it was.
    println!("{era:?} host, {server_era:?} server");
    Setup::new(era).server_config(only(server_era))
}

pub(crate) fn both_modes() -> Value {
    json!({"form": {}, "url": {}})
}

pub(crate) fn oslo() -> Value {
    accept(json!({"city": "Oslo"}))
}

pub(crate) fn rome() -> Value {
    accept(json!({"city": "Rome"}))
}

/// The arguments of a call that makes the scripted server ask for a city.
pub(crate) fn asks_city(server_era: Era) -> Value {
    asks(server_era, &[city_form()])
}

/// A legacy server's request for the answer to `question`.
pub(crate) fn request_for(id: Value, question: Value) -> Value {
    merged(json!({"id": id}), elicit(question, Era::Legacy))
}

/// The arguments of a call that makes a legacy server ask under this id, and never respond.
pub(crate) fn asks_and_holds(id: Value, question: Value) -> Value {
    emits(&[request_for(id, question)], json!({"hold": true}))
}

/// One round of a call, with `more` in its params. Returns the whole response.
pub(crate) async fn round(host: &Host, tool: &str, arguments: &Value, more: Value) -> Value {
    host.request("tools/call", merged(json!({"name": tool, "arguments": arguments}), more)).await
}

/// The first round of a call of `read`. Returns the whole response.
pub(crate) async fn read_once(host: &Host, arguments: &Value) -> Value {
    round(host, "read", arguments, json!({})).await
}

/// The key of the one input request in this response, and that request.
#[track_caller]
pub(crate) fn input_request(response: &Value) -> (&str, &Value) {
    let requests = response["result"]["inputRequests"].as_object();
    let requests = requests.unwrap_or_else(|| panic!("expected an input request, got {response}"));
    assert_eq!(requests.len(), 1, "in {response}");
    let (key, request) = requests.iter().next().unwrap();
    (key, request)
}

/// What a modern host adds to a call to give `answer` to the one input request in `response`.
#[track_caller]
pub(crate) fn retry(response: &Value, answer: Value) -> Value {
    let (key, _) = input_request(response);
    json!({"requestState": response["result"]["requestState"], "inputResponses": {key: answer}})
}

/// Answers a request that reached a legacy host.
pub(crate) fn reply(host: &Host, request: &Value, result: Value) {
    host.send(json!({"id": request["id"], "result": result}));
}

/// Makes the scripted server send `messages`, and waits until they have had their effect.
pub(crate) async fn server_sends(host: &Host, messages: &[Value]) {
    host.request("script/run", emits(messages, json!({}))).await;
    settle().await;
}

/// Waits for the open question whose message holds `text`, and answers it. Returns it as it was listed.
pub(crate) async fn answer_in_inbox(inbox: &Inbox, text: &str, answer: Value) -> Value {
    let question = inbox.listed(text).await;
    assert!(string(&question["params"]["message"]).contains(text), "in {question}");
    inbox.answer(&string(&question["id"]), answer).await;
    question
}

/// Asserts that no question is open a moment later, long before any timeout could have closed it.
pub(crate) async fn assert_inbox_empties(inbox: &Inbox) {
    pass(1.0).await;
    assert_eq!(json!(inbox.list().await), json!([]));
}

/// Repeats a call of `read` until it has a result that is no error.
pub(crate) async fn collect(host: &Host, arguments: &Value) -> Value {
    until("the result", async || {
        Some(host.call("read", arguments.clone()).await).filter(|result| result["isError"] != true)
    })
    .await
}

/// Waits for the first answer to reach the server.
pub(crate) async fn first_answer(server: &Scripted) -> Value {
    until("an answer", async || server.answers().into_iter().next()).await
}

/// Asserts that the server's questions get errors at most, and nothing in a person's name.
pub(crate) async fn assert_only_errors(server: &Scripted) {
    pass(1.0).await;
    let answers = server.answers();
    assert!(answers.iter().all(|answer| answer["error"].is_object()), "the server got {answers:?}");
}

/// Everything that reached the host.
pub(crate) fn heard_by(host: &Host) -> String {
    host.lines().join("\n")
}

/// The audit and stderr, as text.
pub(crate) async fn audit_and_stderr(world: &World) -> String {
    format!("{}\n{}", json!(world.inbox.audit().await), world.stderr())
}
