use mayi::host::Stage;

use super::*;

async fn require(rig: &mut Rig, links: &[Value]) {
    let post = rig.wire.next().await;
    let error = json!({"code": -32042, "message": "Link needed", "data": {"elicitations": links}});
    post.send(json!({"id": post.body["id"], "error": error}));
}

#[tokio::test]
async fn an_accepted_link_has_no_content() {
    for speaks in ERAS {
        let mut rig = Rig::new(speaks, Handlers::new().url(async |_| Ok(accepted(json!({"x": 1}))))).await;
        let _open = rig.ask(link()).await;
        assert_eq!(rig.answer().await, json!({"action": "accept"}));
    }
}

#[tokio::test]
async fn an_unfinished_step_offers_retry_without_any_notification() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Legacy, handlers).await;
    let call = rig.call("tool");
    for stage in [Stage::Consent, Stage::Retry] {
        require(&mut rig, &[link()]).await;
        let (request, answer) = screen.link().await;
        assert_eq!(request.question.stage, stage);
        answer.send(accepted(json!({}))).unwrap();
    }
    rig.wire.next().await.reply(done());
    soon(call).await.unwrap().unwrap();
}

#[tokio::test]
async fn completion_withdraws_the_link_and_retries() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Legacy, handlers).await;
    let (_other, stream) = (rig.call("other"), rig.wire.next().await);
    let _call = rig.call("tool");
    require(&mut rig, &[link()]).await;
    let (request, _answer) = screen.link().await;
    stream.send(json!({"method": "notifications/elicitation/complete", "params": {"elicitationId": "l-7"}}));
    assert_eq!(rig.wire.next().await.body["params"]["name"], "tool");
    assert!(request.withdrawn.is_cancelled());
}

#[tokio::test]
async fn one_refusal_ends_the_call_and_withdraws_the_other_links() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Legacy, handlers).await;
    let call = rig.call("tool");
    require(&mut rig, &[link(), link()]).await;
    let (first, second) = (screen.link().await, screen.link().await);
    first.1.send(Outcome::Declined(None)).unwrap();
    assert!(matches!(soon(call).await.unwrap(), Err(Error::LinkNotOpened)));
    assert!(second.0.withdrawn.is_cancelled());
}

#[tokio::test]
async fn without_a_url_handler_the_error_keeps_its_code_and_data() {
    let mut rig = Rig::new(Speaks::Legacy, Handlers::new()).await;
    let call = rig.call("tool");
    require(&mut rig, &[link()]).await;
    let Err(Error::Server(error)) = soon(call).await.unwrap() else { panic!("not the server's error") };
    assert_eq!((error.code.0, error.data), (-32042, Some(json!({"elicitations": [link()]}))));
}
