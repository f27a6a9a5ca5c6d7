//! A question on a live connection: its deadline, its progress and its withdrawal.

use mayi::server::Settings;
use mayi::testing::Call;
use serde_json::{Value, json};

use crate::support::*;

fn question_id(call: &Call) -> Value {
    sent(call, "elicitation/create").last().unwrap()["id"].clone()
}

#[track_caller]
fn assert_withdrawn(call: &Call) {
    let notices = sent(call, "notifications/cancelled");
    assert_eq!(notices.len(), 1, "{call:?}");
    assert_eq!(notices[0]["params"]["requestId"], question_id(call));
}

#[tokio::test(start_paused = true)]
async fn a_slow_answer_is_used_and_progress_rises_meanwhile() {
    for probe in payment().legacy() {
        let call = probe.start().await.wait(seconds(95)).await.confirm().await.assert_see("Accepted");
        let reports = sent(&call, "notifications/progress");
        let values: Vec<_> = reports.iter().map(|it| it["params"]["progress"].as_f64().unwrap()).collect();
        assert!(values.len() > 9 && values.is_sorted_by(|a, b| a < b), "{call:?}");
        assert!(sent(&call, "notifications/cancelled").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_withdraws_the_question_and_is_not_a_no() {
    for probe in payment().legacy() {
        let call = probe.start().await.wait(seconds(299)).await.assert_elicits("Pay?");
        let call = call.wait(seconds(2)).await.assert_see("Unanswered(Timeout)");
        assert_withdrawn(&call);
        assert!(call.received().last().unwrap().get("result").is_some(), "{call:?}");
        let late = json!({"id": question_id(&call), "result": accept(yes())});
        call.send(late).await.wait(seconds(1)).await;
        assert_eq!(probe.effects.count("paid"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn one_deadline_covers_every_try() {
    let own =
        script(|ask, _| async move { Ok(format!("{:?}", ask.confirm("Go?").timeout(seconds(60)).await?)) });
    for probe in
        payment().with(Settings::default().timeout(seconds(60))).legacy().into_iter().chain(own.legacy())
    {
        let call =
            probe.start().await.wait(seconds(40)).await.respond(json!({})).await.assert_input_required();
        call.wait(seconds(21)).await.assert_see("Unanswered(Timeout)");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_withdraws_its_question_and_goes_no_further() {
    let careless = script(|ask, effects| async move {
        let _ = ask.confirm("Go?").await;
        Ok(effects.add("went on").to_string())
    });
    for probe in careless.legacy() {
        let call = probe.start().await.abandon().await;
        let late = json!({"id": question_id(&call), "result": accept(yes())});
        let call = call.send(late).await.wait(seconds(400)).await;
        assert_withdrawn(&call);
        assert!(call.result().is_null() && call.error().is_null(), "{call:?}");
        assert!(sent(&call, "notifications/progress").is_empty());
        assert_eq!(probe.effects.count("went on"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_that_the_handler_drops_is_withdrawn() {
    let impatient = script(|ask, _| async move {
        Ok(format!("{:?}", tokio::time::timeout(seconds(1), ask.confirm("Go?")).await.is_ok()))
    });
    for probe in impatient.legacy() {
        assert_withdrawn(&probe.start().await.wait(seconds(2)).await.assert_see("false"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_fails_has_not_said_no() {
    for probe in payment().legacy() {
        let call = probe.start().await;
        let error = json!({"id": question_id(&call), "error": {"code": -32603, "message": "no dialog"}});
        call.send(error).await.wait(seconds(1)).await.assert_see("Unanswered(HostFailed)");
    }
}
