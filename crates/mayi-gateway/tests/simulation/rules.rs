//! Rules in a config: their conditions, their times, and edits while a person decides.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_condition_that_cannot_be_evaluated_asks_even_for_a_read_only_tool_and_says_why() {
    let config = json!({"rules": [{"tool": "*", "when": "args.amount <= 100", "action": "allow"}]});
    let setup = Setup::legacy().no_wait().config(config).globs(&[], &[], &["*"]);
    let Rig { inbox, host, server, .. } = &rig(setup).await;
    for arguments in [json!({"amount": "5"}), json!({"amount": null}), json!({})] {
        assert_outcome(&host.call("read", arguments).await, "pending");
    }
    for question in inbox.open_questions(3).await {
        assert_matches(&string(&question["params"]["message"]), r"evaluated.*args\.amount");
    }
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_rules_question_expires_on_its_own_time() {
    let config = json!({"rules": [{"action": "ask", "expire": 20}]});
    let Rig { host, server, .. } = &rig(Setup::legacy().config(config)).await;
    assert_outcome(&host.call("read", json!({})).await, "unanswered");
    pass(10.0).await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_if_the_rules_change_while_a_person_decides_and_either_says_no() {
    for era in ERAS {
        for (action, answer, status) in [("deny", approve(), "blocked"), ("allow", refuse(), "declined")] {
            let setup = Setup::new(era).config(json!({})).person(Person::away()).human();
            let Rig { host, server, .. } = &rig(setup).await;
            let call = host.call("write", json!({}));
            let dialog = host.dialog(0).await;
            host.process.save_config(&json!({"rules": [{"action": action}]})).unwrap();
            pass(10.0).await;
            dialog.answer(answer);
            assert_outcome(&call.await, status);
            pass(10.0).await;
            assert!(server.calls().is_empty());
        }
    }
}
