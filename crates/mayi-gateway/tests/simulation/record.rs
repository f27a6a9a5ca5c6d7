//! The record of how calls ended.

use crate::card::{asked, question};
use crate::support::*;

fn recording_all() -> Setup {
    Setup::legacy().config(
        json!({"settings": {"record": "all"}, "rules": [{"id": "b", "tool": "bare", "action": "allow"}]}),
    )
}

async fn records(inbox: &Inbox, event: &str) -> Vec<Value> {
    pass(1.0).await;
    inbox.whole_audit().await.into_iter().filter(|record| record["event"] == event).collect()
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_is_recorded_with_how_it_ended() {
    for era in ERAS {
        let Rig { inbox, host, .. } = &rig(Setup::new(era).no_wait()).await;
        for (script, ending) in [
            (json!({}), "succeeded"),
            (json!({"result": {"content": [], "isError": true}}), "failed"),
            (json!({"error": {"code": -32000, "message": "No"}}), "failed"),
            (json!({"hold": true}), "unknown"),
        ] {
            let arguments = json!({"script": script});
            let (id, _) = asked(inbox, host, "write", arguments.clone()).await;
            inbox.approve(&id).await;
            let call = host.call("write", arguments);
            pass(1.0).await;
            if ending == "unknown" {
                call.cancel();
            }
            let last = records(inbox, "ended").await.pop().unwrap();
            assert_eq!((&last["question"], &last["outcome"]), (&json!(id), &json!(ending)));
            assert_eq!(question(inbox, &id).await["card"]["ending"], ending);
        }
        assert_ran(&host.call("read", json!({})).await);
        assert!(records(inbox, "ran").await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn all_records_why_a_call_ran_masked_and_bounded() {
    let Rig { inbox, host, .. } = &rig(recording_all().globs(&[], &[], &["write"])).await;
    assert_ran(&host.call("read", json!({"path": "a", "password": "hunter2"})).await);
    assert_ran(
        &host.call("bare", json!({"path": "b", "token": "hunter2", "text": "x".repeat(100_000)})).await,
    );
    assert_ran(&host.call("write", json!({})).await);
    host.close().await;
    let ran = records(inbox, "ran").await;
    assert_eq!(each(&ran, "detail"), json!(["read-only", "by rule `b` (line 1)", "by --allow"]));
    assert_eq!(ran[1]["arguments"]["path"], "b");
    let text = json!(ran).to_string();
    assert!(text.len() < 2_000 && !text.contains("hunter2"), "{text}");
    inbox.store.verify_audit().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_away_delays_no_allowed_call_and_gets_its_records_later() {
    let Rig { inbox, host, .. } = &rig(recording_all()).await;
    host.process.change_store(|store| store.is_away = true);
    let start = tokio::time::Instant::now();
    for _ in 0..500 {
        assert_ran(&host.call("bare", json!({})).await);
    }
    assert!(start.elapsed().as_secs() < 10, "no call waited for the store");
    pass(10.0).await;
    host.process.change_store(|store| store.is_away = false);
    assert_eq!(records(inbox, "ran").await.len(), 500);
}

#[tokio::test(start_paused = true)]
async fn a_confirmation_is_recorded_with_its_question_and_answer() {
    let world = World::new();
    let host = world.connect(&Setup::legacy()).await;
    let call = host.call("elicit_confirm", json!({"message": "Ship it?", "labels": {"cancel": "Hold"}}));
    world.inbox.answer(&world.inbox.open_id().await, accept(json!({"value": "cancel"}))).await;
    call.await;
    assert_eq!(each(&world.inbox.audit().await, "detail"), json!(["Ship it?", "Hold", null]));
}
