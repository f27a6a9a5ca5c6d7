//! Questions that outlast their call: pending, joining, collecting and expiry.

use std::collections::HashSet;

use mayi_core::{Content, Outcome};
use mayi_inbox::{Channel, Decider};

use crate::support::*;

/// Makes a call that must return *pending*, and returns its question's id.
async fn pending(host: &Host, tool: &str, arguments: Value) -> String {
    assert_outcome(&host.call(tool, arguments).await, "pending")
}

#[tokio::test(start_paused = true)]
async fn the_identical_call_joins_its_question_and_collects_the_approval_once() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(Setup::new(era).no_wait().named("notes")).await;
        let id = pending(host, "write", json!({"a": 1, "b": {"c": 2, "d": 3}})).await;
        let reordered = json!({"b": {"d": 3, "c": 2}, "a": 1});
        assert_eq!(pending(host, "write", reordered.clone()).await, id);
        let question = inbox.open_question().await;
        assert_eq!(question["id"], id);
        assert_eq!(question["kind"], "approval");
        assert_eq!(question["server"], "notes");
        assert_eq!(question["params"]["name"], "write");

        inbox.approve(&id).await;
        pass(10.0).await;
        assert!(server.calls().is_empty(), "an approval alone runs nothing");
        assert_ran(&host.call("write", reordered.clone()).await);
        assert_ne!(pending(host, "write", reordered).await, id);
        assert_eq!(server.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_identical_call_collects_a_decline_with_its_reason() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(Setup::new(era).no_wait()).await;
        let id = pending(host, "write", json!({})).await;
        inbox.decline(&id, Some("Wrong folder")).await;
        let result = host.call("write", json!({})).await;
        assert_eq!(assert_outcome(&result, "declined"), id);
        assert_matches(&text_of(&result), "Wrong folder");
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_hears_that_nobody_answered_when_the_question_expires() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(Setup::new(era).expire(30.0)).await;
        let id = assert_outcome(&host.call("write", json!({})).await, "unanswered");
        assert_eq!(inbox.audited("unanswered").await["detail"], "expired");
        assert_eq!(inbox.try_answer(&id, json!({"action": "accept"})).await.0, 409);
        assert!(inbox.list().await.is_empty());
        assert!(server.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_only_the_identical_call() {
    let Rig { world, inbox, host, server, setup } = &rig(Setup::legacy().no_wait()).await;
    let arguments = json!({"n": 1});
    inbox.approve(&pending(host, "write", arguments.clone()).await).await;

    for other in
        [json!({"n": 2}), json!({"n": "1"}), json!({"N": 1}), json!({"n": 1, "more": null}), json!({})]
    {
        pending(host, "write", other).await;
    }
    pending(host, "bare", arguments.clone()).await;
    for changed in [
        setup.clone().host_name("another-host"),
        setup.clone().server(&world.scripted(json!({}))),
        setup.clone().named("another"),
        setup.clone().via(Via::Inbox),
    ] {
        pending(&world.connect(&changed).await, "write", arguments.clone()).await;
    }
    assert!(server.calls().is_empty());
    assert_ran(&world.connect(setup).await.call("write", arguments).await);
}

#[tokio::test(start_paused = true)]
async fn numbers_that_a_double_cannot_tell_apart_are_different_calls() {
    let Rig { host, .. } = &rig(Setup::legacy().no_wait()).await;
    let numbers = ["18446744073709551616", "18446744073709551617", "0.1", "0.10000000000000000001"];
    let mut questions = HashSet::new();
    for (id, n) in numbers.iter().enumerate() {
        let params = format!(r#"{{"name":"write","arguments":{{"n":{n}}}}}"#);
        host.send_line(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#));
        questions.insert(assert_outcome(&host.response(&json!(id)).await["result"], "pending"));
    }
    assert_eq!(questions.len(), numbers.len());
}

#[tokio::test(start_paused = true)]
async fn identical_calls_that_race_from_two_processes_share_one_approval() {
    let Rig { world, inbox, host, server, setup } = &rig(Setup::legacy().no_wait()).await;
    let hosts = [host, &world.connect(setup).await];
    inbox.approve(&pending(host, "write", json!({})).await).await;
    let calls: Vec<_> = (0..20).map(|n| hosts[n % 2].call("write", json!({}))).collect();
    let mut successes = 0;
    for call in calls {
        successes += usize::from(call.await["isError"] != true);
    }
    assert_eq!(successes, 1);
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_pending_question_outlives_its_host_and_can_be_approved_with_no_mayi_running() {
    let Rig { world, inbox, host, server, setup } = &rig(Setup::legacy().no_wait()).await;
    let id = pending(host, "write", json!({})).await;
    host.close().await;
    assert_eq!(inbox.open_id().await, id);
    inbox.approve(&id).await;
    assert_ran(&world.connect(setup).await.call("write", json!({})).await);
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_was_used_stays_used_after_a_crash() {
    let Rig { world, inbox, host, server, setup } = &rig(Setup::legacy().no_wait()).await;
    let arguments = json!({"script": {"hold": true}});
    inbox.approve(&pending(host, "write", arguments.clone()).await).await;
    host.call("write", arguments.clone());
    until_true("the call to be forwarded", || !server.calls().is_empty()).await;
    host.process.crash();
    pending(&world.connect(setup).await, "write", arguments).await;
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_script_cannot_approve_unless_the_asking_process_allowed_it() {
    let Rig { world, inbox, host, server, setup } = &rig(Setup::legacy().no_wait()).await;
    let id = pending(host, "write", json!({})).await;
    let lax = world.connect(&setup.clone().with(|options| options.allow_scripts = true)).await;
    assert_eq!(pending(&lax, "write", json!({})).await, id);
    let script = Decider::new("a script", Channel::Script);
    let refusal = inbox.store.decide(&id, Outcome::Accepted(Content::new()), &script).await.unwrap_err();
    assert_matches(&refusal.to_string(), "terminal");
    assert_eq!(pending(host, "write", json!({})).await, id);
    assert!(server.calls().is_empty());
}
