//! Flows: how a run asks, branches, ends and goes on.

use crate::support::*;

/// `mayi serve` with the server `notes`, and a flow `go` of these blocks.
pub(crate) async fn flow_rig(setup: Setup, blocks: Value) -> Rig {
    let world = World::new();
    let server = world.scripted(json!({}));
    let flow = json!({"name": "go", "description": "Goes.", "blocks": blocks});
    let setup = setup.human().config(json!({"servers": {"notes": server.entry()}})).flow(&flow);
    let host = world.connect(&setup).await;
    Rig { inbox: world.inbox.clone(), world, server, host, setup }
}

/// A block that sends its id to the server, in a call that needs no approval.
pub(crate) fn note(id: &str) -> Value {
    json!({"type": "call_tool", "id": id, "server": "notes", "tool": "read", "arguments": {"text": id}})
}

/// What such blocks have sent.
pub(crate) fn noted(server: &Scripted) -> Vec<String> {
    server.calls().iter().map(|call| string(&call["arguments"]["text"])).collect()
}

fn sure() -> Value {
    let schema = &form("", json!({"confirm": {"type": "boolean"}}))["requestedSchema"];
    json!({"type": "elicit_input", "id": "sure", "message": "Go?", "requestedSchema": schema})
}

fn confirm(yes: bool) -> Value {
    accept(json!({"confirm": yes}))
}

fn end(value: Value) -> Value {
    json!({"type": "return", "id": "end", "value": value})
}

#[tokio::test(start_paused = true)]
async fn a_decline_a_cancel_and_a_no_each_end_a_flow() {
    for era in ERAS {
        let setup = Setup::new(era).person(Person::answers([decline(), cancel(), confirm(false)]));
        let Rig { host, server, .. } = &flow_rig(setup, json!([note("before"), sure(), note("after")])).await;
        for status in ["declined", "cancelled", "declined"] {
            let result = host.call("go", json!({})).await;
            assert_outcome(&result, status);
            assert_matches(&text_of(&result), "elicitation declined/cancelled");
        }
        pass(10.0).await;
        assert_eq!(noted(server), ["before", "before", "before"]);
    }
}

#[tokio::test(start_paused = true)]
async fn on_decline_lets_a_flow_branch_on_a_no() {
    for era in ERAS {
        let blocks = json!([
            merged(sure(), json!({"onDecline": "continue"})),
            merged(note("yes"), json!({"when": "sure.accepted"})),
            end(json!("{{sure.action}}")),
        ]);
        let person = Person::answers([cancel(), confirm(false), confirm(true)]);
        let Rig { host, server, .. } = &flow_rig(Setup::new(era).person(person), blocks).await;
        for action in ["cancel", "decline", "accept"] {
            assert_eq!(text_of(&host.call("go", json!({})).await), action);
        }
        assert_eq!(noted(server), ["yes"]);
    }
}

#[tokio::test(start_paused = true)]
async fn silence_is_no_branch() {
    for era in ERAS {
        let question = merged(sure(), json!({"onDecline": "continue", "timeoutSeconds": 30}));
        let Rig { host, server, .. } = &flow_rig(Setup::new(era), json!([question, note("after")])).await;
        assert_outcome(&host.call("go", json!({})).await, "unanswered");
        pass(10.0).await;
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_a_flow_goes_on_with_what_it_had() {
    for era in ERAS {
        let mut quote = note("quote");
        quote["arguments"]["script"] = json!({"result": {"content": [], "structuredContent": {"n": 1}}});
        let question = merged(sure(), json!({"message": "Quote {{quote.n}}?"}));
        let blocks = json!([quote, question, note("use"), end(json!({"n": "{{quote.n}}"}))]);
        let Rig { world, inbox, host, server, setup } = &flow_rig(Setup::new(era).no_wait(), blocks).await;
        assert_outcome(&host.call("go", json!({})).await, "pending");
        host.process.crash();
        inbox.answer(&inbox.open_id().await, confirm(true)).await;
        let result = world.connect(setup).await.call("go", json!({})).await;
        assert_eq!(result["structuredContent"], json!({"n": 1}));
        assert_eq!(noted(server), ["quote", "use"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flows_link_needs_consent() {
    for era in ERAS {
        let url = "https://example.com/pay?for={{tool_input.what}}";
        let blocks = json!([{"type": "elicit_url", "id": "pay", "message": "Pay", "url": url}, note("paid")]);
        let person = Person::answers([decline(), json!({"action": "accept"})]);
        let setup = Setup::new(era).declares("elicitation", json!({"url": {}})).person(person);
        let Rig { host, server, .. } = &flow_rig(setup, blocks).await;
        assert_outcome(&host.call("go", json!({"what": "a&b"})).await, "declined");
        assert_eq!(text_of(&host.call("go", json!({"what": "a&b"})).await), "The flow finished.");
        assert_eq!(host.dialogs()[0].params["url"], "https://example.com/pay?for=a%26b");
        assert_eq!(noted(server), ["paid"]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_state_of_a_finished_run_starts_anything() {
    let blocks = json!([note("before"), sure(), note("after")]);
    let Rig { host, server, .. } = &flow_rig(Setup::modern().shows_forms(), blocks).await;
    let call =
        async |more| host.request("tools/call", merged(json!({"name": "go", "arguments": {}}), more)).await;
    let retry = async |asked: &Value| {
        let state = &asked["result"]["requestState"];
        call(json!({"requestState": state, "inputResponses": {"sure": confirm(true)}})).await
    };
    let (first, second) = (call(json!({})).await, call(json!({})).await);
    assert_eq!(text_of(&retry(&first).await["result"]), "The flow finished.");
    assert_eq!(retry(&first).await["error"]["code"], -32602);
    assert_matches(&text_of(&retry(&second).await["result"]), "has ended");
    pass(10.0).await;
    assert_eq!(noted(server), ["before", "after"]);
}

#[tokio::test(start_paused = true)]
async fn identical_calls_at_once_each_get_their_own_run() {
    let setup = Setup::legacy().person(Person::answers([confirm(true)]));
    let Rig { host, server, .. } = &flow_rig(setup, json!([note("before"), sure(), note("after")])).await;
    for call in [host.call("go", json!({})), host.call("go", json!({}))] {
        assert_ran(&call.await);
    }
    assert_eq!(noted(server), ["before", "after", "before", "after"]);
    assert_eq!(host.dialogs().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_call_ends_its_run() {
    let setup = Setup::legacy().person(Person::away());
    let Rig { host, server, .. } = &flow_rig(setup, json!([note("before"), sure()])).await;
    let call = host.call("go", json!({}));
    let dialog = host.dialog(0).await;
    call.cancel();
    host.call("go", json!({}));
    host.dialog(1).await;
    assert!(dialog.is_withdrawn());
    assert_eq!(noted(server), ["before", "before"]);
}
