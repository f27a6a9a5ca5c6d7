//! Peers that bend the protocol in ways that the official SDKs put up with.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_response_under_a_quoted_id_reaches_the_host_under_its_own() {
    let Rig { host, server, .. } = &rig(Setup::legacy()).await;
    let id = host.start_as(json!(7), "script/run", json!({"script": {"hold": true}}));
    let sent = server.gets(|message| message["method"] == "script/run").await;
    let response = json!({"jsonrpc": "2.0", "id": sent["id"].to_string(), "result": {"n": 1}});
    host.request("script/run", json!({"script": {"emit": [response.to_string()]}})).await;
    assert_eq!(host.response(&id).await["result"], json!({"n": 1}));
}

#[tokio::test(start_paused = true)]
async fn half_an_emoji_is_asked_about_spelled_out_and_sent_as_it_came() {
    let Rig { host, server, inbox, .. } = &rig(Setup::legacy()).await;
    let params = r#"{"name":"write","arguments":{"text":"cut \ud83d"}}"#;
    host.send_line(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#));
    let entry = until("the question", async || inbox.store.open(1).await.unwrap().pop()).await;
    assert_matches(&inbox.page(&format!("/q/{}", entry.id)).await, r"cut .*(U\+D83D|\\ud83d)");
    inbox.approve(&entry.id).await;
    until_true("the call", || server.lines().iter().any(|line| line.contains(params))).await;
}

#[tokio::test(start_paused = true)]
async fn a_read_only_tool_runs_although_its_busy_server_lists_nothing() {
    let listing = json!({"tools/list": {"later": {"hold": true}}});
    let setup = Setup::modern().server_config(json!({"eras": ["modern"], "scripts": listing}));
    let Rig { host, server, inbox, .. } = &rig(setup).await;
    let _busy = host.call("read", json!({"script": {"hold": true}}));
    server.gets(|message| message["method"] == "tools/call").await;
    pass(30.0).await;
    assert_ran(&host.call("read", json!({})).await);
    assert_eq!(inbox.events().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_does_not_answer_initialize_is_reported() {
    let world = World::new();
    let server = world.scripted(json!({"eras": ["legacy"], "scripts": {"initialize": {"delay": 15}}}));
    world.connect(&Setup::legacy().server(&server)).await;
    world.warned("has not answered `initialize` in 10 s").await;
}
