//! A rule's budget.

use crate::card::{asked, bank, pay, question, sent};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_count_is_shared_by_processes_and_slides() {
    let rules = json!([{"tool": "pay", "action": "allow", "limit": {"count": 3, "per": "hour"}}]);
    let Rig { world, inbox, host, server, setup } = &bank(Era::Legacy, rules).await;
    let other = &world.connect(setup).await;
    assert_ran(&host.call("pay", pay(1)).await);
    pass(1_800.0).await;
    let calls = [host.call("pay", pay(2)), other.call("pay", pay(3)), host.call("pay", pay(4))];
    for call in calls {
        call.await;
    }
    assert_eq!(items(&sent(server)).len(), 3);
    let waiting = inbox.open_question().await;
    assert_matches(&string(&waiting["params"]["message"]), "over the limit of rule 1 .*3 calls per hour");
    assert_eq!(waiting["card"]["grants"], json!([]));

    // There is room again, and the no still stands.
    inbox.decline(&string(&waiting["id"]), None).await;
    pass(1_801.0).await;
    assert_outcome(&host.call("pay", waiting["params"]["arguments"].clone()).await, "declined");
    assert_ran(&host.call("pay", pay(5)).await);
    inbox.approve(&asked(inbox, host, "pay", pay(6)).await.0).await;
    assert_ran(&host.call("pay", pay(6)).await);
}

#[tokio::test(start_paused = true)]
async fn a_sum_is_exact_and_cannot_be_refilled() {
    let limit = json!({"sum": "args.amount", "max": 0.3, "per": "1d", "over": "deny"});
    let Rig { host, .. } = &bank(Era::Modern, json!([{"action": "allow", "limit": limit}])).await;
    for amount in [json!(-5), json!("0.1"), json!(null), json!(0.31)] {
        assert_outcome(&host.call("pay", json!({"amount": amount})).await, "blocked");
    }
    for amount in [0.1, 0.2, 0.0] {
        assert_ran(&host.call("pay", json!({"amount": amount})).await);
    }
    assert_matches(&text_of(&host.call("pay", json!({"amount": 1e-9})).await), "0.3 of args.amount per day");
}

#[tokio::test(start_paused = true)]
async fn on_a_rule_that_asks_it_caps_what_is_approved_edited_or_granted() {
    let limit = json!({"sum": "args.amount", "max": 100, "per": "day"});
    let Rig { inbox, host, server, .. } =
        &bank(Era::Legacy, json!([{"action": "ask", "edit": true, "limit": limit}])).await;
    let (edited, _) = asked(inbox, host, "pay", pay(1)).await;
    inbox.answer(&edited, json!({"action": "accept", "arguments": pay(101)})).await;
    assert_outcome(&host.call("pay", pay(1)).await, "blocked");
    assert_matches(&string(&question(inbox, &edited).await["card"]["overruled"]), "over the limit");

    inbox
        .answer(&asked(inbox, host, "pay", pay(60)).await.0, json!({"action": "accept", "grant": "hour"}))
        .await;
    assert_ran(&host.call("pay", pay(60)).await);
    assert_ran(&host.call("pay", pay(40)).await);
    assert_outcome(&host.call("pay", pay(1)).await, "blocked");
    assert_eq!(sent(server), json!([pay(60), pay(40)]));
}

#[tokio::test(start_paused = true)]
async fn without_the_store_nothing_runs_on_a_budget() {
    let rules = json!([{"action": "allow", "limit": {"count": 3, "per": 60}}]);
    let Rig { host, server, .. } = &bank(Era::Legacy, rules).await;
    host.process.change_store(|store| store.is_away = true);
    assert_outcome(&host.call("pay", pay(1)).await, "unanswered");
    assert!(server.calls().is_empty());
}
