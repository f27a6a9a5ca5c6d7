use mayi_core::form::{Form, Kind};
use mayi_core::{FormQuestion, Limits, Question};
use serde_json::{Map, Value, json};

use crate::{current, drafted, form, single};

fn refusal(schema: Value) -> String {
    Form::read(&schema, &Limits::default()).unwrap_err().to_string()
}

#[test]
fn schemars_output() {
    let form = form(json!({
        "title": "Order", "type": "object", "required": ["size", "count", "extras"],
        "properties": {
            "size": {"description": "How big", "$ref": "#/$defs/Size"},
            "spare": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]},
            "count": {"type": "integer", "format": "uint8", "minimum": 0, "maximum": 255},
            "note": {"type": ["string", "null"], "default": null},
            "side": {"type": ["string", "null"], "enum": ["left", "right", null]},
            "extras": {"type": "array", "uniqueItems": true, "items": {"$ref": "#/$defs/Size"}},
        },
        "$defs": {"Size": {"oneOf": [
            {"type": "string", "enum": ["m"]},
            {"type": "string", "const": "s", "description": "Fits a pocket"},
        ]}},
    }));
    let [size, spare, count, note, side, extras] = form.fields() else { panic!() };
    let Kind::One(sizes) = &size.kind else { panic!() };
    assert_eq!(sizes.iter().map(|size| size.label()).collect::<Vec<_>>(), ["m", "s: Fits a pocket"]);
    assert_eq!((size.description.as_deref(), spare.description.as_deref()), (Some("How big"), None));
    assert_eq!((&spare.kind, &extras.kind), (&size.kind, &Kind::Many(sizes.clone())));
    assert_eq!(count.hint().unwrap(), "A whole number, at least 0, at most 255");
    assert!(matches!(note.kind, Kind::Text { format: None, .. }) && note.default.is_none());
    assert!(matches!(&side.kind, Kind::One(sides) if sides.len() == 2));
    assert_eq!(
        drafted(&form, &[("size", "s"), ("count", "7"), ("extras", "m"), ("extras", "m")]).unwrap_err(),
        "`extras` must be a list without repeats"
    );
}

#[test]
fn a_missing_type_is_inferred() {
    for (field, text, sent) in [
        (json!({}), "7", json!("7")),
        (json!({"minimum": 1}), "7", json!(7)),
        (json!({"enum": [1, 2]}), "2", json!(2)),
        (json!({"const": false}), "false", json!(false)),
        (json!({"items": {"enum": ["a"]}}), "a", json!(["a"])),
    ] {
        let form = single(field);
        assert_eq!(drafted(&form, &[("x", text)]), Ok(json!({"x": sent})));
        assert_eq!(drafted(&form, &[]).is_ok(), sent.is_array());
    }
}

