//! Only what the client declared is sent to it.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_handler_can_tell_what_was_declared() {
    let report = script(|ask, _| async move {
        Ok(format!("{:?}", [ask.can_ask(), ask.can_ask_url(), ask.can_sample(), ask.can_list_roots()]))
    });
    let cases = [
        (json!({}), [false, false, false, false]),
        (json!({"elicitation": {}}), [true, false, false, false]),
        (json!({"elicitation": {"url": {}}}), [false, true, false, false]),
        (json!({"elicitation": {"form": {}, "url": {}, "voice": {}}}), [true, true, false, false]),
        (json!({"sampling": {}, "roots": {}}), [false, false, true, true]),
    ];
    for (declared, expected) in cases {
        for probe in report.everywhere() {
            probe.declaring(declared.clone()).start().await.assert_see(&format!("{expected:?}"));
        }
    }
}

#[tokio::test]
async fn asking_for_more_names_what_is_missing() {
    let link =
        script(|ask, _| async move { Ok(format!("{:?}", ask.url("Go", "https://example.com").await?)) });
    let roots = script(|ask, _| async move { Ok(json!(ask.roots().await?).to_string()) });
    let sample = script(|ask, _| async move {
        let prompt = serde_json::from_value(json!({"messages": [], "maxTokens": 9})).unwrap();
        Ok(json!(ask.sample(prompt).await?).to_string())
    });
    let sample_with_tools = script(|ask, _| async move {
        let tools = json!([{"name": "look", "inputSchema": {"type": "object"}}]);
        let prompt = serde_json::from_value(json!({"messages": [], "maxTokens": 9, "tools": tools})).unwrap();
        Ok(json!(ask.sample(prompt).await?).to_string())
    });
    let cases = [
        (payment(), json!({}), json!({"elicitation": {"form": {}}})),
        (payment(), json!({"elicitation": {"url": {}}}), json!({"elicitation": {"form": {}}})),
        (link, json!({"elicitation": {}}), json!({"elicitation": {"url": {}}})),
        (roots, json!({}), json!({"roots": {}})),
        (sample, json!({}), json!({"sampling": {}})),
        (sample_with_tools, json!({"sampling": {}}), json!({"sampling": {"tools": {}}})),
    ];
    for (asks, declared, missing) in cases {
        for probe in asks.everywhere().map(|probe| probe.declaring(declared.clone())) {
            let call = probe.start().await.assert_error().assert_see(&format!("did not declare: {missing}"));
            if probe.client.is_modern() {
                assert_eq!(call.assert_error_code(-32021).error()["data"]["requiredCapabilities"], missing);
            }
        }
    }
}
