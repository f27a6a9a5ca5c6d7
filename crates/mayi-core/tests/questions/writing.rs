use mayi_core::form::{Dialect, Form};
use serde_json::{Value, json};

use crate::{codex, content, current, form, old, single, vs_code};

fn fields(form: &Form, host: Dialect) -> Value {
    form.write(&host).unwrap().schema()["properties"].clone()
}

fn back(form: &Form, host: Dialect, answer: Value) -> Result<Value, String> {
    form.write(&host)
        .unwrap()
        .read(&content(answer))
        .map(Value::from)
        .map_err(|problems| problems.to_string())
}

#[test]
fn only_what_hosts_refuse_is_rewritten_and_order_is_kept() {
    let form = form(json!({
        "title": "Ship", "description": "d", "additionalProperties": false, "type": "object",
        "$defs": {"Size": {"type": "string", "enum": ["s", "m"]}},
        "properties": {
            "sku": {"pattern": "^[A-Z]+$", "type": "string"},
            "size": {"$ref": "#/$defs/Size"},
            "copies": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 2},
            "seats": {"type": "integer", "format": "int32"},
            "id": {"type": "string", "format": "uuid", "default": null},
        },
        "required": ["size", "copies", "sku"],
    }));
    let expected = json!({
        "type": "object",
        "properties": {
            "sku": {"pattern": "^[A-Z]+$", "type": "string"},
            "size": {"type": "string", "enum": ["s", "m"]},
            "copies": {"type": "integer", "default": 2},
            "seats": {"type": "integer"},
            "id": {"type": "string"},
        },
        "required": ["size", "sku"],
    });
    assert_eq!(form.write(&current()).unwrap().schema().to_string(), expected.to_string());
}

#[test]
fn what_is_stripped_is_said_in_words_and_enforced() {
    let sku = single(json!({"type": "string", "description": "Code", "pattern": "^[A-Z]+$"}));
    assert_eq!(
        fields(&sku, codex())["x"],
        json!({"type": "string", "description": "Code (In the pattern ^[A-Z]+$)"})
    );
    assert_eq!(back(&sku, codex(), json!({"x": "nope"})).unwrap_err(), "`x` must be in the pattern ^[A-Z]+$");
}

#[test]
fn numbers_are_text_only_for_a_host_without_them() {
    let field = json!({"type": "integer", "minimum": 1, "maximum": 9});
    let replicas = single(field.clone());
    assert_eq!(fields(&replicas, old())["x"], field);
    let as_text = json!({"type": "string", "description": "A whole number, at least 1, at most 9"});
    assert_eq!(fields(&replicas, codex())["x"], as_text);
    assert_eq!(back(&replicas, codex(), json!({"x": "3"})), Ok(json!({"x": 3})));
    assert_eq!(back(&replicas, codex(), json!({})).unwrap_err(), "`x` is required");
}

#[test]
fn options_that_are_not_text_come_back_as_they_were() {
    let one = single(json!({"type": "integer", "enum": [1, 2], "default": 2}));
    assert_eq!(fields(&one, current())["x"], json!({"type": "string", "enum": ["1", "2"], "default": "2"}));
    assert_eq!(back(&one, current(), json!({"x": "1"})), Ok(json!({"x": 1})));
    let many = single(json!({"type": "array", "items": {"enum": [1, 2]}}));
    assert_eq!(back(&many, current(), json!({"x": ["2"]})), Ok(json!({"x": [2]})));
}

#[test]
fn the_first_revision_gets_enum_names_and_checkboxes() {
    let options = json!([{"const": "a", "title": "Ant"}, {"const": "b", "title": "Bee"}]);
    let one = single(json!({"type": "string", "oneOf": options, "default": "b"}));
    let named = json!({"type": "string", "enum": ["a", "b"], "enumNames": ["Ant", "Bee"], "description": "Default: b"});
    assert_eq!(fields(&one, old())["x"], named);

    let many = single(json!({"type": "array", "items": {"anyOf": options}, "default": ["b"]}));
    let boxes = json!({
        "x_1": {"type": "boolean", "title": "x: Ant", "default": false},
        "x_2": {"type": "boolean", "title": "x: Bee", "default": true},
    });
    assert_eq!(fields(&many, old()), boxes);
    assert_eq!(back(&many, old(), json!({"x_1": true, "x_2": false})), Ok(json!({"x": ["a"]})));
    assert_eq!(back(&many, old(), json!({"x_2": false})), Ok(json!({"x": []})));
    assert_eq!(back(&many, old(), json!({})).unwrap_err(), "`x` is required");
}

#[test]
fn a_free_list_is_one_line_of_text() {
    let tags = single(json!({"type": "array", "items": {"type": "string"}}));
    assert_eq!(
        fields(&tags, current())["x"],
        json!({"type": "string", "description": "Separate items with commas"})
    );
    assert_eq!(back(&tags, current(), json!({"x": "a, b"})), Ok(json!({"x": ["a", "b"]})));
    assert_eq!(back(&tags, current(), json!({"x": r#"["a, b"]"#})), Ok(json!({"x": ["a, b"]})));
}

#[test]
fn some_forms_fit_no_dialog() {
    assert!(single(json!({"items": {"enum": (0..13).collect::<Value>()}})).write(&old()).is_none());
    assert!(
        form(json!({"properties": {"x": {"items": {"enum": ["a"]}}, "x_1": {}}})).write(&old()).is_none()
    );
    assert!(single(json!({"type": "array", "default": ["a, b"]})).write(&current()).is_none());
}

#[test]
fn an_empty_form_gets_a_field_only_where_it_must() {
    let empty = form(json!({"type": "object", "properties": {}}));
    assert_eq!(fields(&empty, current()), json!({}));
    assert_eq!(back(&empty, current(), json!({})), Ok(json!({})));
    for host in [codex(), vs_code()] {
        assert_eq!(fields(&empty, host)["confirm"]["enum"], json!(["yes"]));
        assert_eq!(back(&empty, host, json!({"confirm": "yes"})), Ok(json!({})));
        assert_eq!(back(&empty, host, json!({})).unwrap_err(), "`confirm` is required");
    }
}

#[test]
fn who_needs_an_elicitation_id() {
    assert!(current().needs_elicitation_id());
    assert!(Dialect::of("2026-07-28", "codex-mcp-client").needs_elicitation_id());
    assert!(!Dialect::of("2026-07-28", "claude-code").needs_elicitation_id());
}
