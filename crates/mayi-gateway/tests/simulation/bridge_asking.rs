//! A server's question takes the path of an approval: `--via`, pending, the audit. And its answer is checked.

use crate::bridge_support::*;
use crate::support::*;

fn asks_replicas(server_era: Era) -> Value {
    let fields = json!({"n": {"type": "integer", "minimum": 1, "maximum": 9}});
    asks(server_era, &[form("How many replicas?", fields)])
}

fn asks_secret(server_era: Era, field: &str) -> Value {
    asks(server_era, &[form("Sign in", json!({field: {"type": "string"}}))])
}

/// The elicitation capability that the server was last given.
fn declared(server: &Scripted) -> Option<Value> {
    let modern = server.calls().pop().unwrap()["_meta"].get(CAPABILITIES_KEY).cloned();
    let legacy = || server.all("initialize").pop().unwrap()["params"]["capabilities"].take();
    modern.unwrap_or_else(legacy).get("elicitation").cloned()
}

/// A legacy server hears of it as an error. A modern one is not called again, and the host is told.
async fn assert_unanswered(server: &Scripted, server_era: Era, call: Call) {
    // A longer wait would let the dialog's timeout give the same ending.
    pass(1.0).await;
    if server_era == Era::Legacy {
        assert!(server.answers()[0]["error"].is_object());
    } else {
        assert!(call.is_over());
        assert_outcome(&call.await, "unanswered");
    }
    assert_only_errors(server).await;
}

