use std::time::Duration;

use mayi::host::Modes;
use mayi::{Limits, Silence};

use super::*;

#[tokio::test]
async fn exactly_the_modes_that_have_a_handler_are_advertised() {
    let forms = || Handlers::new().form(async |_| Ok(Outcome::Cancelled));
    let links = |handlers: Handlers| handlers.url(async |_| Ok(Outcome::Cancelled));
    for speaks in ERAS {
        for (handlers, allowed, expected) in [
            (Handlers::new(), Modes::ALL, None),
            (forms(), Modes::ALL, Some(json!({"form": {}}))),
            (links(Handlers::new()), Modes::ALL, Some(json!({"url": {}}))),
            (links(forms()), Modes::ALL, Some(json!({"form": {}, "url": {}}))),
            (links(forms()), Modes::URL, Some(json!({"url": {}}))),
            (forms(), Modes::URL, None),
        ] {
            let (wire, host) = (Wire::start(speaks).await, Host::new(()));
            host.add("notes", wire.server().modes(allowed));
            host.attach(handlers);
            assert_eq!(Rig::connect(wire, &host).await.wire.advertised(), expected, "{speaks:?}");
        }
    }
}

#[tokio::test]
async fn a_server_that_chokes_on_modes_gets_the_bare_capability() {
    let rig = Rig::new(Speaks::Brittle, Screen::new().1).await;
    assert_eq!((rig.wire.advertised(), rig.connection.modes()), (Some(json!({})), Modes::FORM));
}

#[tokio::test]
async fn what_cannot_be_served_gets_invalid_params() {
    let remote = single("size", json!({"$ref": "https://example.com/size"}));
    for speaks in ERAS {
        for params in [link(), json!({"mode": "voice", "message": "Hm?"}), remote.clone(), Value::Null] {
            let mut rig = Rig::new(speaks, Handlers::new().form(async |_| Ok(Outcome::Cancelled))).await;
            let (call, _post) = rig.ask(params).await;
            match speaks {
                Speaks::Modern => assert!(failure(call).await.contains("-32602")),
                _ => assert_eq!(rig.wire.next().await.body["error"]["code"], -32602),
            }
        }
    }
}

#[tokio::test]
async fn only_content_that_fits_is_sent() {
    let sku = single("sku", json!({"type": "string", "pattern": "^[A-Z]{3}-[0-9]{2}$"}));
    let even = single("n", json!({"type": "integer", "format": "int32", "multipleOf": 2}));
    let size =
        json!({"$defs": {"Size": {"enum": ["s", "m"]}}, "properties": {"size": {"$ref": "#/$defs/Size"}}});
    let closed =
        json!({"title": "ShipTo", "additionalProperties": false, "properties": {"city": {"type": "string"}}});
    let nullable =
        json!({"properties": {"copies": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 2}}});
    let blanks =
        json!({"properties": {"cc": {"type": "string", "format": "email"}, "limit": {"type": "integer"}}});
    let cases = [
        (sku.clone(), accepted(json!({"sku": "ABC-12"})), accept(json!({"sku": "ABC-12"}))),
        (sku, accepted(json!({"sku": "nope"})), cancel()),
        (even.clone(), accepted(json!({"n": 4})), accept(json!({"n": 4}))),
        (even.clone(), accepted(json!({"n": 3})), cancel()),
        (even.clone(), accepted(json!({"n": "14"})), cancel()),
        (even, accepted(json!({})), cancel()),
        (form(size.clone()), accepted(json!({"size": "m"})), accept(json!({"size": "m"}))),
        (form(size), accepted(json!({"size": "xl"})), cancel()),
        (form(closed.clone()), accepted(json!({"city": "Oslo"})), accept(json!({"city": "Oslo"}))),
        (form(closed), accepted(json!({"city": "Oslo", "zip": "1"})), cancel()),
        (form(nullable), accepted(json!({})), accept(json!({}))),
        (form(blanks), accepted(json!({"cc": "", "limit": ""})), accept(json!({}))),
        (form(json!({"type": "object", "properties": {}})), accepted(json!({})), accept(json!({}))),
        (confirm(), accepted(json!({})), cancel()),
        (confirm(), accepted(json!({"confirm": false})), accept(json!({"confirm": false}))),
        (confirm(), Outcome::Declined(Some("why".into())), json!({"action": "decline"})),
        (confirm(), Outcome::Cancelled, cancel()),
        (confirm(), Outcome::Unanswered(Silence::Expired), cancel()),
    ];
    for speaks in ERAS {
        let (mut screen, handlers) = Screen::new();
        let mut rig = Rig::new(speaks, handlers).await;
        for (params, outcome, expected) in cases.clone() {
            let _open = rig.ask(params.clone()).await;
            let (request, answer) = screen.form().await;
            assert_eq!((request.server.as_str(), &request.params), ("notes", &params));
            answer.send(outcome).unwrap();
            assert_eq!(rig.answer().await, expected, "{speaks:?} {params}");
        }
    }
}

