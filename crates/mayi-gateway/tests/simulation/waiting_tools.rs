//! The tools of `mayi serve` that wait for their answer: `elicit_confirm`, `elicit_form` and `elicit_doctor`.

use crate::own_tools::{Agent, millis_between};
use crate::support::*;

/// The least that `elicit_confirm` needs.
fn ask() -> Value {
    json!({"message": "Drop the table?"})
}

fn choose(value: &str) -> Value {
    accept(json!({"value": value}))
}

fn dismissed() -> Value {
    json!({"confirmed": null, "reason": "dismissed"})
}

fn probe() -> Value {
    json!({"probeElicitation": true})
}

#[track_caller]
fn assert_error(result: &Value, detail: &str) {
    assert_eq!(*result, json!({"confirmed": null, "reason": "error", "detail": result["detail"]}));
    assert_matches(&string(&result["detail"]), detail);
}

#[tokio::test(start_paused = true)]
async fn elicit_confirm_tells_yes_no_and_dismissed_apart() {
    for era in ERAS {
        let world = World::new();
        let person = Person::answers([choose("ok"), choose("cancel"), decline(), cancel()]);
        let agent = Agent::connect(&world, Setup::new(era).person(person).human()).await;
        for confirmed in [true, false, false] {
            assert_eq!(agent.call("elicit_confirm", ask()).await, json!({"confirmed": confirmed}));
        }
        assert_eq!(agent.call("elicit_confirm", ask()).await, dismissed());
    }
}

#[tokio::test(start_paused = true)]
async fn labels_only_rename_the_two_options() {
    for era in ERAS {
        let world = World::new();
        let agent =
            Agent::connect(&world, Setup::new(era).person(Person::answers([choose("ok")])).human()).await;
        let longest = "🗑".repeat(40);
        let labels = json!({"labels": {"cancel": "  Keep it ", "ok": longest}});
        agent.call("elicit_confirm", merged(ask(), labels)).await;
        let shown = agent.host.dialog(0).await.params;
        assert_eq!(shown["message"], ask()["message"]);
        assert_eq!(shown["requestedSchema"]["required"], json!(["value"]));
        let options = json!([{"const": "cancel", "title": "Keep it"}, {"const": "ok", "title": longest}]);
        assert_eq!(
            shown["requestedSchema"]["properties"]["value"],
            json!({"type": "string", "title": "Your answer", "oneOf": options})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_has_no_dialog_or_accepts_with_nothing_chosen_gives_an_error_not_a_no() {
    for era in ERAS {
        let chooses_nothing = Setup::new(era).person(Person::answers([accept(json!({}))]));
        for (setup, detail) in [(Setup::new(era), "^host failure"), (chooses_nothing, "^no usable answer")] {
            let world = World::new();
            let agent = Agent::connect(&world, setup.via(Via::Host)).await;
            assert_error(&agent.call("elicit_confirm", ask()).await, detail);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_after_the_timeout_does_not_count() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).person(Person::away()).expire(30.0)).await;
        let call = agent.call("elicit_confirm", ask());
        let dialog = agent.host.dialog(0).await;
        world.inbox.audited("unanswered").await;
        dialog.answer(choose("ok"));
        assert_error(&call.await, "^timeout");
    }
}

#[tokio::test(start_paused = true)]
async fn an_automatic_decline_leaves_the_question_in_the_inbox() {
    for era in ERAS {
        let world = World::new();
        let agent =
            Agent::connect(&world, Setup::new(era).person(Person::answers([decline()])).machine()).await;
        let call = agent.call("elicit_confirm", ask());
        world.inbox.audited("host_ignored").await;
        world.inbox.answer(&world.inbox.open_id().await, choose("ok")).await;
        assert_eq!(call.await, json!({"confirmed": true}));
    }
}

#[tokio::test(start_paused = true)]
async fn without_elicitation_every_outcome_comes_through_the_inbox_even_past_the_wait() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).no_wait()).await;
        for (answer, expected) in [
            (choose("ok"), json!({"confirmed": true})),
            (choose("cancel"), json!({"confirmed": false})),
            (decline(), json!({"confirmed": false})),
            (cancel(), dismissed()),
        ] {
            let reported = agent.host.progress().len();
            let call = agent.call("elicit_confirm", ask());
            until_true("progress", || agent.host.progress().len() > reported).await;
            pass(10.0).await;
            world.inbox.answer(&world.inbox.open_id().await, answer).await;
            assert_eq!(call.await, expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_opens_in_the_inbox_times_out() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).expire(30.0)).await;
        assert_error(&agent.call("elicit_confirm", ask()).await, "^timeout");
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_call_withdraws_the_question() {
    for setup in [Setup::legacy().person(Person::away()), Setup::modern()] {
        let world = World::new();
        let host = world.connect(&setup).await;
        let call = host.call("elicit_confirm", ask());
        world.inbox.open_question().await;
        let dialog = if setup.era == Era::Legacy { Some(host.dialog(0).await) } else { None };
        call.cancel();
        // Not long enough for the question to expire.
        pass(10.0).await;
        assert!(world.inbox.list().await.is_empty());
        assert!(dialog.is_none_or(|dialog| dialog.is_withdrawn()));
    }
}

