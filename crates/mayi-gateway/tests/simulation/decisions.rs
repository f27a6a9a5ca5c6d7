//! Durable decisions: their life through the tools of `mayi serve`.

use std::time::Duration;

use mayi_core::{Content, Outcome};
use mayi_inbox::{Channel, Decider};

use crate::own_tools::{Agent, millis_between};
use crate::support::*;

/// The arguments of an approval, with these changes.
fn approval(changes: Value) -> Value {
    merged(json!({"message": "Ship it?", "context": {"version": "2.1"}}), changes)
}

fn selection(changes: Value) -> Value {
    let depot = |n| json!({"id": format!("D-{n}"), "name": format!("Depot {n}")});
    let arguments = json!({
        "message": "Which depots get the spare parts?",
        "options": Value::from_iter((1..=30).map(depot)),
        "maxSelections": 2,
        "rowTemplate": "<td>{{ option.name }}</td>",
    });
    merged(arguments, changes)
}

fn proposal(changes: Value) -> Value {
    let bays = json!({"type": "integer", "title": "Loading bays", "minimum": 1, "default": 12});
    let arguments = json!({
        "message": "Update the record of the north depot?",
        "requestedSchema": {"type": "object", "properties": {"bays": bays}},
        "fields": {"bays": {"current": 8, "sources": {"survey": 12}}},
        "columns": {"current": {"label": "On file"}, "sources": [{"key": "survey", "label": "Survey"}]},
    });
    merged(arguments, changes)
}

fn id_of(review: &Value) -> String {
    string(&review["elicitationId"])
}

fn status(status: &str) -> Value {
    json!({"status": status})
}

