//! A modern host's approval: `input_required`, and the sealed state that comes back with the answer.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::support::*;

fn setup() -> Setup {
    Setup::modern().shows_forms().human().no_wait()
}

fn write() -> Value {
    json!({"name": "write", "arguments": {"title": "A private title"}})
}

async fn send(host: &Host, params: &Value) -> Value {
    host.request("tools/call", params.clone()).await
}

/// Makes a call that must be asked about. Returns the params of the retry that gives `answer`.
async fn ask(host: &Host, answer: Value) -> Value {
    let result = &send(host, &write()).await["result"];
    assert_eq!(result["resultType"], "input_required");
    let requests = result["inputRequests"].as_object().unwrap();
    assert_eq!(requests.len(), 1);
    let (key, request) = requests.iter().next().unwrap();
    assert_eq!(request["method"], "elicitation/create");
    merged(write(), json!({"inputResponses": {key: answer}, "requestState": result["requestState"]}))
}

async fn assert_refused(host: &Host, params: &Value) {
    let reply = send(host, params).await;
    assert_eq!(reply["error"]["code"], -32602, "{reply}");
}

#[tokio::test(start_paused = true)]
async fn state_moved_to_another_server_or_host_runs_nothing() {
    let Rig { world, host, server, setup, .. } = &rig(setup()).await;
    let retry = ask(host, approve()).await;
    let other = world.scripted(json!({}));
    assert_refused(&world.connect(&setup.clone().server(&other)).await, &retry).await;
    assert_refused(&world.connect(&setup.clone().host_name("another-host")).await, &retry).await;
    settle().await;
    assert!(server.calls().is_empty());
    assert!(other.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn state_that_carried_a_decline_cannot_carry_an_approval_afterwards() {
    let Rig { host, server, .. } = &rig(setup()).await;
    let mut retry = ask(host, decline()).await;
    let result = &send(host, &retry).await["result"];
    assert_outcome(result, "declined");
    assert_eq!(result["resultType"], "complete");
    for answer in retry["inputResponses"].as_object_mut().unwrap().values_mut() {
        *answer = approve();
    }
    assert_refused(host, &retry).await;
    settle().await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_answer_without_state_approves_nothing() {
    let Rig { host, server, .. } = &rig(setup()).await;
    let answer = json!({"inputResponses": ask(host, approve()).await["inputResponses"]});
    for params in [write(), json!({"name": "bare"})] {
        let result = &send(host, &merged(params, answer.clone())).await["result"];
        if result["resultType"] != "input_required" {
            assert_outcome(result, "pending");
        }
    }
    settle().await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn state_without_an_answer_approves_nothing() {
    let Rig { inbox, host, server, .. } = &rig(setup()).await;
    let state = json!({"requestState": ask(host, approve()).await["requestState"]});
    send(host, &merged(write(), state)).await;
    settle().await;
    assert_eq!(inbox.list().await.len(), 1);
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_decline_in_the_inbox_beats_a_later_approval_from_the_host() {
    let Rig { inbox, host, server, .. } = &rig(setup()).await;
    let retry = ask(host, approve()).await;
    inbox.decline(&inbox.open_id().await, None).await;
    assert_outcome(&send(host, &retry).await["result"], "declined");
    settle().await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_retry_works_against_a_restarted_mayi() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let retry = ask(host, approve()).await;
    host.close().await;
    assert_eq!(inbox.list().await.len(), 1);
    assert_ran(&send(&world.connect(setup).await, &retry).await["result"]);
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_host_cannot_read_the_state_and_the_server_does_not_get_it() {
    let Rig { inbox, host, server, .. } = &rig(setup()).await;
    let retry = ask(host, approve()).await;
    let secrets = format!("{}|private title", inbox.open_id().await);
    let state = string(&retry["requestState"]);
    assert_lacks(&state, &secrets);
    for part in state.split('.') {
        assert_lacks(&String::from_utf8_lossy(&URL_SAFE_NO_PAD.decode(part).unwrap()), &secrets);
    }

    assert_ran(&send(host, &retry).await["result"]);
    let mut forwarded = server.calls().remove(0);
    forwarded.as_object_mut().unwrap().remove("_meta");
    assert_eq!(forwarded, write());
}
