//! A server's form, rewritten for each host, and its answer converted back.

use crate::bridge_support::*;
use crate::support::*;

fn usual_host() -> Setup {
    between(Era::Legacy, Era::Modern).human().shows_forms()
}

fn object(properties: Value, rest: Value) -> Value {
    merged(json!({"type": "object", "properties": properties}), rest)
}

fn text() -> Value {
    json!({"type": "string"})
}

fn required_box() -> Value {
    object(json!({"go": {"type": "boolean"}}), json!({"required": ["go"]}))
}

fn asks_without_fields() -> Value {
    asks(Era::Modern, &[form("Restart the indexer?", json!({}))])
}

struct Exchange {
    /// The schema that the host was shown first.
    shown: Value,
    /// The one answer that the server got.
    got: Value,
}

/// The server asks with this schema, and the host gives the replies in turn.
async fn exchange(setup: Setup, schema: Value, replies: &[Value]) -> Exchange {
    let Rig { host, server, .. } = &rig(setup).await;
    let question = json!({"mode": "form", "message": "Well?", "requestedSchema": schema});
    let id = host.start_call("read", asks(Era::Modern, &[question]));
    for (index, result) in replies.iter().enumerate() {
        reply(host, &host.next("elicitation/create", index).await, result.clone());
    }
    host.response(&id).await;
    assert_eq!(server.answers().len(), 1);
    let shown = host.all("elicitation/create")[0]["params"]["requestedSchema"].clone();
    Exchange { shown, got: server.answers().remove(0) }
}

#[tokio::test(start_paused = true)]
async fn root_annotations_are_left_out() {
    let plain = object(json!({"city": text()}), json!({"required": ["city"]}));
    let annotated = merged(plain.clone(), json!({"title": "ShipTo", "description": "Where it goes"}));
    assert_eq!(exchange(usual_host(), annotated, &[oslo()]).await.shown, plain);
}

#[tokio::test(start_paused = true)]
async fn a_local_ref_is_inlined() {
    let size = json!({"type": "string", "enum": ["s", "m", "l"]});
    let rest = json!({"$defs": {"Size": size}, "required": ["size"]});
    let schema = object(json!({"size": {"$ref": "#/$defs/Size"}}), rest);
    let Exchange { shown, .. } = exchange(usual_host(), schema, &[accept(json!({"size": "m"}))]).await;
    assert_eq!(shown, object(json!({"size": size}), json!({"required": ["size"]})));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_format_is_left_out_and_does_not_fail_the_answer() {
    let schema = object(json!({"seats": {"type": "integer", "format": "int32"}}), json!({}));
    let Exchange { shown, got } = exchange(usual_host(), schema, &[accept(json!({"seats": 4}))]).await;
    assert_eq!(shown["properties"]["seats"], json!({"type": "integer"}));
    assert_eq!(got, accept(json!({"seats": 4})));
}

#[tokio::test(start_paused = true)]
async fn additional_properties_is_not_shown_and_is_enforced() {
    let lane = json!({"type": "string", "enum": ["fast", "slow"]});
    let schema = object(json!({"lane": lane}), json!({"additionalProperties": false}));
    let person = Person::answers([json!({"lane": "fast", "tip": 1}), json!({"lane": "fast"})].map(accept));
    let Rig { host, server, .. } = &rig(usual_host().person(person)).await;
    let question = json!({"message": "Which lane?", "requestedSchema": schema});
    host.call("read", asks(Era::Modern, &[question])).await;
    assert_lacks(&heard_by(host), "additionalProperties");
    assert_eq!(server.answers(), [accept(json!({"lane": "fast"}))]);
}

#[tokio::test(start_paused = true)]
async fn a_valid_field_passes_unchanged_and_a_nullable_one_is_collapsed() {
    let valid = json!({"type": "integer", "default": 2});
    let nullable = json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 2});
    for field in [&valid, &nullable] {
        let schema = object(json!({"copies": field}), json!({}));
        let Exchange { shown, .. } = exchange(usual_host(), schema, &[accept(json!({"copies": 2}))]).await;
        assert_eq!(shown["properties"], json!({"copies": valid}), "for {field}");
    }
}