#[tokio::test(start_paused = true)]
async fn a_host_waits_for_a_yes_and_reads_it_again_and_again() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).person(Person::away())).await;
        let review = agent.call("elicit_approval", approval(json!({}))).await;
        assert!(string(&review["reviewUrl"]).ends_with(&format!("/q/{}", id_of(&review))));
        assert_eq!(agent.call("elicit_status", review.clone()).await, status("pending"));
        assert_matches(&agent.refused("elicit_result", review.clone()).await, "pending");

        let waiting = agent.call("elicit_await", review.clone());
        pass(10.0).await;
        world.inbox.approve(&id_of(&review)).await;
        assert_eq!(waiting.await, status("submitted"));
        assert_matches(&agent.refused("elicit_cancel", review.clone()).await, "it was decided");
        let context = json!({"version": "2.1"});
        let result = json!({
            "status": "consumed", "decision": "submitted", "context": context, "formSubmission": null,
        });
        for _ in 0..2 {
            assert_eq!(agent.call("elicit_result", review.clone()).await, result);
        }
        assert_eq!(agent.call("elicit_status", review).await, status("consumed"));
        assert_eq!(world.inbox.events().await, ["asked", "answered", "delivered"]);
        assert_eq!(world.inbox.audit().await[0]["arguments"], context);
        assert!(agent.host.dialogs().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_tells_declined_canceled_and_expired_apart() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era)).await;
        let no = agent.call("elicit_selection", selection(json!({}))).await;
        let gone = agent.call("elicit_selection", selection(json!({}))).await;
        world.inbox.decline(&id_of(&no), Some("None fits")).await;
        assert_eq!(agent.call("elicit_await", no.clone()).await, status("declined"));
        let result = json!({
            "status": "consumed", "decision": "declined", "context": null, "formSubmission": null,
            "reason": "None fits",
        });
        assert_eq!(agent.call("elicit_result", no).await, result);

        let waiting = agent.call("elicit_await", gone.clone());
        pass(10.0).await;
        assert_eq!(agent.call("elicit_cancel", gone.clone()).await, status("canceled"));
        assert_eq!(waiting.await, status("canceled"));
        let answer = accept(json!({"selectedIds": ["D-1"]}));
        assert_eq!(world.inbox.try_answer(&id_of(&gone), answer).await.0, 409);
        assert_matches(&agent.refused("elicit_result", gone).await, "canceled");

        let late = agent.call("elicit_approval", approval(json!({"expiresInSeconds": 1}))).await;
        assert_eq!(agent.call("elicit_await", late.clone()).await, status("expired"));
        assert_matches(&agent.refused("elicit_result", late.clone()).await, "expired");
        assert_matches(&agent.refused("elicit_cancel", late).await, "expired");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_ends_or_is_cancelled_leaves_the_review_open() {
    for era in ERAS {
        let world = World::new();
        let agent = Agent::connect(&world, Setup::new(era).no_wait()).await;
        let review = agent.call("elicit_approval", approval(json!({}))).await;
        assert_eq!(agent.call("elicit_await", review.clone()).await, status("pending"));

        let other = world.connect(&Setup::new(era)).await;
        let waiting = other.call("elicit_await", review.clone());
        until_true("progress", || !other.progress().is_empty()).await;
        waiting.cancel();
        settle().await;
        other.close().await;
        pass(10.0).await;
        assert_eq!(agent.call("elicit_status", review).await, status("pending"));
    }
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_are_named_and_nothing_is_asked() {
    let world = World::new();
    let agent = Agent::connect(&world, Setup::legacy()).await;
    let one_loop = "{% for a in (1..9999) %}{% endfor %}";
    let two_loops = "{% for a in (1..9999) %}{% for b in (1..9999) %}{% endfor %}{% endfor %}";
    let schema =
        |fields: Value| json!({"requestedSchema": {"type": "object", "properties": fields}, "fields": {}});
    let approvals = vec![
        (approval(json!({"message": " "})), "`message`"),
        (json!({"message": "Go?"}), "`context`.*required"),
        (approval(json!({"labels": {"submit": "é".repeat(41)}})), "`labels.submit`"),
        (approval(json!({"labels": {"ok": "Go"}})), "`labels`"),
        (approval(json!({"expiresInSeconds": 0})), "`expiresInSeconds`"),
        (approval(json!({"context": {"text": "x".repeat(65_536)}})), "`context`.*64 KiB"),
        (approval(json!({"displayTemplate": two_loops})), "`displayTemplate`.*too much work"),
        (approval(schema(json!({"password": {"type": "string"}}))), "`requestedSchema`.*secret"),
    ];
    let selections = vec![
        (selection(json!({"options": []})), "`options`"),
        (selection(json!({"options": ["a"]})), r"`options\[0\].id`"),
        (selection(json!({"options": [{"id": 1}, {"id": "1"}]})), r"`options\[1\].id`.*earlier"),
        (selection(json!({"minSelections": 3})), "`maxSelections`.*at least 3"),
        (selection(json!({"minSelections": 31})), "`minSelections`"),
        (selection(json!({"rowTemplate": one_loop})), "`rowTemplate`.*too much"),
    ];
    let proposals = vec![
        (json!({"message": "Go?"}), "`requestedSchema`.*required"),
        (proposal(json!({"fields": {"bay": {}}})), "`fields.bay`"),
        (proposal(json!({"fields": {"bays": 8}})), "`fields.bays`.*object"),
        (proposal(schema(json!({"n": {"type": "integer", "default": "many"}}))), "default of `n`"),
        (proposal(json!({"fields": {"bays": {"now": 8}}})), "`fields.bays.now`.*current, sources"),
        (proposal(json!({"columns": {"current": "Now"}})), "`columns.current`.*object"),
        (proposal(json!({"columns": {"sources": 5}})), "`columns.sources`.*list"),
    ];
    let displays = vec![
        (json!({}), "`template`.*required"),
        (json!({"template": two_loops}), "`template`.*too much work"),
        (json!({"template": "\n{% if a %}"}), "`template`: line 2"),
        (json!({"template": "a", "title": "x".repeat(121)}), "`title`"),
    ];
    for (tool, cases) in [
        ("elicit_approval", approvals),
        ("elicit_selection", selections),
        ("elicit_proposal", proposals),
        ("elicit_display", displays),
    ] {
        for (arguments, why) in cases {
            assert_matches(&agent.refused(tool, arguments).await, why);
        }
    }
    for tool in ["elicit_status", "elicit_await", "elicit_result", "elicit_cancel"] {
        assert_matches(&agent.refused(tool, json!({"elicitationId": "0"})).await, "`elicitationId`");
    }
    pass(10.0).await;
    assert!(world.inbox.events().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_tools_reach_no_other_kind_of_question_and_a_script_decides_nothing_by_default() {
    let world = World::new();
    let agent = Agent::connect(&world, Setup::legacy()).await;
    agent.host.call("elicit_confirm", json!({"message": "Now?"}));
    let other = json!({"elicitationId": world.inbox.open_id().await});
    assert_matches(&agent.refused("elicit_cancel", other).await, "`elicitationId`");

    let review = agent.call("elicit_approval", approval(json!({}))).await;
    let (yes, script) = (Outcome::Accepted(Content::new()), Decider::new("a script", Channel::Script));
    let refusal = world.inbox.store.decide(&id_of(&review), yes, &script).await.unwrap_err();
    assert_matches(&refusal.to_string(), "needs a person");
    assert_eq!(agent.call("elicit_status", review).await, status("pending"));
}

#[tokio::test(start_paused = true)]
async fn a_review_is_open_for_a_day_at_most_unless_the_operator_allows_more() {
    let longer = Setup::legacy().with(|options| options.review_expire = Duration::from_secs(200_000));
    for (setup, seconds) in [(Setup::legacy(), 86_400), (longer, 200_000)] {
        let world = World::new();
        let agent = Agent::connect(&world, setup).await;
        let review = agent.call("elicit_approval", approval(json!({"expiresInSeconds": 1e300}))).await;
        let question = world.inbox.open_question().await;
        assert_eq!(millis_between(&question["asked_at"], &review["expiresAt"]), seconds * 1_000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_number_in_the_context_comes_back_as_it_was_written() {
    let world = World::new();
    let host = world.connect(&Setup::legacy()).await;
    let large = r#""id":123456789012345678901234567891"#;
    let params =
        format!(r#"{{"name":"elicit_approval","arguments":{{"message":"Ship it?","context":{{{large}}}}}}}"#);
    host.send_line(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#));
    let review = &host.response(&json!(1)).await["result"]["structuredContent"];
    world.inbox.approve(&id_of(review)).await;
    assert_matches(&text_of(&host.call("elicit_result", review.clone()).await), large);
}