#[tokio::test]
async fn fields_keep_their_order() {
    for speaks in ERAS {
        let (mut screen, handlers) = Screen::new();
        let mut rig = Rig::new(speaks, handlers).await;
        let _open = rig.ask(form(json!({"properties": {"street": {}, "postcode": {}, "country": {}}}))).await;
        let (request, _answer) = screen.form().await;
        let names: Vec<_> = request.question.form.fields().iter().map(|field| &field.name).collect();
        assert_eq!(names, ["street", "postcode", "country"]);
    }
}

#[tokio::test]
async fn a_handler_that_times_out_fails_or_panics_cancels() {
    let slow = Handlers::new().timeout(Duration::from_millis(20)).form(async |request| {
        request.withdrawn.cancelled().await;
        Ok(accepted(json!({"confirm": true})))
    });
    let failing = Handlers::new().form(async |_| Err("no screen".into()));
    let panicking = Handlers::new().form(async |_| panic!("on purpose"));
    for speaks in ERAS {
        for handlers in [&slow, &failing, &panicking] {
            let mut rig = Rig::new(speaks, handlers.clone()).await;
            let _open = rig.ask(confirm()).await;
            assert_eq!(rig.answer().await, cancel());
        }
    }
}

#[tokio::test]
async fn a_handler_has_55_seconds_or_what_it_is_given() {
    for (given, seconds) in
        [(None, 55), (Some(Duration::from_secs(600)), 600), (Some(Duration::MAX), u64::MAX)]
    {
        let (mut screen, handlers) = Screen::new();
        let mut rig = Rig::new(Speaks::Legacy, given.into_iter().fold(handlers, Handlers::timeout)).await;
        let _open = rig.ask(confirm()).await;
        let (request, answer) = screen.form().await;
        assert_eq!(request.timeout.as_secs(), seconds);
        answer.send(accepted(json!({"confirm": true}))).unwrap();
        assert_eq!(rig.answer().await["action"], "accept");
    }
}

#[tokio::test]
async fn a_question_that_the_server_cancels_is_withdrawn_and_never_answered() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Legacy, handlers).await;
    let (call, post) = rig.ask(confirm()).await;
    let (request, answer) = screen.form().await;
    post.send(json!({"method": "notifications/cancelled", "params": {"requestId": "q"}}));
    soon(request.withdrawn.cancelled()).await;
    answer.send(accepted(json!({"confirm": true}))).unwrap();
    post.reply(done());
    assert_eq!(json!(soon(call).await.unwrap().unwrap())["content"], done()["content"]);
    let _next = rig.call("next");
    assert_eq!(rig.wire.next().await.body["params"]["name"], "next");
}

#[tokio::test]
async fn dropping_a_call_withdraws_its_question() {
    for speaks in ERAS {
        let (mut screen, handlers) = Screen::new();
        let mut rig = Rig::new(speaks, handlers).await;
        let (call, _post) = rig.ask(confirm()).await;
        let (request, _answer) = screen.form().await;
        call.abort();
        soon(request.withdrawn.cancelled()).await;
    }
}

#[tokio::test]
async fn a_legacy_question_outlives_a_dropped_call_only_while_another_runs() {
    let (mut screen, handlers) = Screen::new();
    let mut rig = Rig::new(Speaks::Legacy, handlers).await;
    let (call, _post) = rig.ask(confirm()).await;
    let (request, _answer) = screen.form().await;
    let (_other, other_post) = (rig.call("other"), rig.wire.next().await);
    call.abort();
    assert_eq!(rig.wire.next().await.body["method"], "notifications/cancelled");
    assert!(!request.withdrawn.is_cancelled());
    other_post.reply(done());
    soon(request.withdrawn.cancelled()).await;
}

#[tokio::test]
async fn a_question_past_the_limit_is_cancelled() {
    let (mut limits, (mut screen, handlers)) = (Limits::default(), Screen::new());
    limits.open_questions = 1;
    let mut rig = Rig::on(Speaks::Modern, &Host::new(()).with_handlers(handlers).with_limits(limits)).await;
    let _first = rig.ask(confirm()).await;
    let _shown = screen.form().await;
    let _second = rig.ask(confirm()).await;
    assert_eq!(rig.answer().await, cancel());
}

#[cfg(unix)]
#[tokio::test]
async fn a_question_on_stdio_keeps_its_pattern_and_ends_with_its_server() {
    let info = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "sh", "version": "1"}});
    let greeting = json!({"jsonrpc": "2.0", "id": 0, "result": info}).to_string();
    let params = single("sku", json!({"type": "string", "pattern": "^A"}));
    let question =
        json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": params}).to_string();
    let script = r#"read -r _; echo banner; echo "$0"; read -r _; echo "$1"; read -r _"#;
    let (mut screen, handlers) = Screen::new();
    let host = Host::new(()).with_handlers(handlers);
    let server = mayi::host::Server::command("sh", ["-c", script, &greeting, &question]);
    host.add("sh", server.era(mayi::host::Era::Legacy));
    let connection = soon(host.connect("sh")).await.unwrap();
    let (request, _answer) = screen.form().await;
    assert_eq!(request.params, params);
    let error = soon(connection.call_tool("exit", Map::new())).await.unwrap_err();
    assert_eq!(error.to_string(), "the connection to the server has ended");
    assert!(request.withdrawn.is_cancelled());
}
