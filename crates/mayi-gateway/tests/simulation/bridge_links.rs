//! Links, error -32042 and `notifications/elicitation/complete`.

use crate::bridge_support::*;
use crate::support::*;

const COMPLETE: &str = "notifications/elicitation/complete";
const ANY_OF_THE_URL: &str = r"accounts\.example|c4l3nd4r|t1ck3t";

fn asks_link(server_era: Era) -> Value {
    asks(server_era, &[calendar_link()])
}

fn consent() -> Value {
    json!({"action": "accept"})
}

/// A legacy server's word that the link's step is complete.
fn completion() -> Value {
    json!({"method": COMPLETE, "params": {"elicitationId": "l-7"}})
}

fn link_error() -> Value {
    let link = &elicit(calendar_link(), Era::Legacy)["params"];
    json!({"code": -32042, "message": "Link needed", "data": {"elicitations": [link]}})
}

/// The arguments of a call that fails with that error once, and then runs.
fn fails_once() -> Value {
    json!({"script": {"error": link_error(), "later": {}}})
}

/// Waits for the question that follows `previous` in the inbox.
async fn follow_up(inbox: &Inbox, previous: &Value) -> Value {
    let is_new = |question: &Value| question["id"] != previous["id"];
    until("the next question", async || inbox.list().await.into_iter().find(is_new)).await
}

async fn consent_in_inbox(inbox: &Inbox) -> Value {
    answer_in_inbox(inbox, "Connect your calendar", consent()).await
}

/// It waits to hear that a link's step is complete.
fn vs_code(server_era: Era) -> Setup {
    between(Era::Legacy, server_era).human().host_name(VS_CODE).shows_forms_and_links()
}

#[tokio::test(start_paused = true)]
async fn a_host_with_forms_alone_sees_the_link_in_no_dialog_and_no_result() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).human().no_wait().person(Person::answers([decline()]));
        let Rig { world, inbox, host, .. } = &rig(setup).await;
        assert_outcome(&host.call("read", asks_link(server_era)).await, "pending");
        consent_in_inbox(inbox).await;
        assert_eq!(answers_in(&collect(host, &asks_link(server_era)).await), json!([consent()]));
        settle().await;
        assert!(host.dialogs().is_empty());
        assert_lacks(&heard_by(host), ANY_OF_THE_URL);
        assert_lacks(&audit_and_stderr(world).await, "t1ck3t");
    }
}

#[tokio::test(start_paused = true)]
async fn progress_does_not_hold_the_link() {
    for (era, server_era) in PAIRS {
        let Rig { host, .. } = &rig(between(era, server_era)).await;
        host.call("read", asks_link(server_era));
        pass(30.0).await;
        assert_matches(&each(&host.progress(), "message").to_string(), "Waiting");
        assert_lacks(&heard_by(host), ANY_OF_THE_URL);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_elicitation_capability_means_forms_alone() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).no_wait().declares("elicitation", json!({}));
        let Rig { host, .. } = &rig(setup).await;
        assert_outcome(&read_once(host, &asks_link(server_era)).await["result"], "pending");
        settle().await;
        assert_lacks(&heard_by(host), ANY_OF_THE_URL);
    }
}

#[tokio::test(start_paused = true)]
async fn an_accepted_link_carries_no_content() {
    for (era, server_era) in PAIRS {
        let person = Person::answers([accept(json!({"code": "123456"}))]);
        let setup = between(era, server_era).human().shows_forms_and_links().person(person);
        let Rig { host, server, .. } = &rig(setup).await;
        host.call("read", asks_link(server_era)).await;
        assert_eq!(server.answers(), [consent()]);
        assert_eq!(host.dialogs()[0].params.get("elicitationId").is_some(), era == Era::Legacy);
    }
}

#[tokio::test(start_paused = true)]
async fn codex_gets_an_elicitation_id_in_either_era() {
    for (era, server_era) in PAIRS {
        let codex = between(era, server_era).host_name(CODEX).version("2025-06-18").shows_forms_and_links();
        // Under `auto`, Codex is turned away from the modern era.
        let Rig { host, .. } = &rig(codex.via(Via::Host)).await;
        let id = host.start_call("read", asks_link(server_era));
        let request = match era {
            Era::Legacy => host.next("elicitation/create", 0).await,
            Era::Modern => input_request(&host.response(&id).await).1.clone(),
        };
        assert_eq!(request["params"]["mode"], "url");
        assert_eq!(request["params"]["url"], LINK_URL);
        assert!(request["params"]["elicitationId"].is_string());
    }
}

