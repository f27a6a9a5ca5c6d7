//! A legacy host's dialog about a call: when it is withdrawn, and what its odd replies mean.

use crate::support::*;

/// Makes a call and waits for its dialog. Returns the ids of both.
async fn ask(setup: Setup) -> (Rig, Value, Value) {
    let rig = rig(setup.shows_forms().human()).await;
    let call = rig.host.start_call("write", json!({}));
    let dialog = rig.host.next("elicitation/create", 0).await["id"].clone();
    (rig, call, dialog)
}

async fn assert_withdrawn_for_good(Rig { host, server, .. }: &Rig, dialog: &Value) {
    assert_eq!(host.next("notifications/cancelled", 0).await["params"]["requestId"], *dialog);
    host.send(json!({"id": dialog, "result": approve()}));
    pass(10.0).await;
    host.sync().await;
    host.close().await;
    assert!(server.calls().is_empty());
    assert!(
        server.received().iter().all(|message| message["result"].is_null()),
        "the late answer is not relayed"
    );
}

fn fail(host: &Host, dialog: &Value) {
    host.send(json!({"id": dialog, "error": {"code": -32603, "message": "No screen"}}));
}

#[tokio::test(start_paused = true)]
async fn a_dialog_is_withdrawn_when_the_inbox_decides_first() {
    let (rig @ Rig { inbox, host, .. }, call, dialog) = &ask(Setup::legacy()).await;
    inbox.decline(&inbox.open_id().await, None).await;
    assert_outcome(&host.response(call).await["result"], "declined");
    assert_withdrawn_for_good(rig, dialog).await;
}

#[tokio::test(start_paused = true)]
async fn a_dialog_is_withdrawn_when_the_call_is_cancelled() {
    let (rig @ Rig { inbox, host, .. }, call, dialog) = &ask(Setup::legacy()).await;
    host.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    assert_eq!(inbox.audited("unanswered").await["detail"], "withdrawn");
    assert_withdrawn_for_good(rig, dialog).await;
    assert!(host.responses(call).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_dialog_is_withdrawn_after_the_timeout_and_the_question_stays_in_the_inbox() {
    let (rig @ Rig { inbox, host, .. }, call, dialog) = &ask(Setup::legacy().timeout(20.0).no_wait()).await;
    pass(21.0).await;
    let id = assert_outcome(&host.responses(call)[0]["result"], "pending");
    assert_withdrawn_for_good(rig, dialog).await;
    assert_eq!(inbox.open_id().await, id);
}

#[tokio::test(start_paused = true)]
async fn via_host_a_dialog_is_withdrawn_after_the_timeout_and_nobody_answered() {
    let setup = Setup::legacy().timeout(20.0).via(Via::Host);
    let (rig @ Rig { inbox, host, .. }, call, dialog) = &ask(setup).await;
    pass(21.0).await;
    assert_outcome(&host.responses(call)[0]["result"], "unanswered");
    assert_withdrawn_for_good(rig, dialog).await;
    assert_eq!(inbox.audited("unanswered").await["detail"], "timeout");
}

#[tokio::test(start_paused = true)]
async fn a_dialog_may_stay_up_for_longer_than_the_wait() {
    let Rig { host, .. } = &rig(Setup::legacy().human().no_wait().person(Person::away())).await;
    let call = host.call("write", json!({}));
    until_true("progress, which starts well after the wait", || !host.progress().is_empty()).await;
    host.dialog(0).await.answer(approve());
    assert_ran(&call.await);
}

#[tokio::test(start_paused = true)]
async fn a_dialog_that_fails_leaves_the_question_in_the_inbox() {
    let (Rig { inbox, host, .. }, call, dialog) = &ask(Setup::legacy()).await;
    fail(host, dialog);
    inbox.audited("host_ignored").await;
    inbox.approve(&inbox.open_id().await).await;
    assert_ran(&host.response(call).await["result"]);
}

#[tokio::test(start_paused = true)]
async fn via_host_a_dialog_that_fails_is_no_answer() {
    let (Rig { inbox, host, .. }, call, dialog) = &ask(Setup::legacy().via(Via::Host)).await;
    fail(host, dialog);
    assert_outcome(&host.response(call).await["result"], "unanswered");
    assert_eq!(inbox.audited("unanswered").await["detail"], "host_failed");
}

#[tokio::test(start_paused = true)]
async fn a_dialog_may_decline_with_null_content() {
    let (Rig { host, .. }, call, dialog) = &ask(Setup::legacy()).await;
    host.send(json!({"id": dialog, "result": {"action": "decline", "content": null}}));
    assert_outcome(&host.response(call).await["result"], "declined");
}

#[tokio::test(start_paused = true)]
async fn a_decline_that_holds_a_yes_approves_nothing() {
    let (Rig { host, server, .. }, call, dialog) = &ask(Setup::legacy()).await;
    host.send(json!({"id": dialog, "result": merged(approve(), decline())}));
    assert_outcome(&host.response(call).await["result"], "declined");
    settle().await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_dialog_is_withdrawn_with_its_question_when_the_host_leaves() {
    let (Rig { inbox, host, server, .. }, ..) = &ask(Setup::legacy()).await;
    host.close().await;
    // A process's tasks end with it, so this must be on record already.
    let records = inbox.audit().await;
    let unanswered = records.iter().find(|record| record["event"] == "unanswered").unwrap();
    assert_eq!(unanswered["detail"], "withdrawn");
    assert!(inbox.list().await.is_empty());
    assert!(server.calls().is_empty());
}
