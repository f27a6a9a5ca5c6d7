//! Editing a call's arguments before approving it.

use crate::card::{api, asked, bank, pay, post, question, risk_by_amount, sent, trail, with_rules};
use crate::support::*;

fn editable(edit: Value) -> Value {
    json!({"tool": "pay", "action": "ask", "edit": edit})
}

/// A yes to these arguments, in place of the call's.
fn instead(arguments: Value) -> Value {
    json!({"action": "accept", "arguments": arguments})
}

/// The same, for these changes to `pay(5)`.
fn edit(changes: Value) -> Value {
    instead(merged(pay(5), changes))
}

#[tokio::test(start_paused = true)]
async fn an_edit_runs_once_in_place_of_the_call_and_both_are_audited() {
    for era in ERAS {
        let Rig { world, inbox, host, server, setup } = &bank(era, json!([editable(json!(true))])).await;
        let (id, card) = asked(inbox, host, "pay", pay(5)).await;
        assert_eq!(card["editable"], json!(["to", "amount", "memo", "dryRun"]));
        let (_, refusal) = post(inbox, &id, edit(json!({"amount": 3, "password": "hunter2"}))).await;
        assert_eq!(refusal["fields"], json!({"password": "this argument may not be edited"}));
        assert_eq!(post(inbox, &id, edit(json!({"amount": 3, "memo": "lunch"}))).await.0, 204);
        assert_eq!(post(inbox, &id, edit(json!({"amount": 4}))).await.0, 409);

        host.process.crash();
        let next = world.connect(setup).await;
        let result = next.call("pay", pay(5)).await;
        assert_ran(&result);
        let edited = json!({"to": "ann", "amount": 3, "memo": "lunch"});
        assert_eq!(sent(server), json!([edited]));
        assert_matches(&text_of(&result), r#"The user edited.*\n"amount" is now 3\n"memo" is now "lunch"$"#);
        assert_eq!(
            result["_meta"]["mayi/edited"],
            json!({"changed": ["amount", "memo"], "arguments": edited})
        );
        assert_eq!(
            trail(&inbox.audit().await),
            json!([["asked", pay(5)], ["edited", edited], ["approved", null], ["forwarded", null]])
        );
        for arguments in [pay(5), edited] {
            assert_outcome(&next.call("pay", arguments).await, "pending");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_does_not_fit_is_refused_and_the_question_stays_open() {
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, json!([editable(json!(["amount"]))])).await;
    let (id, _) = asked(inbox, host, "pay", pay(5)).await;
    for (arguments, field, why) in [
        (pay(0), "amount", "minimum of 1"),
        (json!({"to": "ann", "amount": "3"}), "amount", "integer"),
        (json!({"to": "ann"}), "amount", "required"),
        (json!({"to": "bob", "amount": 5}), "to", "may not be edited"),
    ] {
        let (status, refusal) = post(inbox, &id, instead(arguments)).await;
        assert_eq!(status, 422);
        assert_eq!(Vec::from_iter(refusal["fields"].as_object().unwrap().keys()), [field]);
        assert_matches(&string(&refusal["fields"][field]), why);
    }
    for (text, status) in [
        (r#"{"action":"accept","arguments":[]}"#, 422),
        (r#"{"action":"accept","arguments":{"to":"ann","amount":1e999}}"#, 422),
        (r#"{"action":"accept","arguments":{"to":"ann","amount":1,"amount":2}}"#, 400),
        (r#"{"action":"accept","arguments":{"to":"ann","amount":1,"Amount":2}}"#, 400),
        (r#"{"action":"decline","arguments":{"to":"ann","amount":1}}"#, 400),
        (r#"{"action":"accept","arguments":{"to":"ann","amount":1},"grant":"hour"}"#, 400),
    ] {
        assert_eq!(api(inbox, "/questions/{id}/answer", &id, Some(text)).await.0, status, "{text}");
    }
    let (fixed, card) = asked(inbox, host, "refund", json!({"n": 1})).await;
    assert_eq!(card["editable"], json!([]));
    assert_eq!(post(inbox, &fixed, instead(json!({"n": 2}))).await.0, 403);
    pass(10.0).await;
    assert_eq!(items(&api(inbox, "/questions", "", None).await.1).len(), 2);
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn numbers_are_not_rounded_and_a_typed_secret_reaches_only_the_server() {
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, json!([editable(json!(true))])).await;
    let arguments = merged(pay(5), json!({"password": "old"}));
    let exact = r#"{"to":"ann","amount":123456789012345678901234567891,"password":"hunter2"}"#;
    let (id, _) = asked(inbox, host, "pay", arguments.clone()).await;
    let answer = format!(r#"{{"action":"accept","arguments":{exact}}}"#);
    assert_eq!(api(inbox, "/questions/{id}/answer", &id, Some(&answer)).await.0, 204);
    host.call("pay", arguments).await;
    assert!(server.lines().last().unwrap().contains(exact));

    let audit = serde_json::to_string(&inbox.store.audit(0).await.unwrap()).unwrap();
    let (_, stored) = inbox.request(&format!("/questions/{id}"), None).await;
    for text in [host.lines().last().unwrap(), &audit, &stored] {
        assert_matches(text, "123456789012345678901234567891");
        assert_lacks(text, "hunter2");
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_meets_the_rules_and_the_risk_check_again() {
    for era in ERAS {
        let rules = json!([
            {"when": "args.to == 'mallory'", "action": "deny"},
            {"when": "args.to == 'board'", "action": "ask", "message": "Pay the board?"},
            merged(editable(json!(true)), json!({"risk": risk_by_amount()})),
        ]);
        let Rig { inbox, host, server, .. } = &bank(era, rules).await;
        let tried = async |changes: Value| {
            let (id, _) = asked(inbox, host, "pay", pay(5)).await;
            assert_eq!(post(inbox, &id, edit(changes)).await.0, 204);
            (id, host.call("pay", pay(5)).await)
        };
        for changes in [json!({"to": "mallory"}), json!({"amount": 90})] {
            let (id, result) = tried(changes).await;
            assert_outcome(&result, "blocked");
            assert_matches(&text_of(&result), "The user edited");
            assert_matches(&string(&question(inbox, &id).await["card"]["overruled"]), "^as edited, ");
        }
        for (changes, action) in [(json!({"to": "board"}), "decline"), (json!({"amount": 50}), "accept")] {
            let (first, result) = tried(changes.clone()).await;
            let id = assert_outcome(&result, "pending");
            assert_ne!(id, first);
            let second = question(inbox, &id).await;
            assert_eq!(second["params"]["arguments"], merged(pay(5), changes));
            assert_eq!(second["card"]["grants"], json!([]));
            inbox.answer(&id, json!({"action": action})).await;
            pass(10.0).await;
            assert!(server.calls().is_empty());
            let last = host.call("pay", pay(5)).await;
            assert_matches(&text_of(&last), "The user edited");
            if action == "decline" {
                assert_outcome(&last, "declined");
            }
        }
        assert_ran(&tried(json!({"amount": 49})).await.1);
        assert_eq!(sent(server), json!([pay(50), pay(49)]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_rule_no_longer_permits_is_asked_about_again() {
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, json!([editable(json!(true))])).await;
    let (first, _) = asked(inbox, host, "pay", pay(5)).await;
    host.process.save_config(&with_rules(json!([editable(json!(false))]))).unwrap();
    inbox.answer(&first, instead(pay(6))).await;
    let (second, card) = asked(inbox, host, "pay", pay(5)).await;
    assert_eq!(question(inbox, &second).await["params"]["arguments"]["amount"], 6);
    assert_eq!(card["editable"], json!([]));
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_servers_error_says_that_the_call_was_edited() {
    let Rig { inbox, host, .. } = &bank(Era::Legacy, json!([editable(json!(true))])).await;
    let arguments = merged(pay(5), json!({"script": {"error": {"code": -32000, "message": "no funds"}}}));
    let (id, _) = asked(inbox, host, "pay", arguments.clone()).await;
    inbox.answer(&id, instead(merged(arguments.clone(), pay(7)))).await;
    let error = host.call("pay", arguments).error().await;
    assert_matches(&string(&error["message"]), r#"no funds\nThe user edited.*\n"amount" is now 7"#);
}