#[tokio::test(start_paused = true)]
async fn fields_keep_their_order() {
    let schema = object(json!({"street": text(), "postcode": text(), "country": text()}), json!({}));
    let Exchange { shown, .. } = exchange(usual_host(), schema, &[accept(json!({}))]).await;
    let names: Vec<_> = shown["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["street", "postcode", "country"]);
}

#[tokio::test(start_paused = true)]
async fn a_pattern_is_enforced() {
    let sku = json!({"type": "string", "pattern": "^[A-Z]{3}-[0-9]{2}$"});
    let schema = object(json!({"sku": sku}), json!({"required": ["sku"]}));
    let replies = [json!({"sku": "nope"}), json!({"sku": "ABC-12"})].map(accept);
    assert_eq!(exchange(usual_host(), schema, &replies).await.got, replies[1]);
}

#[tokio::test(start_paused = true)]
async fn a_decline_with_null_content_is_a_plain_decline() {
    let replies = [json!({"action": "decline", "content": null})];
    assert_eq!(exchange(usual_host(), required_box(), &replies).await.got, decline());
}

#[tokio::test(start_paused = true)]
async fn an_accept_without_content_is_empty_and_gains_no_default() {
    let schema = object(json!({"notify": {"type": "boolean", "default": false}}), json!({}));
    assert_eq!(exchange(usual_host(), schema, &[json!({"action": "accept"})]).await.got, accept(json!({})));
}

#[tokio::test(start_paused = true)]
async fn an_optional_field_left_blank_is_absent() {
    let fields =
        json!({"team": text(), "cc": {"type": "string", "format": "email"}, "limit": {"type": "integer"}});
    let schema = object(fields, json!({"required": ["team"]}));
    let replies = [accept(json!({"team": "ops", "cc": "", "limit": ""}))];
    assert_eq!(exchange(usual_host(), schema, &replies).await.got, accept(json!({"team": "ops"})));
}

#[tokio::test(start_paused = true)]
async fn codex_enters_a_number_as_text_and_the_server_gets_a_number() {
    let fields = json!({"backup": {"type": "boolean", "default": true}, "days": {"type": "integer"}});
    let schema = object(fields, json!({"required": ["backup", "days"]}));
    let replies = ["two weeks", "14"].map(|days| accept(json!({"backup": true, "days": days})));
    let codex = usual_host().host_name(CODEX).version("2025-06-18");
    let Exchange { shown, got } = exchange(codex, schema, &replies).await;
    assert_eq!(shown["properties"]["days"]["type"], "string");
    assert_eq!(got, accept(json!({"backup": true, "days": 14})));
}

#[tokio::test(start_paused = true)]
async fn a_required_box_left_untouched_is_asked_again() {
    let replies = [json!({}), json!({"go": true})].map(accept);
    assert_eq!(exchange(usual_host(), required_box(), &replies).await.got, replies[1]);
}

#[tokio::test(start_paused = true)]
async fn every_way_of_saying_no_reaches_the_server_as_it_is() {
    for no in [decline(), cancel(), accept(json!({"go": false}))] {
        let replies = [no];
        assert_eq!(exchange(usual_host(), required_box(), &replies).await.got, replies[0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_of_2025_06_18_gets_titles_as_enum_names() {
    let titled = json!([{"const": "h1", "title": "Ada"}, {"const": "h2", "title": "Grace"}]);
    let schema = object(json!({"hero": {"type": "string", "oneOf": titled}}), json!({}));
    let older = usual_host().version("2025-06-18");
    let Exchange { shown, .. } = exchange(older, schema, &[accept(json!({"hero": "h2"}))]).await;
    let named = json!({"type": "string", "enum": ["h1", "h2"], "enumNames": ["Ada", "Grace"]});
    assert_eq!(shown["properties"]["hero"], named);
}

#[tokio::test(start_paused = true)]
async fn a_form_without_fields_does_not_hang_vs_code() {
    let person = Person::answers([accept(json!({"confirm": "yes"}))]);
    let Rig { host, .. } = &rig(usual_host().no_wait().host_name(VS_CODE).person(person)).await;
    assert_eq!(answers_in(&host.call("read", asks_without_fields()).await), json!([accept(json!({}))]));
    let schema = &host.dialogs()[0].params["requestedSchema"];
    assert_eq!(schema["properties"]["confirm"]["enum"], json!(["no", "yes"]));
}

#[tokio::test(start_paused = true)]
async fn a_form_without_fields_is_not_accepted_unseen_by_codex_in_full_access_mode() {
    let person = Person::answers([accept(json!({}))]);
    let Rig { host, server, .. } = &rig(usual_host().no_wait().host_name(CODEX).person(person)).await;
    assert_outcome(&host.call("read", asks_without_fields()).await, "pending");
    pass(5.0).await;
    assert!(server.answers().is_empty());
}