#[tokio::test(start_paused = true)]
async fn mayi_itself_tells_vs_code_that_a_modern_servers_step_is_complete() {
    let Rig { host, .. } = &rig(vs_code(Era::Modern)).await;
    let id = host.start_call("read", asks_link(Era::Modern));
    let dialog = host.next("elicitation/create", 0).await;
    reply(host, &dialog, consent());
    assert_eq!(host.next(COMPLETE, 0).await["params"]["elicitationId"], dialog["params"]["elicitationId"]);
    assert_ran(&host.response(&id).await["result"]);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_word_that_a_step_is_complete_reaches_vs_code_under_the_id_that_it_saw() {
    let Rig { host, server, .. } = &rig(vs_code(Era::Legacy)).await;
    host.start_call("read", asks_and_holds(json!("e1"), calendar_link()));
    let dialog = host.next("elicitation/create", 0).await;
    reply(host, &dialog, consent());
    server.gets(|message| message["id"] == "e1").await;
    server_sends(host, &[completion()]).await;
    assert_eq!(host.next(COMPLETE, 0).await["params"]["elicitationId"], dialog["params"]["elicitationId"]);
}

#[tokio::test(start_paused = true)]
async fn the_inbox_offers_a_retry_while_a_modern_servers_outside_step_is_unfinished() {
    let Rig { inbox, host, server, .. } = &rig(between(Era::Legacy, Era::Modern)).await;
    let mut arguments = asks_link(Era::Modern);
    arguments["script"]["forever"] = json!(true);
    let call = host.call("read", arguments);
    let offer = follow_up(inbox, &consent_in_inbox(inbox).await).await;
    assert_eq!(offer["kind"], "link");
    let calls = server.calls().len();
    inbox.approve(&string(&offer["id"])).await;
    follow_up(inbox, &offer).await;
    assert!(server.calls().len() > calls);
    host.close().await;
    assert_outcome(&call.await, "unanswered");
}

#[tokio::test(start_paused = true)]
async fn the_inbox_keeps_the_link_at_hand_until_a_legacy_servers_call_ends() {
    let Rig { inbox, host, server, .. } = &rig(between(Era::Legacy, Era::Legacy).human().shows_forms()).await;
    let id = host.start_call("read", asks_and_holds(json!("e1"), calendar_link()));
    assert_eq!(follow_up(inbox, &consent_in_inbox(inbox).await).await["kind"], "link");
    server_sends(host, &[json!({"id": server.all("tools/call")[0]["id"], "result": {"content": []}})]).await;
    assert_ran(&host.response(&id).await["result"]);
    assert_inbox_empties(inbox).await;
}

#[tokio::test(start_paused = true)]
async fn a_link_error_passes_whole_to_a_legacy_host_that_opens_links() {
    let Rig { host, .. } = &rig(between(Era::Legacy, Era::Legacy).shows_forms_and_links()).await;
    assert_eq!(read_once(host, &fails_once()).await["error"], link_error());
}

#[tokio::test(start_paused = true)]
async fn a_link_error_becomes_input_required_for_a_modern_host_without_an_elicitation_id() {
    let setup = between(Era::Modern, Era::Legacy).human().shows_forms_and_links();
    let Rig { host, server, .. } = &rig(setup).await;
    let question = read_once(host, &fails_once()).await;
    let params = &input_request(&question).1["params"];
    assert_eq!(params["mode"], "url");
    assert_eq!(params["url"], LINK_URL);
    assert_eq!(params.get("elicitationId"), None);
    assert_ran(&round(host, "read", &fails_once(), retry(&question, consent())).await["result"]);
    assert_eq!(server.calls().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_link_error_goes_to_the_inbox_under_via_inbox() {
    let setup = between(Era::Legacy, Era::Legacy).human().via(Via::Inbox).shows_forms_and_links();
    let Rig { inbox, host, .. } = &rig(setup.person(Person::answers([decline()]))).await;
    let call = host.call("read", fails_once());
    consent_in_inbox(inbox).await;
    assert_ran(&call.await);
    assert_lacks(&heard_by(host), ANY_OF_THE_URL);
}

#[tokio::test(start_paused = true)]
async fn a_link_error_is_not_retried_after_a_decline() {
    let setup = between(Era::Modern, Era::Legacy).human().shows_forms_and_links();
    let Rig { host, server, .. } = &rig(setup.person(Person::answers([decline()]))).await;
    assert_outcome(&host.call("read", fails_once()).await, "declined");
    pass(10.0).await;
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_link_error_is_retried_when_the_server_says_that_the_step_is_complete() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(between(era, Era::Legacy)).await;
        let fails_twice = json!({"script": {"error": link_error(), "later": fails_once()["script"]}});
        let id = host.start_call("read", fails_twice);
        follow_up(inbox, &consent_in_inbox(inbox).await).await;
        server_sends(host, &[completion()]).await;
        assert_ran(&host.response(&id).await["result"]);
        assert_inbox_empties(inbox).await;
        assert_eq!(server.calls().len(), 3);
        assert_lacks(&heard_by(host), ANY_OF_THE_URL);
        assert!(host.all(COMPLETE).is_empty());
    }
}
