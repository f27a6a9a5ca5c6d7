//! Each kind of question, and each way that it ends.

use mayi::server::Settings;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn only_an_explicit_yes_confirms() {
    let refusals = [
        (json!({"action": "decline"}), "Declined"),
        (json!({"action": "decline", "content": null}), "Declined"),
        (json!({"action": "decline", "content": yes()}), "Declined"),
        (json!({"action": "cancel", "content": yes()}), "Cancelled"),
        (accept(json!({"confirm": "no"})), "Declined"),
    ];
    for probe in payment().everywhere() {
        for (result, outcome) in &refusals {
            probe.start().await.assert_elicits("Pay?").respond_with(result.clone()).await.assert_see(outcome);
        }
        assert_eq!(probe.effects.count("paid"), 0);
        probe.start().await.respond(yes()).await.assert_ok().assert_see("Accepted");
        assert_eq!(probe.effects.count("paid"), 1);
    }
}

#[tokio::test]
async fn a_malformed_answer_is_asked_again_and_then_fails() {
    let malformed = [
        json!({"action": "accept"}),
        accept(json!({})),
        accept(json!({"confirm": "maybe"})),
        accept(json!(["yes"])),
        json!({"action": "approve", "content": yes()}),
        json!({}),
    ];
    for probe in payment().everywhere() {
        for result in &malformed {
            let call = probe.start().await.respond_with(result.clone()).await.assert_elicits("was not valid");
            let call = call.respond_with(result.clone()).await.assert_elicits("Pay?");
            call.respond_with(result.clone())
                .await
                .assert_error()
                .assert_see("No valid answer came in 3 tries");
        }
        assert_eq!(probe.effects.count("paid"), 0);
    }
}

#[tokio::test]
async fn a_choice_gives_back_the_option_itself() {
    let double = script(|ask, _| async move {
        Ok(format!("{:?}", ask.choose("How many?", [8, 16]).await?.map(|count| count * 2)))
    });
    for probe in double.everywhere() {
        let call = probe.start().await;
        assert_eq!(params(&call)["requestedSchema"]["properties"]["choice"]["enum"], json!(["8", "16"]));
        let call = call.respond(json!({"choice": "4"})).await.assert_elicits("was not valid");
        call.respond(json!({"choice": "16"})).await.assert_see("Accepted(32)");
    }
}

#[tokio::test]
async fn a_choice_needs_options_that_can_be_told_apart() {
    let twins = script(|ask, _| async move { Ok(format!("{:?}", ask.choose("Which?", ["a", "a"]).await?)) });
    let none = script(|ask, _| async move { Ok(format!("{:?}", ask.choose("Which?", [""; 0]).await?)) });
    for probe in twins.everywhere().chain(none.everywhere()) {
        probe.start().await.assert_error().assert_see("cannot be asked");
    }
}

#[tokio::test]
async fn a_failed_rule_is_asked_again_with_its_reason() {
    let even = script(|ask, _| async move {
        let rule = |n: &u8| if n.is_multiple_of(2) { Ok(()) } else { Err(format!("{n} is odd")) };
        let number = ask.choose("Which?", 1..=4).validate(rule).await?;
        Ok(format!("{number:?} {:?}", ask.confirm("Sure?").await?))
    });
    for probe in even.with(Settings::default().tries(2)).everywhere() {
        let odd =
            async || probe.start().await.respond(json!({"choice": "1"})).await.assert_elicits("1 is odd");
        let call = odd().await.respond(json!({"choice": "2"})).await.assert_elicits("Sure?");
        call.respond(yes()).await.assert_see("Accepted(2) Accepted(())");
        odd().await.respond(json!({"choice": "3"})).await.assert_error().assert_see("2 tries: 3 is odd");
        odd().await.decline().await.decline().await.assert_see("Declined Declined");
    }
}

#[tokio::test]
async fn questions_sampling_and_roots_share_a_round() {
    let all = script(|ask, _| async move {
        let prompt = json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}], "maxTokens": 9});
        let prompt = serde_json::from_value(prompt).unwrap();
        let all = tokio::try_join!(
            ask.confirm("Go?").key("go"),
            ask.sample(prompt).key("greeting"),
            ask.roots().key("roots")
        )?;
        Ok(format!(
            "{} {} {}",
            all.0.is_yes(),
            json!(all.1)["content"]["text"],
            json!(all.2)["roots"][0]["uri"]
        ))
    });
    for probe in all.everywhere() {
        let mut call = probe.start().await;
        assert_eq!(call.questions().len(), 3, "{call:?}");
        if probe.client.is_modern() {
            let keys: Vec<_> = call.result()["inputRequests"].as_object().unwrap().keys().collect();
            assert_eq!(keys, ["go", "greeting", "roots"]);
        }
        while let Some(question) = call.questions().first() {
            let result = match question["method"].as_str().unwrap() {
                "elicitation/create" => accept(yes()),
                "roots/list" => json!({"roots": [{"uri": "file:///notes"}]}),
                _ => json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello"}}),
            };
            call = call.respond_with(result).await;
        }
        call.assert_see(r#"true "Hello" "file:///notes""#);
    }
}

#[tokio::test]
async fn questions_of_one_round_come_in_the_order_they_were_asked() {
    let many = script(|ask, _| async move {
        let questions = (0..12).map(|n| ask.confirm(format!("Item {n}?")).into_future());
        let answers = futures_util::future::try_join_all(questions).await?;
        Ok(format!("yes to {:?}", answers.iter().position(mayi::Answer::is_yes)))
    });
    for probe in many.everywhere() {
        let mut call = probe.start().await;
        for n in 0..12 {
            assert_eq!(params(&call)["message"], format!("Item {n}?"), "{call:?}");
            call = if n == 10 { call.respond(yes()).await } else { call.decline().await };
        }
        call.assert_see("yes to Some(10)");
    }
}

#[tokio::test]
async fn twins_in_one_round_get_an_answer_each() {
    let twins = script(|ask, _| async move {
        Ok(format!("{:?}", tokio::try_join!(ask.confirm("Go?").key("q"), ask.confirm("Go?").key("q"))?))
    });
    for probe in twins.everywhere() {
        probe.start().await.respond(yes()).await.decline().await.assert_see("(Accepted(()), Declined)");
    }
}

#[tokio::test]
async fn a_result_that_is_no_list_of_roots_is_an_error() {
    for probe in script(|ask, _| async move { Ok(json!(ask.roots().await?).to_string()) }).everywhere() {
        probe.start().await.respond(Value::Null).await.assert_error().assert_see("roots/list is not valid");
    }
}

#[tokio::test]
async fn a_message_over_its_limit_is_not_sent() {
    for probe in payment().limit("text-bytes", 3).everywhere() {
        probe.start().await.assert_error().assert_see("limit text-bytes");
    }
}
