//! Grants: what they cover, and how they end.

use std::time::Duration;

use jiff::Timestamp;
use mayi_inbox::{Channel, Decider};

use crate::card::{
    api, asked, balance_tool, bank, pay, pay_tool, post, risk_by_amount, sent, trail, with_rules,
};
use crate::support::*;

fn yes_for(span: &str) -> Value {
    json!({"action": "accept", "grant": span})
}

/// Gives a grant with a first payment, which starts it. Returns its id.
async fn grant(inbox: &Inbox, host: &Host, span: &str) -> String {
    let (id, _) = asked(inbox, host, "pay", pay(1)).await;
    assert_eq!(post(inbox, &id, yes_for(span)).await.0, 204);
    assert_ran(&host.call("pay", pay(1)).await);
    id
}

async fn grants(inbox: &Inbox) -> Vec<Value> {
    serde_json::from_value(api(inbox, "/grants", "", None).await.1).unwrap()
}

#[tokio::test(start_paused = true)]
async fn plain_approve_grants_nothing() {
    let Rig { inbox, host, .. } = &bank(Era::Legacy, json!([])).await;
    inbox.approve(&asked(inbox, host, "pay", pay(1)).await.0).await;
    assert_ran(&host.call("pay", pay(1)).await);
    asked(inbox, host, "pay", pay(2)).await;
    assert!(grants(inbox).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_hours_grant_covers_one_tool_of_one_server_until_revoked() {
    for era in ERAS {
        let Rig { world, inbox, host, server, setup } = &bank(era, json!([])).await;
        let id = grant(inbox, host, "hour").await;
        assert_ran(&host.call("pay", pay(2)).await);
        assert_ran(&world.connect(setup).await.call("pay", pay(3)).await);
        asked(inbox, host, "refund", json!({})).await;
        let another_bank = setup.clone().server(&world.scripted(json!({"tools": [pay_tool()]})));
        asked(inbox, &world.connect(&another_bank).await, "pay", pay(4)).await;

        let [listed] = &grants(inbox).await[..] else { panic!("expected one grant") };
        let facts = ["id", "server", "tool", "caller", "uses"].map(|key| &listed[key]);
        assert_eq!(json!(facts), json!([id, "bank", "pay", "local", 2]));
        let time = |key: &str| string(&listed[key]).parse::<Timestamp>().unwrap().as_millisecond();
        assert_eq!(time("expires_at") - time("granted_at"), 3_600_000);

        let operator = Decider::new("an operator", Channel::Script);
        inbox.store.prune(Duration::ZERO, &operator).await.unwrap();
        inbox.store.revoke_grant(&id, &operator).await.unwrap();
        let refusal = inbox.store.revoke_grant(&id, &operator).await.unwrap_err();
        assert_matches(&refusal.to_string(), "no grant .* is in force");
        asked(inbox, host, "pay", pay(5)).await;
        assert_eq!(sent(server), json!([pay(1), pay(2), pay(3)]));

        let mut records = inbox.audit().await;
        records.retain(|record| record["question"] == id);
        assert_eq!(
            trail(&records[2..]),
            json!([
                ["granted", null],
                ["forwarded", null],
                ["grant_used", pay(2)],
                ["grant_used", pay(3)],
                ["grant_revoked", null]
            ])
        );
        inbox.store.verify_audit().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_connections_grant_is_its_own_and_ends_with_it() {
    for crashes in [false, true] {
        let Rig { world, inbox, host, server, setup } = &bank(Era::Legacy, json!([])).await;
        grant(inbox, host, "connection").await;
        asked(inbox, &world.connect(setup).await, "pay", pay(2)).await;
        assert_ran(&host.call("pay", pay(3)).await);
        if crashes {
            host.process.crash();
        } else {
            host.close().await;
        }
        asked(inbox, &world.connect(setup).await, "pay", pay(4)).await;
        if crashes {
            until("the lease to end", async || inbox.store.grants().await.unwrap().is_empty().then_some(()))
                .await;
        }
        assert!(grants(inbox).await.is_empty());
        assert_eq!(inbox.audited("grant_ended").await["detail"], "its connection ended");
        assert_eq!(sent(server), json!([pay(1), pay(3)]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_beats_no_denial_no_risk_verdict_and_no_other_rule() {
    let mut rules = json!([
        {"when": "args.to == 'mallory'", "action": "deny"},
        {"when": "args.to == 'board' or args.memo | default(0) > 1", "action": "ask"},
        {"tool": "pay", "action": "ask", "risk": risk_by_amount()},
    ]);
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, rules.clone()).await;
    grant(inbox, host, "hour").await;
    assert_ran(&host.call("pay", pay(49)).await);
    for arguments in [json!({"to": "mallory", "amount": 1}), pay(90), json!({"to": "ann"})] {
        assert_outcome(&host.call("pay", arguments).await, "blocked");
    }
    asked(inbox, host, "pay", json!({"to": "board", "amount": 1})).await;
    for arguments in [pay(50), merged(pay(1), json!({"memo": "no number"}))] {
        let (id, card) = asked(inbox, host, "pay", arguments).await;
        assert_eq!(card["grants"], json!([]));
        assert_eq!(post(inbox, &id, yes_for("hour")).await.0, 403);
    }
    rules[2]["grant"] = json!(["connection"]);
    host.process.save_config(&with_rules(rules)).unwrap();
    assert_eq!(asked(inbox, host, "pay", pay(2)).await.1["grants"], json!(["connection"]));
    assert_eq!(sent(server), json!([pay(1), pay(49)]));
}

#[tokio::test(start_paused = true)]
async fn a_grant_does_not_undo_a_no() {
    let Rig { inbox, host, .. } = &bank(Era::Legacy, json!([])).await;
    inbox.decline(&asked(inbox, host, "pay", pay(9)).await.0, None).await;
    let id = grant(inbox, host, "connection").await;
    assert_outcome(&host.call("pay", pay(9)).await, "declined");
    for status in [204, 404] {
        assert_eq!(api(inbox, "/grants/{id}/revoke", &id, Some("{}")).await.0, status);
    }
    asked(inbox, host, "pay", pay(2)).await;
}

#[tokio::test(start_paused = true)]
async fn a_grant_lapses_for_good_when_the_tools_definition_changes() {
    let Rig { inbox, host, .. } = &bank(Era::Legacy, json!([])).await;
    grant(inbox, host, "hour").await;
    let becomes = async |tool: Value| {
        let changed = json!({"method": "notifications/tools/list_changed"});
        host.call("balance", emits(&[changed], json!({"tools": [tool, balance_tool()]}))).await;
    };
    // The order of its keys is no change.
    becomes(json!({"inputSchema": pay_tool()["inputSchema"], "name": "pay"})).await;
    assert_ran(&host.call("pay", pay(2)).await);
    becomes(merged(pay_tool(), json!({"description": "Pays twice."}))).await;
    asked(inbox, host, "pay", pay(3)).await;
    becomes(pay_tool()).await;
    asked(inbox, host, "pay", pay(4)).await;
    assert_eq!(inbox.audited("grant_ended").await["detail"], "the tool's definition changed");
}
