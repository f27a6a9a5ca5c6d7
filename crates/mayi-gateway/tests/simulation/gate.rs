//! How a question is put, where it goes, and whose answer counts.

use mayi_core::{Content, Outcome};
use mayi_inbox::{Channel, Decider};

use crate::support::*;

/// A host at which a person gives these answers in turn.
fn answering(era: Era, answers: impl IntoIterator<Item = Value>) -> Setup {
    Setup::new(era).human().person(Person::answers(answers))
}

#[tokio::test(start_paused = true)]
async fn a_dialog_shows_the_server_the_tool_the_arguments_and_one_required_choice() {
    for era in ERAS {
        let Rig { host, .. } = &rig(answering(era, [decline()]).named("notes")).await;
        let arguments =
            json!({"title": "Shopping", "body": "eggs\n\"milk\"", "trick": "a\u{202e}b\u{1b}[2J"});
        host.call("write", arguments).await;
        let dialog = host.dialog(0).await;
        let message = dialog.message();
        assert_matches(message.lines().next().unwrap(), "notes.*write");
        assert_matches(&message, r#"title.*Shopping[\s\S]*body[\s\S]*eggs\n.*"milk""#);
        assert!(!message.contains(['\u{202e}', '\u{1b}']), "{message:?}");

        let schema = &dialog.params["requestedSchema"];
        assert_eq!(schema["required"], json!(["decision"]));
        assert_eq!(Vec::from_iter(schema["properties"].as_object().unwrap().keys()), ["decision"]);
        let decision = &schema["properties"]["decision"];
        assert_eq!(decision["type"], "string");
        assert_eq!(decision["enum"], json!(["decline", "approve", "always"]));
        assert_eq!(decision.get("default"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_call_is_asked_about_again_since_an_approval_is_used_once() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(answering(era, [approve(), decline()])).await;
        assert_ran(&host.call("write", json!({"n": 1})).await);
        assert_outcome(&host.call("write", json!({"n": 1})).await, "declined");
        settle().await;
        assert_eq!(server.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_is_not_believed_when_it_answers_faster_than_a_person_could() {
    for era in ERAS {
        let setup = answering(era, [approve(), decline(), cancel()]).machine().no_wait();
        let Rig { inbox, host, server, .. } = &rig(setup).await;
        for n in 1..=3 {
            assert_outcome(&host.call("write", json!({"n": n})).await, "pending");
        }
        settle().await;
        assert_eq!(inbox.list().await.len(), 3);
        assert_eq!(inbox.events().await, ["asked", "host_ignored"].repeat(3));
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_accept_that_holds_no_decision_leaves_the_question_in_the_inbox() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(answering(era, [accept(json!({}))]).no_wait()).await;
        let id = assert_outcome(&host.call("write", json!({})).await, "pending");
        settle().await;
        assert_eq!(inbox.open_id().await, id);
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_declared_only_links_gets_no_form() {
    for era in ERAS {
        let setup = Setup::new(era).declares("elicitation", json!({"url": {}})).person(Person::away());
        let Rig { host, .. } = &rig(setup.no_wait()).await;
        assert_outcome(&host.call("write", json!({})).await, "pending");
        settle().await;
        assert_lacks(&json!(host.received()).to_string(), "elicitation/create");
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_declared_elicitation_without_modes_gets_a_form() {
    for era in ERAS {
        let Rig { host, .. } = &rig(answering(era, [approve()]).declares("elicitation", json!({}))).await;
        assert_ran(&host.call("write", json!({})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_its_word_counts_however_fast() {
    for era in ERAS {
        let setup = answering(era, [approve(), decline(), cancel()]).machine().via(Via::Host);
        let Rig { host, server, .. } = &rig(setup).await;
        assert_ran(&host.call("write", json!({})).await);
        assert_outcome(&host.call("write", json!({})).await, "declined");
        assert_outcome(&host.call("write", json!({})).await, "cancelled");
        settle().await;
        assert_eq!(server.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_the_inbox_neither_lists_nor_decides() {
    for era in ERAS {
        let setup = Setup::new(era).person(Person::away()).via(Via::Host);
        let Rig { inbox, host, .. } = &rig(setup.with(|options| options.allow_scripts = true)).await;
        let call = host.call("write", json!({}));
        let dialog = host.dialog(0).await;
        settle().await;
        assert!(inbox.list().await.is_empty());

        let id = string(&inbox.audited("asked").await["question"]);
        assert!(inbox.try_answer(&id, json!({"action": "accept"})).await.0 >= 400);
        let script = Decider::new("a script", Channel::Script);
        let refusal = inbox.store.decide(&id, Outcome::Accepted(Content::new()), &script).await.unwrap_err();
        assert_matches(&refusal.to_string(), "host's dialog");

        dialog.answer(decline());
        assert_outcome(&call.await, "declined");
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_without_elicitation_nobody_answered() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(Setup::new(era).via(Via::Host)).await;
        assert_outcome(&host.call("write", json!({})).await, "unanswered");
        settle().await;
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn via_host_an_accept_without_a_valid_decision_is_no_answer() {
    let answers = [
        json!({"action": "accept"}),
        accept(json!({})),
        accept(json!({"decision": "yes"})),
        accept(json!({"decision": true})),
        accept(json!({"decision": "APPROVE"})),
    ];
    for era in ERAS {
        let setup = Setup::new(era).person(Person::answers(answers.clone())).via(Via::Host);
        let Rig { inbox, host, server, .. } = &rig(setup).await;
        for _ in &answers {
            assert_outcome(&host.call("write", json!({})).await, "unanswered");
        }
        settle().await;
        assert_eq!(inbox.audited("unanswered").await["detail"], "invalid_answer");
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn via_inbox_the_host_is_never_asked() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(answering(era, [approve()]).via(Via::Inbox)).await;
        let call = host.call("write", json!({}));
        let id = inbox.open_id().await;
        pass(10.0).await;
        inbox.decline(&id, Some("Use the other folder")).await;
        let result = call.await;
        assert_outcome(&result, "declined");
        assert_matches(&text_of(&result), "Use the other folder");
        settle().await;
        assert!(host.dialogs().is_empty());
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_gets_rising_progress_while_it_waits() {
    for era in ERAS {
        let Rig { host, .. } = &rig(Setup::new(era)).await;
        host.call("write", json!({}));
        until_true("two progress notifications", || host.progress().len() >= 2).await;
        let progress = host.progress();
        assert!(progress[1]["progress"].as_f64().unwrap() > progress[0]["progress"].as_f64().unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn progress_goes_only_to_a_call_that_has_a_token() {
    let Rig { host, .. } = &rig(Setup::legacy()).await;
    host.start_call("write", json!({"n": 1}));
    host.start("tools/call", json!({"name": "write", "arguments": {"n": 2}, "_meta": {"progressToken": 0}}));
    host.next("notifications/progress", 1).await;
    for progress in host.progress() {
        assert_eq!(progress["progressToken"], 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_can_make_other_calls_while_one_waits() {
    for era in ERAS {
        let Rig { host, server, .. } = &rig(Setup::new(era).human().person(Person::away())).await;
        let first = host.call("write", json!({"n": 1}));
        let first_dialog = host.dialog(0).await;
        let second = host.call("write", json!({"n": 2}));
        assert_ran(&host.call("read", json!({})).await);
        host.dialog(1).await.answer(approve());
        assert_ran(&second.await);
        first_dialog.answer(decline());
        assert_outcome(&first.await, "declined");
        settle().await;
        assert_eq!(each(&server.calls(), "arguments"), json!([{}, {"n": 2}]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_audit_tells_who_decided_where_and_that_the_call_went_on() {
    let Rig { inbox, host, server, .. } = &rig(answering(Era::Legacy, [approve()]).named("notes")).await;
    let arguments = json!({"title": "Shopping", "api_key": "sk-very-secret"});
    assert_ran(&host.call("write", arguments.clone()).await);
    assert_eq!(server.calls()[0]["arguments"], arguments);

    let records = inbox.audit().await;
    let (asked, approved, forwarded) = (&records[0], &records[1], &records[2]);
    assert_eq!(asked["server"], "notes");
    assert_eq!(asked["tool"], "write");
    assert_eq!(asked["arguments"]["title"], "Shopping");
    assert_eq!(approved["event"], "approved");
    assert_eq!(approved["channel"], "host");
    assert_eq!(approved["by"], "test-host");
    assert!(approved["took_ms"].is_number());
    assert_eq!(forwarded["event"], "forwarded");
    assert_eq!(forwarded["question"], asked["question"]);
    assert_lacks(&json!(records).to_string(), "sk-very-secret");
    inbox.store.verify_audit().await.unwrap();
}
