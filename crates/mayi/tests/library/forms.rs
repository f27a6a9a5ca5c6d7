//! What a form looks like on the wire, and which forms and answers are refused.
#![expect(dead_code, reason = "the forms' fields are read through Debug")]

use std::collections::BTreeSet;

use mayi::Ask;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

/// A parcel
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Order {
    /// What to send
    #[schemars(regex(pattern = "^[A-Z]{3}$"))]
    sku: String,
    size: Size,
    copies: i32,
    limit: Option<u8>,
    also: Option<BTreeSet<Size>>,
}

async fn show<T>(ask: Ask, _: Effects) -> Outcome
where
    T: std::fmt::Debug + DeserializeOwned + JsonSchema + Send + 'static,
{
    Ok(format!("{:?}", ask.form::<T>("Fill it in").await?))
}

#[tokio::test]
async fn a_type_becomes_a_form_that_every_host_can_show() {
    for probe in script(show::<Order>).everywhere() {
        let call = probe.start().await;
        let schema = &params(&call)["requestedSchema"];
        let fields = &schema["properties"];
        let names = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert!(
            names(schema).iter().all(|key| ["$schema", "type", "properties", "required"].contains(&&**key))
        );
        assert_eq!(names(fields), ["sku", "size", "copies", "limit", "also"]);
        assert_eq!(schema["required"], json!(["sku", "size", "copies"]));
        assert_eq!(fields["sku"]["description"], "What to send");
        assert_eq!(fields["size"]["enum"], json!(["small", "large"]));
        assert_eq!(fields["copies"], json!({"type": "integer"}));
        assert_eq!(fields["limit"]["type"], "integer");
        assert_eq!(fields["also"]["items"]["enum"], json!(["small", "large"]));
        let order = json!({"sku": "ABC", "size": "large", "copies": 4, "limit": "", "also": ["small"]});
        call.respond(order).await.assert_see("size: Large, copies: 4, limit: None, also: Some({Small})");
    }
}

#[tokio::test]
async fn an_answer_that_does_not_fit_is_asked_again_and_the_field_is_named() {
    let faults =
        [("sku", json!("nope")), ("size", json!("huge")), ("copies", json!("")), ("limit", json!(256))];
    for probe in script(show::<Order>).everywhere() {
        for (field, value) in &faults {
            let mut order = json!({"sku": "ABC", "size": "small", "copies": 1});
            order[field] = value.clone();
            probe.start().await.respond(order).await.assert_elicits(field);
        }
        let too_many = json!({"sku": "ABC", "size": "small", "copies": 1_u64 << 40});
        probe.start().await.respond(too_many).await.assert_elicits("was not valid: copies");
    }
}

#[tokio::test]
async fn a_run_time_form_has_fallbacks() {
    let dynamic = script(|ask, _| async move {
        let fields = json!({"copies": {"type": "integer"}, "notify": {"type": "boolean", "default": false}});
        let values =
            ask.fields("How?", json!({"type": "object", "properties": fields})).await?.accepted().unwrap();
        Ok(format!("{} {}", values.get("copies", 1), values.get("other", "none".to_owned())))
    });
    for probe in dynamic.everywhere() {
        probe.start().await.respond(json!({"copies": 7, "other": "unasked"})).await.assert_see("7 none");
        probe.start().await.respond_with(json!({"action": "accept"})).await.assert_see("1 none");
        probe.start().await.respond_with(accept(json!(null))).await.assert_see("1 none");
    }
}

