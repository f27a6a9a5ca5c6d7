//! A handler that runs again from the top behaves as one that waited.

use mayi::server::ErrorKind;
use mayi::{Ask, Error};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_memo_is_computed_once_for_each_call() {
    let planned = script(|ask, effects| async move {
        let (plan, _) =
            ask.remember("plan", || async { (effects.add("plan"), vec![Some(0.1), None]) }).await?;
        let _ = ask.confirm(format!("Plan {plan}?")).await?;
        let _ = ask.confirm(format!("Really plan {plan}?")).await?;
        Ok(format!("ran plan {plan}"))
    });
    for probe in planned.everywhere() {
        for plan in ["plan 1", "plan 2"] {
            probe.start().await.confirm().await.assert_elicits(plan).confirm().await.assert_see(plan);
        }
        assert_eq!(probe.effects.count("plan"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_memo_is_neither_cut_off_nor_computed_twice() {
    let busy = script(|ask, effects| async move {
        let slow = || {
            ask.remember("slow", || async {
                let count = effects.add("began");
                tokio::time::sleep(seconds(5)).await;
                count
            })
        };
        Ok(format!("{:?}", tokio::try_join!(ask.confirm("Go?"), slow(), slow())?))
    });
    for probe in busy.everywhere() {
        probe.start().await.confirm().await.assert_see("(Accepted(()), 1, 1)");
    }
}

#[tokio::test]
async fn a_failure_is_not_remembered_and_a_bad_memo_is_named() {
    let flaky = script(|ask, _| async move {
        let failed = ask.try_remember::<u8, _>("k", || async { Err(Error::new("busy")) }).await;
        let second = ask.remember("k", || async { 2 }).await;
        let lossy = ask.remember("nan", || async { f64::NAN }).await;
        let cyclic = ask.try_remember("self", || ask.remember("self", || async { 1 })).await;
        Ok(format!("{} {} {} {}", failed.unwrap_err(), second?, lossy.unwrap_err(), cyclic.unwrap_err()))
    });
    for probe in flaky.everywhere() {
        let call = probe.start().await.assert_see("busy 2 The memo nan cannot be read back");
        call.assert_see("memo self needs itself");
    }
}

async fn asked_inside(ask: &Ask, key: &str) -> Result<bool, Error> {
    ask.try_remember(key, || async { Ok(ask.confirm("Next?").await?.is_yes()) }).await
}

#[tokio::test]
async fn an_answer_inside_a_memo_is_not_reused_by_a_like_question() {
    let steps = script(|ask, _| async move {
        let (first, second) = (asked_inside(&ask, "a").await?, asked_inside(&ask, "b").await?);
        Ok(format!("{first} {second} {:?}", ask.confirm("Next?").await?))
    });
    for probe in steps.everywhere() {
        probe.start().await.confirm().await.decline().await.cancel().await.assert_see("true false Cancelled");
    }
}

#[tokio::test]
async fn two_memos_that_need_the_same_question_ask_it_once() {
    let shared = script(|ask, _| async move {
        let outer = |key| ask.try_remember(key, || asked_inside(&ask, "shared"));
        Ok(format!("{:?}", tokio::try_join!(outer("a"), outer("b"))?))
    });
    for probe in shared.everywhere() {
        probe.start().await.confirm().await.assert_see("(true, true)");
    }
}

#[tokio::test]
async fn a_question_whose_text_or_form_changed_is_asked_again() {
    let text = script(|ask, effects| async move {
        let price = effects.add("run").min(2);
        Ok(format!("{price} {:?}", ask.confirm(format!("Pay {price}?")).key("q").await?))
    });
    for probe in text.modern() {
        let call = probe.start().await.assert_elicits("Pay 1?").confirm().await.assert_elicits("Pay 2?");
        call.decline().await.assert_see("2 Declined");
    }
    let form = script(|ask, effects| async move {
        Ok(format!("{:?}", ask.choose("Which?", 0..=effects.add("run").min(2)).await?))
    });
    for probe in form.modern() {
        let call = probe.start().await.respond(json!({"choice": "0"})).await.assert_elicits("Which?");
        call.respond(json!({"choice": "2"})).await.assert_see("Accepted(2)");
    }
}

#[tokio::test]
async fn a_rejected_answer_does_not_come_back_when_its_rule_relents() {
    let fickle = script(|ask, effects| async move {
        let rule = |_: &()| if effects.add("check") == 1 { Err("locked") } else { Ok(()) };
        Ok(format!("{:?}", ask.confirm("Go?").validate(rule).await?))
    });
    for probe in fickle.everywhere() {
        probe.start().await.confirm().await.assert_elicits("locked").decline().await.assert_see("Declined");
    }
}

fn looping() -> Script {
    script(|ask, _| async move {
        let mut count = 0;
        while ask.confirm("More?").key("q").await?.is_yes() {
            count += 1;
        }
        Ok(format!("{count} more"))
    })
}

#[tokio::test]
async fn each_turn_of_a_loop_is_its_own_question() {
    for probe in looping().everywhere() {
        probe.start().await.confirm().await.confirm().await.decline().await.assert_see("2 more");
    }
}

#[tokio::test]
async fn rounds_are_bounded() {
    for probe in looping().limit("rounds", 2).modern() {
        probe.start().await.confirm().await.confirm().await.assert_error().assert_see("limit rounds");
    }
}

#[tokio::test]
async fn a_suspension_cannot_be_swallowed() {
    let careless = script(|ask, effects| async move {
        let first = ask.confirm("One?").await.ok();
        effects.add("past one");
        let second = ask.confirm("Two?").await.map(|it| it.is_yes()).unwrap_or_default();
        effects.add("past two");
        Ok(format!("{first:?} {second}"))
    });
    for probe in careless.everywhere() {
        let call = probe.start().await.assert_elicits("One?");
        assert_eq!(probe.effects.count("past one"), 0);
        let call = call.decline().await.assert_elicits("Two?");
        assert_eq!(probe.effects.count("past two"), 0);
        call.confirm().await.assert_see("Some(Declined) true");
    }
}

#[tokio::test]
async fn a_spawned_task_can_ask() {
    let spawning = script(|ask, _| async move {
        let task = tokio::spawn(async move { ask.confirm("Go?").await });
        Ok(format!("{:?}", task.await.unwrap()?))
    });
    for probe in spawning.everywhere() {
        probe.start().await.assert_elicits("Go?").confirm().await.assert_see("Accepted");
    }
}

#[tokio::test]
async fn an_answer_sent_before_its_question_is_ignored() {
    for probe in payment().everywhere() {
        probe.send(json!({"inputResponses": {"q": accept(yes())}})).await.assert_elicits("Pay?");
        assert_eq!(probe.effects.count("paid"), 0);
    }
}

#[tokio::test]
async fn a_retry_answers_only_what_is_open() {
    let three = script(|ask, _| async move {
        let (a, b) = tokio::try_join!(ask.confirm("A?").key("a"), ask.confirm("B?").key("b"))?;
        Ok(format!("{a:?} {b:?} {:?}", ask.confirm("C?").key("c").await?))
    });
    for probe in three.modern() {
        let (mut call, yes) = (probe.start().await, accept(yes()));
        let rounds = [
            (json!({}), &["a", "b"][..]),
            (json!({"a": {"action": "decline"}, "c": yes, "other": yes}), &["b"]),
            (json!({"a": yes, "b": yes, "c": yes}), &["c"]),
        ];
        for (responses, open) in rounds {
            let state = &call.result()["requestState"];
            call = probe.send(json!({"requestState": state, "inputResponses": responses})).await;
            assert_eq!(call.result()["inputRequests"].as_object().unwrap().keys().collect::<Vec<_>>(), open);
        }
        call.cancel().await.assert_see("Declined Accepted(()) Cancelled");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_outlives_its_request_can_neither_ask_nor_compute() {
    let leaky = script(|ask, effects| async move {
        tokio::spawn(async move {
            tokio::time::sleep(seconds(1)).await;
            let errors = [ask.confirm("Go?").await.err(), ask.remember("late", || async {}).await.err()];
            for _ in errors.iter().flatten().filter(|error| error.kind() == ErrorKind::Ended) {
                effects.add("ended");
            }
        });
        Ok("done".into())
    });
    for probe in leaky.everywhere() {
        let call = probe.start().await.wait(seconds(2)).await.assert_see("done");
        assert_eq!((probe.effects.count("ended"), sent(&call, "elicitation/create").len()), (2, 0));
    }
}
