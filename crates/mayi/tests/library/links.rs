//! Consent to open a link is not completion of its step.

use std::time::Duration;

use mayi::server::Settings;
use serde_json::Value;

use crate::support::*;

const COMPLETE: &str = "notifications/elicitation/complete";

/// The step is finished at the hundredth check, which is after 25 seconds.
fn sign_in() -> Script {
    script(|ask, effects| async move {
        let Some(visit) = ask.url("Sign in", "https://example.com/connect").await?.accepted() else {
            return Ok("not opened".into());
        };
        visit.until(|| async { effects.add("check") >= 100 }).await?;
        Ok(format!("{:?}", ask.confirm("Signed in. Go on?").await?))
    })
}

#[tokio::test(start_paused = true)]
async fn a_handler_waits_for_the_step_after_consent() {
    for probe in sign_in().everywhere() {
        let call = probe.start().await.assert_elicits("Sign in");
        let link = params(&call).clone();
        assert!(link["mode"] == "url" && link["url"] == "https://example.com/connect", "{link}");
        assert!(link["elicitationId"].as_str().is_some_and(|id| !id.is_empty()), "{link}");
        assert_eq!(probe.effects.count("check"), 0);

        let call = call.respond(Value::Null).await.assert_elicits("Go on?").confirm().await.assert_ok();
        assert_eq!(probe.effects.count("check"), 100);
        assert!(sent(&call, "notifications/progress").len() > 5, "{call:?}");
        let completed: Vec<_> =
            sent(&call, COMPLETE).iter().map(|it| &it["params"]["elicitationId"]).collect();
        assert_eq!(
            completed,
            Vec::from_iter(link.get("elicitationId").filter(|_| !probe.client.is_modern()))
        );
    }
}

#[tokio::test]
async fn a_refused_link_is_not_waited_for() {
    for probe in sign_in().everywhere() {
        probe.start().await.decline().await.assert_see("not opened");
        probe.start().await.cancel().await.assert_see("not opened");
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_is_never_finished_fails() {
    for probe in sign_in().with(Settings::default().timeout(seconds(5))).everywhere() {
        let call =
            probe.start().await.respond(Value::Null).await.assert_error().assert_see("not finished in time");
        assert!(sent(&call, COMPLETE).is_empty());
    }
}

#[tokio::test]
async fn the_time_for_a_step_runs_over_all_rounds() {
    let brief = Settings::default().timeout(Duration::from_millis(600)).hold(Duration::from_millis(1));
    let probe = sign_in().with(brief).modern_tool();
    probe.start().await.respond(Value::Null).await.assert_error().assert_see("not finished in time");
}

#[tokio::test]
async fn only_a_web_link_is_sent() {
    let script =
        script(|ask, _| async move { Ok(format!("{:?}", ask.url("Go", "javascript:void(0)").await?)) });
    for probe in script.everywhere() {
        probe.start().await.assert_error().assert_see("cannot be asked");
    }
}