#[tokio::test]
async fn a_form_that_mcp_cannot_hold_is_refused_before_it_is_sent() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Nested {
        parcel: Order,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct FreeList {
        tags: Vec<String>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Cyclic {
        next: Option<Box<Cyclic>>,
    }
    let cases = [
        (script(show::<Nested>), "parcel"),
        (script(show::<FreeList>), "tags"),
        (script(show::<Cyclic>), "next"),
        (script(show::<String>), "object"),
        (script(show::<Order>).limit("fields", 2), "limit `fields`"),
        (script(show::<Order>).limit("options", 1), "limit `options`"),
    ];
    for (form, named) in cases {
        for probe in form.everywhere() {
            probe.start().await.assert_error().assert_see("cannot be asked").assert_see(named);
        }
    }
}

#[tokio::test]
async fn a_secret_is_refused_unless_the_author_insists() {
    const NAMES: [&str; 6] = ["password", "api_key", "accessToken", "card_number", "max_tokens", "token"];
    let next = script(|ask, effects| async move {
        let name = NAMES[effects.add("run") - 1];
        let form = json!({"type": "object", "properties": {name: {"type": "string"}}});
        Ok(format!("{:?}", ask.fields("Which?", form).await?))
    });
    for probe in next.everywhere() {
        for name in &NAMES[..4] {
            probe.start().await.assert_error().assert_see(name).assert_see("URL mode");
        }
        for _ in &NAMES[4..] {
            probe.start().await.assert_elicits("Which?");
        }
    }
    let insists = script(|ask, _| async move {
        let form = json!({"type": "object", "properties": {"password": {"type": "string"}}});
        Ok(format!("{:?}", ask.fields("Today's word?", form).allow_secrets().await?))
    });
    for probe in insists.everywhere() {
        probe.start().await.respond(json!({"password": "swordfish"})).await.assert_see("swordfish");
    }
}

#[tokio::test]
async fn a_multi_select_reaches_a_revision_that_has_none() {
    for mut probe in script(show::<Order>).legacy() {
        probe.client = probe.client.with_revision("2025-06-18");
        let call = probe.start().await.assert_elicits("Fill it in");
        assert!(!params(&call).to_string().contains("array"), "{call:?}");
    }
}

/// A modern form passes through rmcp's types, which hold less than a schema can say.
#[tokio::test]
async fn real_forms_look_the_same_on_both_eras() {
    const FORMS: &str = include_str!("../../../mayi-core/tests/fixtures/forms.jsonl");
    let next = script(|ask, effects| async move {
        let case: Value = serde_json::from_str(FORMS.lines().nth(effects.add("run") - 1).unwrap()).unwrap();
        Ok(format!("{:?}", ask.fields("Fill it in", &case["schema"]).allow_secrets().await?))
    });
    let ([legacy, ..], modern) = (next.legacy(), next.modern_tool());
    let mut shown = 0;
    for case in FORMS.lines() {
        let calls = [legacy.start().await, modern.start().await];
        let [old, new] = calls.each_ref().map(|call| match call.questions().first() {
            Some(question) => comparable(&question["params"]["requestedSchema"]),
            None => call.text().into(),
        });
        assert_eq!(old, new, "{case}");
        shown += usize::from(old.is_object());
    }
    assert!(shown > FORMS.lines().count() / 2);
}

/// rmcp drops keywords that MCP does not list, which the answer's check still enforces, and writes 1 as 1.0.
fn comparable(schema: &Value) -> Value {
    const DROPPED: [&str; 7] =
        ["const", "examples", "exclusiveMaximum", "exclusiveMinimum", "multipleOf", "pattern", "uniqueItems"];
    match schema {
        Value::Number(number) => json!(number.as_f64()),
        Value::Object(object) => {
            let kept =
                object.iter().filter(|(key, value)| value.is_object() || !DROPPED.contains(&key.as_str()));
            kept.map(|(key, value)| (key.clone(), comparable(value))).collect()
        }
        other => other.clone(),
    }
}

#[tokio::test]
async fn what_is_not_sent_of_a_schema_is_still_enforced() {
    let closed = script(|ask, _| async move {
        let fields = json!({"size": {"$ref": "#/$defs/Size"}, "step": {"type": "number", "multipleOf": 0.5}});
        let sizes = json!({"Size": {"type": "string", "enum": ["s", "m"]}});
        let form =
            json!({"$defs": sizes, "type": "object", "properties": fields, "additionalProperties": false});
        Ok(format!("{:?}", ask.fields("Which?", form).await?))
    });
    for probe in closed.everywhere() {
        let call = probe.start().await;
        assert_eq!(params(&call)["requestedSchema"].as_object().unwrap().len(), 2, "{call:?}");
        let call = call.respond(json!({"stray": 1})).await.assert_elicits("stray");
        let call = call.respond(json!({"step": 0.3})).await.assert_elicits("step");
        call.respond(json!({"size": "m", "step": 1.5})).await.assert_see("Accepted");
    }
}
