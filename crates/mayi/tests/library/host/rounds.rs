use mayi::Limits;

use super::*;

#[tokio::test]
async fn state_is_echoed_exactly_and_never_mixed() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Modern, handlers).await;
    let mut open = Vec::new();
    for (tool, state) in [("a", "opaque/+= \"\u{2028}"), ("b", "")] {
        let (call, post) = (rig.call(tool), rig.wire.next().await);
        assert_eq!(post.body["params"].get("requestState"), None);
        post.reply(needs(single("who", json!({"type": "string"})), state));
        open.push((tool, state, call, post, screen.form().await.1));
    }
    for (tool, state, call, first, answer) in open.into_iter().rev() {
        answer.send(accepted(json!({"who": tool}))).unwrap();
        let retry = rig.wire.next().await;
        let params = &retry.body["params"];
        assert_eq!((&params["name"], &params["requestState"]), (&json!(tool), &json!(state)));
        assert_eq!(params["inputResponses"], json!({"q": accept(json!({"who": tool}))}));
        assert_ne!(retry.body["id"], first.body["id"]);
        retry.reply(done());
        soon(call).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn prompts_and_resources_ask_too() {
    let handlers = Handlers::new().form(async |_| Ok(accepted(json!({"confirm": true}))));
    let Rig { mut wire, connection } = Rig::new(Speaks::Modern, handlers).await;
    let server = async {
        for (method, result) in [
            ("prompts/get", json!({"description": "hi", "messages": []})),
            ("resources/read", json!({"contents": [{"uri": "a://b", "text": "hi"}]})),
        ] {
            wire.next().await.reply(needs(confirm(), method));
            let retry = wire.next().await;
            assert_eq!([&retry.body["method"], &retry.body["params"]["requestState"]], [method; 2]);
            assert_eq!(retry.body["params"]["inputResponses"]["q"]["action"], "accept");
            retry.reply(result);
        }
    };
    let host = async {
        assert_eq!(connection.get_prompt("p", Map::new()).await.unwrap().description.unwrap(), "hi");
        assert_eq!(connection.read_resource("a://b").await.unwrap().contents.len(), 1);
    };
    soon(async { tokio::join!(server, host) }).await;
}

#[tokio::test]
async fn rounds_are_capped_and_carry_only_the_last_state() {
    let mut limits = Limits::default();
    limits.rounds = 2;
    let handlers = Handlers::new().form(async |_| Ok(Outcome::Cancelled));
    let mut rig = Rig::on(Speaks::Modern, &Host::new(()).with_handlers(handlers).with_limits(limits)).await;
    let call = rig.call("tool");
    rig.wire.next().await.reply(json!({"resultType": "input_required", "requestState": "wait"}));
    let second = rig.wire.next().await;
    assert_eq!(second.body["params"].get("inputResponses"), None);
    let mut stateless = needs(confirm(), "");
    stateless.as_object_mut().unwrap().remove("requestState");
    second.reply(stateless.clone());
    let third = rig.wire.next().await;
    assert_eq!(third.body["params"].get("requestState"), None);
    third.reply(stateless);
    assert!(failure(call).await.contains("more than 2 times (limit rounds)"));
}

#[tokio::test]
async fn a_broken_round_fails_its_call_and_shows_nothing() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Modern, handlers).await;
    let good = json!({"method": "elicitation/create", "params": confirm()});
    for (mut result, expected) in [
        (json!({}), "neither requests nor state"),
        (json!({"inputRequests": {"q": good}, "requestState": 7}), "`requestState` has the wrong type"),
        (json!({"inputRequests": [good], "requestState": "s"}), "`inputRequests` has the wrong type"),
        (
            json!({"inputRequests": {"q": good, "r": {"method": "elicitation/create"}}}),
            "`message` is missing",
        ),
        (json!({"inputRequests": {"q": 7}}), "\"q\" is not valid"),
    ] {
        result["resultType"] = "input_required".into();
        let call = rig.call("tool");
        rig.wire.next().await.reply(result);
        let error = failure(call).await;
        assert!(error.contains(expected), "{error}");
    }
    assert!(screen.forms.is_empty() && screen.links.try_recv().is_err());
}