#[tokio::test(start_paused = true)]
async fn elicit_form_returns_content_only_when_it_is_accepted() {
    for era in ERAS {
        let world = World::new();
        let declined = merged(decline(), json!({"content": {"seats": 1}}));
        let person = Person::answers([accept(json!({"seats": 4})), declined, cancel()]);
        let agent = Agent::connect(&world, Setup::new(era).person(person).human()).await;
        let schema = &form("", json!({"seats": {"type": "integer"}}))["requestedSchema"];
        for expected in [
            json!({"action": "accept", "content": {"seats": 4}}),
            json!({"action": "decline", "content": null}),
            json!({"action": "cancel", "content": null}),
        ] {
            let arguments = merged(ask(), json!({"requestedSchema": schema}));
            assert_eq!(agent.call("elicit_form", arguments).await, expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn elicit_doctor_reports_the_handshake_and_probes_the_host_alone() {
    for (era, version) in [(Era::Legacy, LEGACY), (Era::Modern, MODERN)] {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).person(Person::away()).via(Via::Inbox)).await;
        let report = agent.call("elicit_doctor", json!({})).await;
        assert_eq!(report["initialize"]["request"]["clientInfo"]["name"], "test-host");
        assert_eq!(report["initialize"]["response"]["protocolVersion"], version);
        let support = json!({
            "elicitation": true, "elicitationForm": true, "elicitationUrl": false,
            "sampling": false, "roots": false,
        });
        assert_eq!(report["support"], support);
        assert_eq!(each(items(&report["deprecations"]), "feature"), json!(["sampling", "roots", "logging"]));
        assert_eq!(report["routing"]["forms"], "inbox");
        assert_eq!(report.get("probes"), None);

        let cases = [
            (0.0, accept(json!({"seen": "yes"})), json!(["accept", {"seen": "yes"}, "working"])),
            (0.0, cancel(), json!(["cancel", null, "advertised_but_autocanceled"])),
            (2.1, decline(), json!(["decline", null, "user_declined"])),
        ];
        for (index, (seconds, answer, expected)) in cases.into_iter().enumerate() {
            let call = agent.call("elicit_doctor", probe());
            let dialog = agent.host.dialog(index).await;
            pass(seconds).await;
            dialog.answer(answer);
            let probed = &call.await["probes"]["elicitationForm"];
            assert_eq!(json!(["action", "data", "verdict"].map(|key| probed.get(key).unwrap())), expected);
        }
        assert!(world.inbox.audit().await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_whose_dialog_fails_is_an_error_to_elicit_confirm_and_unsupported_to_the_doctor() {
    let world = World::new();
    let agent = Agent::connect(&world, Setup::legacy().shows_forms().via(Via::Host)).await;
    let fail_dialog = async |index| {
        let request = agent.host.next("elicitation/create", index).await;
        agent.host.send(json!({"id": request["id"], "error": {"code": -32603, "message": "no display"}}));
    };
    let call = agent.call("elicit_confirm", ask());
    fail_dialog(0).await;
    assert_error(&call.await, "^host failure");

    let call = agent.call("elicit_doctor", probe());
    fail_dialog(1).await;
    let probed = &call.await["probes"]["elicitationForm"];
    assert_eq!(probed["verdict"], "unsupported");
    assert_matches(&string(&probed["reason"]), "no display");
}

#[tokio::test(start_paused = true)]
async fn the_doctor_does_not_probe_a_host_without_forms() {
    let world = World::new();
    let agent = Agent::connect(&world, Setup::legacy()).await;
    let report = agent.call("elicit_doctor", probe()).await;
    assert_eq!(report["probes"]["elicitationForm"]["attempted"], false);
    assert_eq!(report["probes"]["elicitationForm"]["verdict"], "unsupported");
    assert_eq!(report["routing"]["forms"], "inbox");
}

#[tokio::test(start_paused = true)]
async fn timeout_seconds_is_clamped() {
    let world = World::new();
    let host = world.connect(&Setup::legacy().expire(86_400.0)).await;
    host.call("elicit_confirm", ask());
    for seconds in [json!(-5), json!(90), json!(1e300)] {
        host.call("elicit_confirm", merged(ask(), json!({"timeoutSeconds": seconds})));
    }
    let open = world.inbox.open_questions(4).await;
    let mut waits: Vec<_> =
        open.iter().map(|it| millis_between(&it["asked_at"], &it["expires_at"])).collect();
    waits.sort();
    assert_eq!(waits, [60_000, 90_000, 300_000, 3_600_000]);
}

#[tokio::test(start_paused = true)]
async fn bad_input_names_its_argument_and_nothing_is_asked() {
    let world = World::new();
    let agent = Agent::connect(&world, Setup::legacy().person(Person::away())).await;
    let labels = |labels: Value| merged(ask(), json!({"labels": labels}));
    let fields =
        |fields: Value| merged(ask(), json!({"requestedSchema": {"type": "object", "properties": fields}}));
    let nested = fields(json!({"home": {"type": "object", "properties": {}}}));
    for (tool, arguments, why) in [
        ("elicit_confirm", json!({}), "`message`: it is required"),
        ("elicit_confirm", json!({"message": " \n"}), "`message`: it must not be empty"),
        ("elicit_confirm", json!({"message": 7}), "`message`: it must be a string"),
        ("elicit_confirm", labels(json!({"ok": "x".repeat(41)})), "`labels.ok`.*1 to 40"),
        ("elicit_confirm", labels(json!({"cancel": "  "})), "`labels.cancel`"),
        ("elicit_confirm", labels(json!({"yes": "Go"})), r#"`labels`.*"yes""#),
        ("elicit_confirm", labels(json!({"ok": "Cancel"})), "`labels`.*differ"),
        ("elicit_confirm", merged(ask(), json!({"timeoutSeconds": "soon"})), "`timeoutSeconds`"),
        ("elicit_form", ask(), "`requestedSchema`: it is required"),
        ("elicit_form", nested, "`requestedSchema`.*home.*flat"),
        ("elicit_form", fields(json!({"api_key": {"type": "string"}})), "`api_key` asks for a secret"),
        ("elicit_doctor", json!({"probeElicitation": "yes"}), "`probeElicitation`"),
    ] {
        assert_matches(&agent.refused(tool, arguments).await, why);
    }
    pass(10.0).await;
    assert!(agent.host.dialogs().is_empty());
    assert!(world.inbox.list().await.is_empty());
}