#[test]
fn unusable_fields_are_named_with_the_cause() {
    for (field, cause) in [
        (json!({"$ref": "#/$defs/A"}), "the `$ref` to `#/$defs/A` is cyclic"),
        (json!({"$ref": "#"}), "is cyclic"),
        (json!({"type": "array", "items": {"$ref": "#/properties/x"}}), "is cyclic"),
        (json!({"$ref": "https://example.com/s.json"}), "is remote"),
        (json!({"$ref": "#/$defs/Gone"}), "leads nowhere"),
        (json!({"type": "object"}), "nested object"),
        (json!({"properties": {}}), "nested object"),
        (json!({"type": "array", "items": {"type": "object"}}), "nested object"),
        (json!({"type": "array", "items": {"type": "array"}}), "list of lists"),
        (json!({"type": "text"}), "the type \"text\" is unknown"),
        (json!({"enum": []}), "allows no value"),
        (json!({"enum": [{}]}), "an option must be"),
        (json!({"minLength": -1}), "`minLength` must be a whole number"),
        (json!({"multipleOf": 0}), "`multipleOf` must be more than 0"),
        (json!("string"), "must be an object"),
    ] {
        let defs = json!({"A": {"$ref": "#/$defs/B"}, "B": {"anyOf": [{"$ref": "#/$defs/A"}]}});
        let refusal = refusal(json!({"properties": {"x": field}, "$defs": defs}));
        assert!(refusal.starts_with("field `x`: ") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn unusable_questions_name_the_cause() {
    for (params, cause) in [
        (json!({"mode": "voice", "message": "m"}), "the mode `voice` is unknown"),
        (json!({"mode": 1, "message": "m"}), "`mode`"),
        (json!([]), "`message` is missing"),
        (json!({"message": "m"}), "`requestedSchema` is missing"),
        (json!({"message": "m", "requestedSchema": {"type": "string"}}), "of type `object`"),
        (json!({"message": "m", "requestedSchema": {"oneOf": []}}), "not under `oneOf`"),
        (json!({"message": "m", "requestedSchema": {"required": "x"}}), "`required` must be a list"),
        (json!({"mode": "url", "message": "m"}), "`url` is missing"),
        (json!({"message": "m".repeat((256 << 10) + 1)}), "limit `text-bytes` (262144)"),
    ] {
        let refusal = Question::read(&params, &Limits::default()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn limits_are_exact_and_a_raised_one_survives_storage() {
    let fields = |count| json!({"properties": (0..count).map(|at| (format!("f{at}"), json!({}))).collect::<Map<_, _>>()});
    assert_eq!(form(fields(200)).fields().len(), 200);
    assert!(refusal(fields(201)).contains("limit `fields` (200)"));
    assert!(serde_json::from_value::<Form>(fields(201)).is_ok());

    let titled = |count| json!({"oneOf": (0..count).map(|at| json!({"const": at})).collect::<Value>()});
    single(titled(5_000));
    for field in [titled(5_001), json!({"items": {"enum": (0..5_001).collect::<Value>()}})] {
        assert!(refusal(json!({"properties": {"x": field}})).contains("limit `options` (5000)"));
    }
}

#[test]
fn references_cannot_expand_without_bound() {
    let chain = |levels: usize, width: usize| {
        let level = |at: usize| json!({"anyOf": vec![json!({"$ref": format!("#/$defs/{}", at + 1)}); width]});
        let defs: Value = (0..levels).map(level).chain([json!({"type": "string"})]).collect();
        refusal(json!({"properties": {"x": {"$ref": "#/$defs/0"}}, "$defs": defs}))
    };
    assert!(chain(12, 10).contains("limit `message-bytes`"));
    assert!(chain(1_000, 1).contains("more than 32 deep"));
}

#[test]
fn secrets_are_told_by_name_title_or_format() {
    let is_secret =
        |name: &str, field: Value| form(json!({"properties": {name: field}})).secret_field().is_some();
    for name in
        ["password", "dbPassword", "PGPASSWORD", "api_key", "accessToken", "card-number", "GITHUB_TOKEN"]
    {
        assert!(is_secret(name, json!({"type": "string"})), "{name}");
    }
    for name in ["max_tokens", "token", "key", "author", "password_length", "api_key_name", "secret_santa"] {
        assert!(!is_secret(name, json!({"type": "string"})), "{name}");
    }
    assert!(is_secret("x", json!({"type": "string", "title": "Password for this URL"})));
    assert!(is_secret("x", json!({"anyOf": [{"type": "string", "format": "password"}, {"type": "null"}]})));
    assert!(!is_secret("reset_password", json!({"type": "boolean"})));
    assert!(!is_secret("api_key", json!({"enum": ["staging", "live"]})));
}

#[test]
fn a_secret_is_kept_from_the_host_and_its_default_from_the_record() {
    let form = form(json!({
        "properties": {"user": {"default": "ada"}, "a/password": {"$ref": "#/$defs/P", "examples": ["hunter1"]}},
        "$defs": {"P": {"type": "string", "default": "hunter2"}},
    }));
    assert!(form.write(&current()).is_none());
    let kept = serde_json::to_string(&Question::Form(FormQuestion::new("m", form)).masked()).unwrap();
    assert!(kept.contains("ada") && !kept.contains("hunter"), "{kept}");
}