#[tokio::test(start_paused = true)]
async fn via_auto_declares_both_modes_and_lists_the_dialogs_question_in_the_inbox_too() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).human().person(Person::away());
        let Rig { inbox, host, server, .. } = &rig(setup).await;
        let call = host.call("read", asks_city(server_era));
        let dialog = host.dialog(0).await;
        answer_in_inbox(inbox, "Which city?", oslo()).await;
        if era == Era::Legacy {
            pass(5.0).await;
            assert!(dialog.is_withdrawn());
        } else {
            dialog.answer(accept(json!({"city": "Too late"})));
        }
        assert_eq!(answers_in(&call.await), json!([oslo()]));
        assert_eq!(declared(server), Some(both_modes()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_decline_or_cancel_faster_than_a_person_leaves_the_question_open_but_an_accept_counts() {
    for (era, server_era) in PAIRS {
        let person = Person::answers([decline(), cancel(), oslo()]);
        let Rig { inbox, host, .. } = &rig(between(era, server_era).machine().person(person)).await;
        for (index, city) in ["Rome", "Bern"].into_iter().enumerate() {
            let call = host.call("read", asks_city(server_era));
            host.dialog(index).await;
            pass(5.0).await;
            let answer = accept(json!({"city": city}));
            answer_in_inbox(inbox, "Which city?", answer.clone()).await;
            assert_eq!(answers_in(&call.await), json!([answer]));
        }
        assert_eq!(answers_in(&host.call("read", asks_city(server_era)).await), json!([oslo()]));
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_declares_only_what_the_host_did_and_takes_its_word_however_fast() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).machine().via(Via::Host).person(Person::answers([decline()]));
        let Rig { host, server, .. } = &rig(setup).await;
        assert_eq!(answers_in(&host.call("read", asks_city(server_era)).await), json!([decline()]));
        assert_eq!(declared(server), Some(json!({"form": {}})));
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_without_a_dialog_declares_nothing_and_fails_at_once() {
    for (era, server_era) in PAIRS {
        let Rig { host, server, .. } = &rig(between(era, server_era).via(Via::Host)).await;
        let call = host.call("read", asks_city(server_era));
        pass(1.0).await;
        assert!(call.is_over());
        if server_era == Era::Legacy {
            assert_unanswered(server, server_era, call).await;
        } else {
            let error = call.error().await;
            assert_eq!(error["code"], if era == Era::Modern { -32021 } else { -32603 });
            assert_matches(&string(&error["message"]), "elicitation");
        }
        assert_eq!(declared(server), None);
    }
}

#[tokio::test(start_paused = true)]
async fn via_inbox_leaves_the_host_out() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).human().via(Via::Inbox).person(Person::answers([oslo()]));
        let Rig { inbox, host, .. } = &rig(setup).await;
        let call = host.call("read", asks_city(server_era));
        pass(5.0).await;
        answer_in_inbox(inbox, "Which city?", decline()).await;
        assert_eq!(answers_in(&call.await), json!([decline()]));
        assert!(host.dialogs().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn via_inbox_keeps_from_the_server_an_answer_that_the_host_sends_in_advance() {
    let setup = between(Era::Modern, Era::Modern).shows_forms().via(Via::Inbox).no_wait();
    let Rig { host, server, .. } = &rig(setup).await;
    let arguments = &asks_city(Era::Modern);
    let in_advance = json!({"inputResponses": {"q0": oslo()}});
    assert_outcome(&round(host, "read", arguments, in_advance.clone()).await["result"], "pending");
    round(host, "read", arguments, merged(in_advance, json!({"requestState": "opaque/+="}))).await;
    pass(1.0).await;
    assert!(server.answers().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_question_that_expires_is_unanswered_not_declined() {
    for (era, server_era) in PAIRS {
        let Rig { inbox, host, server, .. } = &rig(between(era, server_era).expire(30.0)).await;
        let call = host.call("read", asks_city(server_era));
        pass(30.0).await;
        assert_unanswered(server, server_era, call).await;
        assert!(inbox.list().await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_dialog_that_stays_up_too_long_is_taken_down_and_the_server_is_not_told_no() {
    let setup = between(Era::Legacy, Era::Legacy).shows_forms().via(Via::Host).timeout(30.0);
    let Rig { host, server, .. } = &rig(setup).await;
    host.start_call("read", asks_city(Era::Legacy));
    let dialog = host.next("elicitation/create", 0).await;
    pass(31.0).await;
    assert_eq!(host.all("notifications/cancelled")[0]["params"]["requestId"], dialog["id"]);
    assert!(first_answer(server).await["error"].is_object());
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_the_inbox_does_not_cut_a_dialog_short() {
    let setup = between(Era::Legacy, Era::Modern).human().wait(10.0).person(Person::away());
    let Rig { host, .. } = &rig(setup).await;
    let slow = host.call("read", asks_city(Era::Modern));
    let dialog = host.dialog(0).await;
    // A later question that only the inbox can ask has used up the same wait.
    assert_outcome(&host.call("read", asks_secret(Era::Modern, "password")).await, "pending");
    dialog.answer(oslo());
    assert_eq!(answers_in(&slow.await), json!([oslo()]));
}

#[tokio::test(start_paused = true)]
async fn the_audit_says_that_a_form_was_answered_and_not_with_what() {
    for (era, server_era) in PAIRS {
        let person = Person::answers([accept(json!({"city": "Ouagadougou"}))]);
        let Rig { world, inbox, host, .. } = &rig(between(era, server_era).human().person(person)).await;
        host.call("read", asks_city(server_era)).await;
        settle().await;
        let records = inbox.audit().await;
        let is_the_answer = |record: &Value| record["kind"] == "form" && record["channel"] == "host";
        assert!(records.iter().any(is_the_answer), "{records:?}");
        assert_lacks(&audit_and_stderr(world).await, "Ouagadougou");
        inbox.store.verify_audit().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_invalid_answer_is_asked_again_with_the_reason() {
    for (era, server_era) in PAIRS {
        let person = Person::answers([json!({}), json!({"n": 12}), json!({"n": 3})].map(accept));
        let Rig { host, server, .. } = &rig(between(era, server_era).human().person(person)).await;
        host.call("read", asks_replicas(server_era)).await;
        assert_eq!(server.answers(), [accept(json!({"n": 3}))]);
        let dialogs = host.dialogs();
        assert_matches(&dialogs[1].message(), "(?i)required");
        assert_matches(&dialogs[2].message(), "9");
        for dialog in dialogs {
            assert_matches(&dialog.message(), r"How many replicas\?");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn after_three_invalid_answers_only_the_inbox_asks() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).human().no_wait().person(Person::answers([accept(json!({}))]));
        let Rig { inbox, host, server, .. } = &rig(setup).await;
        let arguments = asks_replicas(server_era);
        assert_outcome(&host.call("read", arguments.clone()).await, "pending");
        pass(5.0).await;
        assert_eq!(host.dialogs().len(), 3);
        assert!(server.answers().is_empty());

        answer_in_inbox(inbox, "How many replicas?", accept(json!({"n": 3}))).await;
        collect(host, &arguments).await;
        assert_eq!(host.dialogs().len(), 3);
        assert_eq!(server.answers(), [accept(json!({"n": 3}))]);
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_takes_three_invalid_answers_for_no_answer() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).via(Via::Host).person(Person::answers([accept(json!({}))]));
        let Rig { host, server, .. } = &rig(setup).await;
        assert_unanswered(server, server_era, host.call("read", asks_replicas(server_era))).await;
        assert_eq!(host.dialogs().len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_form_that_asks_for_a_secret_goes_to_the_inbox_alone_and_its_value_is_not_logged() {
    for (era, server_era) in PAIRS {
        let person = Person::answers([accept(json!({"password": "from-the-host"}))]);
        let Rig { world, inbox, host, .. } = &rig(between(era, server_era).human().person(person)).await;
        let call = host.call("read", asks_secret(server_era, "password"));
        pass(5.0).await;
        let answer = accept(json!({"password": "correct-horse"}));
        answer_in_inbox(inbox, "Sign in", answer.clone()).await;
        assert_eq!(answers_in(&call.await), json!([answer]));
        settle().await;
        assert!(host.dialogs().is_empty());
        assert_lacks(&audit_and_stderr(world).await, "correct-horse");
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_leaves_a_form_that_asks_for_a_secret_unanswered() {
    for (era, server_era) in PAIRS {
        let setup = between(era, server_era).via(Via::Host).person(Person::away());
        let Rig { host, server, .. } = &rig(setup).await;
        assert_unanswered(server, server_era, host.call("read", asks_secret(server_era, "api_key"))).await;
        assert!(host.dialogs().is_empty());
    }
}
