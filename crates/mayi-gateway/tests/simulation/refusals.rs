//! Until a call has run, a no stops it. A machine's yes does not count.

use crate::bridge_support::{retry, round};
use crate::flows::{flow_rig, note, noted};
use crate::support::*;

/// A flow's block that asks this form.
fn asking(properties: Value) -> Value {
    let schema = &form("", properties)["requestedSchema"];
    json!({"type": "elicit_input", "id": "sure", "message": "Restart?", "requestedSchema": schema})
}

fn confirmation() -> Value {
    asking(json!({"confirm": {"type": "boolean"}}))
}

/// A flow of this block and a last one, whose host is checked for answering by itself.
async fn checked_flow(setup: Setup, block: Value) -> Rig {
    let mut rig = flow_rig(setup, json!([block, note("after")])).await;
    rig.setup = rig.setup.with(|options| options.reflex = std::time::Duration::from_millis(500));
    rig.host = rig.world.connect(&rig.setup).await;
    rig
}

#[tokio::test(start_paused = true)]
async fn a_flow_stops_on_a_no_however_its_field_is_titled_or_described() {
    let fields = [
        ("confirm", json!({"type": "boolean", "title": "Restart now?"}), json!(false)),
        ("confirm", json!({"type": "boolean", "description": "This can not be undone."}), json!(false)),
        ("neustart", json!({"type": "boolean", "title": "Nicht warten"}), json!(false)),
        ("choice", json!({"type": "string", "enum": ["Restart", "Cancel"]}), json!("Cancel")),
    ];
    for era in ERAS {
        for (name, field, no) in &fields {
            let setup = Setup::new(era).person(Person::answers([accept(json!({*name: no}))]));
            let blocks = json!([asking(json!({*name: field})), note("after")]);
            let Rig { host, server, .. } = &flow_rig(setup, blocks).await;
            assert_outcome(&host.call("go", json!({})).await, "declined");
            assert!(server.calls().is_empty(), "{field}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_flow_goes_on_after_a_false_that_its_author_calls_data() {
    let question = merged(asking(json!({"notify": {"type": "boolean"}})), json!({"dataFields": ["notify"]}));
    let setup = Setup::legacy().person(Person::answers([accept(json!({"notify": false}))]));
    let Rig { host, server, .. } = &flow_rig(setup, json!([question, note("after")])).await;
    assert_ran(&host.call("go", json!({})).await);
    assert_eq!(noted(server), ["after"]);
}

#[tokio::test(start_paused = true)]
async fn a_no_in_a_modern_dialog_stops_a_call_that_the_inbox_approved_meanwhile() {
    // The last one comes after the dialog's time is over.
    for (no, status, seconds) in
        [(decline(), "declined", 5.0), (refuse(), "declined", 5.0), (cancel(), "cancelled", 400.0)]
    {
        let Rig { inbox, host, server, .. } = &rig(Setup::modern().person(Person::away())).await;
        let call = host.call("write", json!({}));
        let dialog = host.dialog(0).await;
        inbox.approve(&inbox.open_id().await).await;
        pass(seconds).await;
        dialog.answer(no);
        assert_outcome(&call.await, status);
        assert_eq!(inbox.events().await, ["asked", "approved", status]);
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_machines_no_does_not_replace_a_persons_yes() {
    let person = Person::answers([decline()]).taking(0.2);
    let Rig { inbox, host, .. } = &rig(Setup::modern().person(person)).await;
    let call = host.call("write", json!({}));
    inbox.approve(&inbox.open_id().await).await;
    assert_ran(&call.await);
    assert_eq!(inbox.events().await, ["asked", "approved", "forwarded"]);
}

#[tokio::test(start_paused = true)]
async fn an_unticked_box_in_a_modern_dialog_stops_a_flow_that_the_inbox_confirmed_meanwhile() {
    let Rig { inbox, host, server, .. } =
        &checked_flow(Setup::modern().person(Person::away()), confirmation()).await;
    let call = host.call("go", json!({}));
    let dialog = host.dialog(0).await;
    inbox.answer(&inbox.open_id().await, accept(json!({"confirm": true}))).await;
    pass(5.0).await;
    dialog.answer(accept(json!({"confirm": false})));
    assert_outcome(&call.await, "declined");
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_no_in_the_inbox_replaces_a_yes_until_the_call_has_come_for_it() {
    let Rig { inbox, host, server, .. } = &rig(Setup::legacy().no_wait()).await;
    let id = assert_outcome(&host.call("write", json!({})).await, "pending");
    inbox.approve(&id).await;
    inbox.decline(&id, Some("On second thoughts")).await;
    assert_eq!(inbox.try_answer(&id, json!({"action": "accept"})).await.0, 409);
    assert_matches(&text_of(&host.call("write", json!({})).await), "On second thoughts");
    assert!(server.calls().is_empty());

    let id = assert_outcome(&host.call("write", json!({})).await, "pending");
    inbox.approve(&id).await;
    assert_ran(&host.call("write", json!({})).await);
    assert_eq!(inbox.try_answer(&id, decline()).await.0, 409);
}

#[tokio::test(start_paused = true)]
async fn a_no_to_a_flow_does_not_queue_behind_an_identical_call_that_waits_for_the_inbox() {
    let Rig { inbox, host, server, .. } = &checked_flow(Setup::modern().shows_forms(), confirmation()).await;
    let first = round(host, "go", &json!({}), json!({})).await;
    let second = round(host, "go", &json!({}), json!({})).await;
    let id = inbox.open_id().await;
    // Nobody reads that fast, so this call goes on waiting.
    let reflex = retry(&first, accept(json!({"confirm": true})));
    host.start("tools/call", merged(json!({"name": "go", "arguments": {}}), reflex));
    pass(5.0).await;

    let refusal =
        host.start("tools/call", merged(json!({"name": "go", "arguments": {}}), retry(&second, decline())));
    pass(1.0).await;
    assert_eq!(inbox.try_answer(&id, accept(json!({"confirm": true}))).await.0, 409);
    assert_outcome(&host.response(&refusal).await["result"], "declined");
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_host_that_accepts_a_flows_confirmation_or_link_in_no_time_is_not_believed() {
    let link = json!({"type": "elicit_url", "id": "pay", "message": "Pay", "url": LINK_URL});
    for era in ERAS {
        for (block, yes) in
            [(confirmation(), accept(json!({"confirm": true}))), (link.clone(), json!({"action": "accept"}))]
        {
            let person = Person::answers([yes.clone()]).taking(0.003);
            let setup = Setup::new(era).shows_forms_and_links().person(person);
            let Rig { inbox, host, server, .. } = &checked_flow(setup, block).await;
            let call = host.call("go", json!({}));
            pass(10.0).await;
            assert_eq!(inbox.events().await, ["asked", "host_ignored"]);
            assert!(server.calls().is_empty());
            inbox.answer(&inbox.open_id().await, yes).await;
            assert_ran(&call.await);
            assert_eq!(noted(server), ["after"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_accepts_a_risk_confirmation_in_no_time_is_not_believed() {
    let check = json!({"type": "risk_check", "id": "risk", "scorer": "fixed", "warnThreshold": 50, "blockThreshold": 90});
    let flow = json!({"name": "go", "description": "Goes.", "blocks": [check]});
    let config = json!({"scorers": {"fixed": {"type": "expression", "score": "60"}}});
    for era in ERAS {
        let world = World::new();
        let person = Person::answers([approve()]).taking(0.003);
        let host = world.connect(&Setup::new(era).config(config.clone()).flow(&flow).person(person)).await;
        assert_outcome(&host.call("go", json!({})).await, "pending");
        assert_eq!(world.inbox.events().await, ["asked", "host_ignored"]);
    }
}

#[tokio::test(start_paused = true)]
async fn elicit_confirm_takes_a_yes_at_a_persons_pace_or_from_mayi_call_and_no_other() {
    // The yes is the last option of the dialog's one field.
    let agreeing = Person::new(|params| {
        let (name, field) = params["requestedSchema"]["properties"].as_object()?.iter().next()?;
        let options = field.get("enum").cloned().unwrap_or_else(|| each(items(&field["oneOf"]), "const"));
        Some(accept(json!({name: items(&options).last()?})))
    });
    for era in ERAS {
        for (host_name, seconds, counts) in
            [("test-host", 0.003, false), ("test-host", 2.0, true), ("mayi", 0.003, true)]
        {
            let world = World::new();
            let setup = Setup::new(era).host_name(host_name).person(agreeing.clone().taking(seconds));
            let call = world.connect(&setup).await.call("elicit_confirm", json!({"message": "Deploy?"}));
            pass(10.0).await;
            assert_eq!(call.is_over(), counts);
            if !counts {
                world.inbox.decline(&world.inbox.open_id().await, None).await;
            }
            assert_eq!(call.await["structuredContent"]["confirmed"], counts);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_dialog_no_longer_counts_once_its_rule_says_inbox() {
    let rules = |via| json!({"rules": [{"tool": "write", "action": "ask", "via": via}]});
    for era in ERAS {
        let Rig { inbox, host, server, .. } =
            &rig(Setup::new(era).config(rules("auto")).person(Person::away())).await;
        let call = host.call("write", json!({}));
        let dialog = host.dialog(0).await;
        host.process.save_config(&rules("inbox")).unwrap();
        pass(5.0).await;
        dialog.answer(approve());
        pass(5.0).await;
        assert!(server.calls().is_empty());
        assert_eq!(host.dialogs().len(), 1);

        inbox.approve(&string(&inbox.list().await.last().unwrap()["id"])).await;
        assert_ran(&call.await);
        assert_eq!(server.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_whose_modern_dialog_would_hold_its_agent_is_led_to_the_legacy_era() {
    for name in ["claude-code", "codex-mcp-client"] {
        let Rig { world, setup, .. } = &rig(Setup::legacy().host_name(name).person(Person::away())).await;
        let modern = setup.clone().era(Era::Modern);
        assert_eq!(world.start(&modern).unwrap().open().await["error"]["code"], -32601);
        // It gets no dialog then, or its dialog alone decides.
        for via in [Via::Inbox, Via::Host] {
            world.connect(&modern.clone().via(via)).await;
        }

        let host = world.connect(setup).await;
        let call = host.call("write", json!({}));
        let dialog = host.dialog(0).await;
        world.inbox.approve(&world.inbox.open_id().await).await;
        assert_ran(&call.await);
        assert!(dialog.is_withdrawn());
    }
}
