//! Messages that come late, unasked or slowly, and that must neither answer a question nor strand a call.

use crate::support::*;

fn oslo() -> Value {
    accept(json!({"city": "Oslo"}))
}

fn with_legacy_server(era: Era) -> Setup {
    Setup::new(era).server_config(only(Era::Legacy))
}

#[tokio::test(start_paused = true)]
async fn via_inbox_a_host_cannot_answer_under_the_id_that_the_server_chose() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } =
            &rig(with_legacy_server(era).shows_forms().via(Via::Inbox)).await;
        let call = host.start_call("read", asks(Era::Legacy, &[city_form()]));
        inbox.listed("Which city?").await;
        host.send(json!({"id": "ask-0", "result": accept(json!({"city": "Nowhere"}))}));
        host.sync().await;
        settle().await;
        assert!(server.answers().is_empty());
        inbox.answer(&string(&inbox.listed("Which city?").await["id"]), oslo()).await;
        assert_eq!(answers_in(&host.response(&call).await["result"]), json!([oslo()]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_after_pending_does_not_reach_the_held_call() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(with_legacy_server(era).no_wait()).await;
        let call = host.start_call("read", asks(Era::Legacy, &[city_form()]));
        assert_outcome(&host.response(&call).await["result"], "pending");
        host.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
        host.sync().await;
        pass(10.0).await;
        assert!(server.all("notifications/cancelled").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_on_stdio_outlives_a_call_that_merely_ran_beside_it() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(with_legacy_server(era)).await;
        let aside = merged(json!({"id": "ask-aside"}), elicit(city_form(), Era::Legacy));
        assert_ran(&host.call("read", emits(&[aside], json!({}))).await);
        pass(10.0).await;
        inbox.answer(&string(&inbox.listed("Which city?").await["id"]), oslo()).await;
        assert_eq!(until("the answer", async || server.answers().into_iter().next()).await, oslo());
    }
}

#[tokio::test(start_paused = true)]
async fn error_32042_without_links_belongs_to_the_server_and_reaches_the_host() {
    let error = json!({"code": -32042, "message": "Payment required", "data": {"amount": 5}});
    for era in ERAS {
        let Rig { host, .. } = &rig(with_legacy_server(era).shows_forms()).await;
        assert_eq!(host.call("read", json!({"script": {"error": error}})).error().await, error);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_list_whose_last_page_has_an_empty_cursor_is_read() {
    let tool =
        json!({"name": "read", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let scripts = json!({"tools/list": {"result": {"tools": [tool], "nextCursor": ""}}});
    let Rig { host, .. } = &rig(Setup::legacy().no_wait().server_config(json!({"scripts": scripts}))).await;
    assert_ran(&host.call("read", json!({})).await);
}

#[tokio::test(start_paused = true)]
async fn a_modern_host_with_roots_meets_a_modern_server_that_is_slow_to_start() {
    let world = World::new();
    // Longer than the silence after which mayi takes a server for a legacy one.
    let server = world.scripted(json!({"eras": ["modern"], "scripts": {"server/discover": {"delay": 6}}}));
    let host = world.start(&Setup::modern().declares("roots", json!({})).server(&server)).unwrap();
    let reply = host.open().await;
    assert_eq!(reply["result"]["supportedVersions"], json!([MODERN]), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn a_host_with_roots_can_give_up_on_a_probe_that_the_server_ignores() {
    let world = World::new();
    let server = world.scripted(json!({"eras": ["legacy"], "scripts": {"server/discover": {"hold": true}}}));
    let host = world.start(&Setup::legacy().declares("roots", json!({})).server(&server)).unwrap();
    // It tries the modern opening first, and then falls back.
    host.start("server/discover", json!({"_meta": host.meta()}));
    server.gets(|message| message["method"] == "server/discover").await;
    let reply = host.open().await;
    assert!(reply["result"].is_object(), "{reply}");
    assert_ran(&host.call("read", json!({})).await);
}
