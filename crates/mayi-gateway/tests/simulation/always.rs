//! Lasting grants, and their scopes.

use std::time::Duration;

use mayi_gateway::Via;
use mayi_inbox::{Channel, Decider};

use crate::card::{api, asked, bank, pay, post, question, risk_by_amount, sent};
use crate::support::*;

fn always(scope: Option<&str>) -> Value {
    merged(json!({"action": "accept", "grant": "always"}), scope.map_or(json!({}), |it| json!({"scope": it})))
}

fn run(line: &str) -> Value {
    json!({"command": line})
}

async fn shell(setup: Setup) -> Rig {
    rig(setup.server_config(json!({"tools": [{"name": "run"}]})).no_wait()).await
}

#[tokio::test(start_paused = true)]
async fn a_grant_on_a_pending_call_is_listed_and_revocable_at_once() {
    for span in ["connection", "hour", "always"] {
        let Rig { inbox, host, .. } = &shell(Setup::legacy()).await;
        let (id, _) = asked(inbox, host, "run", run("ls")).await;
        inbox.answer(&id, json!({"action": "accept", "grant": span})).await;
        let listed = api(inbox, "/grants", "", None).await.1;
        assert_eq!((&listed[0]["id"], &listed[0]["span"]), (&json!(id), &json!(span)));
        assert_matches(&string(&listed[0]["scope"]), "^`ls` in ");
        assert_ran(&host.call("run", run("ls src")).await);
        asked(inbox, host, "run", run("rm README.md")).await;

        assert_eq!(api(inbox, "/grants/{id}/revoke", &id, Some("{}")).await.0, 204);
        assert_ran(&host.call("run", run("ls")).await);
        assert!(inbox.store.grants().await.unwrap().is_empty(), "the approved call does not bring it back");
        asked(inbox, host, "run", run("ls src")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_settles_the_open_cards_that_it_covers_and_no_others() {
    let Rig { inbox, host, server, .. } = &shell(Setup::modern()).await;
    let mut ids = Vec::new();
    for line in ["ls", "ls src", "ls tests", "ls | wc", "ls /etc"] {
        ids.push(asked(inbox, host, "run", run(line)).await.0);
    }
    inbox.answer(&ids[0], always(None)).await;
    assert_eq!(each(&inbox.list().await, "id"), json!(ids[3..]));
    assert_eq!(question(inbox, &ids[1]).await["card"]["covered_by"], ids[0]);
    assert_eq!(post(inbox, &ids[1], always(None)).await.0, 409);
    assert_ran(&host.call("run", run("ls src")).await);

    // The second grant holds only what the first does not.
    inbox.answer(&ids[3], always(None)).await;
    let grants = inbox.store.grants().await.unwrap();
    let mut starts: Vec<_> = grants.iter().map(|grant| &grant.scope[..7]).collect();
    starts.sort();
    assert_eq!(starts, ["`ls` in", "`wc` in"]);
    assert_ran(&host.call("run", run("wc && ls")).await);

    api(inbox, "/grants/{id}/revoke", &ids[0], Some("{}")).await;
    asked(inbox, host, "run", run("ls tests")).await;
    assert_eq!(sent(server), json!([run("ls src"), run("wc && ls")]));
}

#[tokio::test(start_paused = true)]
async fn taking_a_yes_back_takes_its_grant_too() {
    let Rig { inbox, host, .. } = &shell(Setup::legacy()).await;
    let (id, _) = asked(inbox, host, "run", run("ls")).await;
    inbox.answer(&id, always(None)).await;
    inbox.decline(&id, None).await;
    assert_outcome(&host.call("run", run("ls")).await, "declined");
    asked(inbox, host, "run", run("ls src")).await;
}

#[tokio::test(start_paused = true)]
async fn a_scope_is_picked_by_its_name_and_outlasts_a_restart_and_a_pruning() {
    let Rig { world, inbox, host, setup, .. } = &bank(Era::Legacy, json!([])).await;
    let (id, card) = asked(inbox, host, "pay", pay(1)).await;
    assert_eq!(each(items(&card["scopes"]), "default"), json!([true, false, false]));
    assert_eq!(post(inbox, &id, always(Some("everything"))).await.0, 403);
    assert_eq!(post(inbox, &id, always(None)).await.0, 204);
    assert_ran(&host.call("pay", pay(1)).await);
    assert_ran(&host.call("pay", pay(1)).await);
    inbox.answer(&asked(inbox, host, "pay", pay(2)).await.0, always(Some("tool"))).await;
    host.close().await;

    pass(400.0 * 86_400.0).await;
    let pruned = inbox.store.prune(Duration::from_secs(60), &Decider::local(Channel::Script)).await.unwrap();
    assert!(pruned.records >= 8, "a lasting grant does not hold the audit back");
    assert_ran(&world.connect(setup).await.call("pay", pay(3)).await);
    assert_eq!(items(&api(inbox, "/grants", "", None).await.1).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn always_overrides_no_denial_no_risk_check_and_no_approvers() {
    let mut rules = json!([
        {"when": "args.to == 'mallory'", "action": "deny"},
        {"tool": "pay", "action": "ask", "risk": risk_by_amount()},
    ]);
    let Rig { inbox, host, .. } = &bank(Era::Legacy, rules.clone()).await;
    let (first, risky) =
        (asked(inbox, host, "pay", pay(1)).await.0, asked(inbox, host, "pay", pay(60)).await.0);
    inbox.answer(&first, always(Some("tool"))).await;
    assert_eq!(inbox.open_id().await, risky);
    assert_outcome(&host.call("pay", json!({"to": "mallory", "amount": 1})).await, "blocked");
    assert_ran(&host.call("pay", pay(2)).await);
    rules[1]["approvers"] = json!(["ann"]);
    host.process.save_config(&crate::card::with_rules(rules)).unwrap();
    assert_outcome(&host.call("pay", pay(3)).await, "pending");
}

#[tokio::test(start_paused = true)]
async fn a_dialog_offers_always_with_its_scope_and_that_counts_only_where_the_host_does() {
    for era in ERAS {
        let person = Person::answers([accept(json!({"decision": "always"}))]).taking(5.0);
        let setup = Setup::new(era).server_config(json!({"tools": [{"name": "run"}]})).person(person);
        let Rig { world, inbox, host, setup, .. } = &rig(setup).await;
        assert_ran(&host.call("run", run("ls")).await);
        assert_matches(&host.dialog(0).await.message(), "\"always\" also allows `ls` in ");
        assert_ran(&host.call("run", run("ls src")).await);
        assert_eq!(host.dialogs().len(), 1);
        asked(inbox, &world.connect(&setup.clone().via(Via::Inbox).no_wait()).await, "run", run("ls")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_says_always_by_itself_grants_nothing() {
    let person = Person::answers([accept(json!({"decision": "always"}))]);
    let Rig { inbox, host, .. } = &shell(Setup::legacy().person(person).machine()).await;
    assert_outcome(&host.call("run", run("ls")).await, "pending");
    assert!(inbox.store.grants().await.unwrap().is_empty());
}
