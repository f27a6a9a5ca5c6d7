//! Risk checks: thresholds, scores that move, and scorers that fail.

use mayi_core::Question;

use crate::support::*;

/// `mayi serve`, with a rule that allows the server `bank` subject to `scorer`. `risk` adds to that check.
/// A scorer may call the server `judge`.
async fn guarded(setup: Setup, scorer: Value, risk: Value) -> Rig {
    let world = World::new();
    let (server, judge) = (world.scripted(json!({})), world.scripted(json!({})));
    let check = merged(json!({"scorer": "it", "warnThreshold": 40, "blockThreshold": 80}), risk);
    let setup = setup.human().config(json!({
        "servers": {"bank": server.entry(), "judge": judge.entry()},
        "scorers": {"it": scorer},
        "rules": [{"server": "bank", "action": "allow", "risk": check}],
    }));
    let host = world.connect(&setup).await;
    Rig { inbox: world.inbox.clone(), world, server, host, setup }
}

fn judge() -> Value {
    json!({"type": "tool", "server": "judge", "tool": "write", "score": "result.risk", "reasons": "result.why"})
}

/// A script that makes the judge give this score.
fn verdict(score: Value) -> Value {
    json!({"result": {"content": [], "structuredContent": {"risk": score, "why": ["new payee"]}}})
}

/// An approval as a terminal shows it.
async fn described(inbox: &Inbox, id: &str) -> String {
    let entry = inbox.store.get(id).await.unwrap();
    let Question::Approval(approval) = &entry.question else { panic!("{id} is no approval") };
    approval.describe(&entry.server)
}

/// Tries each threshold on a scorer that gives a call its argument `score`, with the reason "new payee".
async fn assert_thresholds(scorer: Value, risk: Value) {
    for era in ERAS {
        for has_dialogs in [true, false] {
            let mut setup = Setup::new(era).no_wait();
            if has_dialogs {
                setup = setup.person(Person::answers([approve()]));
            }
            let Rig { inbox, host, server, .. } = &guarded(setup, scorer.clone(), risk.clone()).await;
            let pay = |score: &Value| host.call("bank__write", json!({"score": score}));
            assert_ran(&pay(&json!(39.9)).await);
            assert!(inbox.events().await.is_empty());

            for score in [json!(40), json!(79.9)] {
                let shown = if has_dialogs {
                    assert_ran(&pay(&score).await);
                    host.dialogs().last().unwrap().message()
                } else {
                    assert_outcome(&pay(&score).await, "pending");
                    let id = inbox.open_id().await;
                    let shown = described(inbox, &id).await;
                    inbox.approve(&id).await;
                    assert_ran(&pay(&score).await);
                    shown
                };
                assert!(shown.contains(&format!("Risk {score} of 100\n  • new payee")), "{shown}");
            }

            for score in items(&json!([80, 100, 101, -1, "0", null])) {
                assert_outcome(&pay(score).await, "blocked");
            }
            assert_matches(&string(&inbox.audited("blocked").await["detail"]), "Risk 80 of 100: new payee");
            pass(10.0).await;
            assert!(inbox.list().await.is_empty());
            assert_eq!(host.dialogs().len(), if has_dialogs { 2 } else { 0 });
            let paid = each(&server.calls(), "arguments");
            assert_eq!(paid, json!([{"score": 39.9}, {"score": 40}, {"score": 79.9}]));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_expressions_score_allows_warns_or_blocks_at_each_threshold() {
    let scorer = json!({"type": "expression", "score": "args.score", "reasons": [{"text": "new payee"}]});
    assert_thresholds(scorer, json!({})).await;
}

#[tokio::test(start_paused = true)]
async fn a_tools_score_allows_warns_or_blocks_at_each_threshold() {
    assert_thresholds(judge(), json!({"input": {"script": verdict(json!("{{ args.score }}"))}})).await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_tool_with_on_failure_ask_leaves_it_to_a_person_who_is_told_so() {
    let scorer = json!({"type": "tool", "tool": "bare", "timeout": 5});
    let risk = json!({"onFailure": "ask", "input": {"script": {"hold": true}}});
    let setup = Setup::legacy().person(Person::answers([refuse()]));
    let Rig { host, server, .. } = &guarded(setup, scorer, risk).await;
    assert_outcome(&host.call("bank__write", json!({})).await, "declined");
    assert_matches(&host.dialogs()[0].message(), r"Risk unknown\n.*took longer");
    pass(10.0).await;
    assert_eq!(each(&server.calls(), "name"), json!(["bare"]));
}

#[tokio::test(start_paused = true)]
async fn a_score_that_moves_while_a_person_decides_undoes_a_yes_but_not_a_no() {
    for (later, action, status) in
        [(0, "decline", "declined"), (60, "accept", "pending"), (90, "accept", "blocked")]
    {
        let script = merged(verdict(json!(50)), json!({"later": verdict(json!(later))}));
        let risk = json!({"input": {"script": script}});
        let Rig { inbox, host, server, .. } = &guarded(Setup::legacy().no_wait(), judge(), risk).await;
        let id = assert_outcome(&host.call("bank__write", json!({})).await, "pending");
        inbox.answer(&id, json!({"action": action})).await;
        assert_outcome(&host.call("bank__write", json!({})).await, status);
        pass(10.0).await;
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn the_audit_of_a_block_quotes_no_secret_argument() {
    let scorer =
        json!({"type": "expression", "score": "99", "reasons": [{"text": "Weak: {{ args.password }}"}]});
    let Rig { inbox, host, .. } = &guarded(Setup::legacy(), scorer, json!({})).await;
    assert_outcome(&host.call("bank__write", json!({"password": "hunter2"})).await, "blocked");
    let record = inbox.audited("blocked").await;
    assert_eq!(record["detail"], "a risk check blocked it");
    assert_lacks(&record.to_string(), "hunter2");
}
