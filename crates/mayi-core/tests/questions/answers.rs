use serde_json::{Value, json};

use crate::{content, drafted, form, single};

fn checked(schema: &Value, answer: Value) -> Result<Value, String> {
    form(schema.clone()).check(&content(answer)).map(Value::from).map_err(|problems| problems.to_string())
}

#[test]
fn a_default_never_stands_in_for_an_answer() {
    let mut schema =
        json!({"properties": {"backup": {"type": "boolean", "default": true}, "days": {"type": "integer"}}});
    assert_eq!(checked(&schema, json!({})), Ok(json!({})));
    schema["required"] = json!(["backup", "days"]);
    assert_eq!(checked(&schema, json!({})).unwrap_err(), "`backup` is required; `days` is required");

    let form = form(schema);
    let on_screen = form.fields()[0].default_draft();
    assert_eq!(
        drafted(&form, &[("backup", &on_screen[0]), ("days", "14")]),
        Ok(json!({"backup": true, "days": 14}))
    );
}

#[test]
fn empty_text_leaves_an_optional_field_out() {
    let schema = json!({"required": ["team"], "properties": {
        "team": {"type": "string"}, "cc": {"type": "string", "format": "email"}, "limit": {"type": "integer"},
    }});
    assert_eq!(checked(&schema, json!({"team": "ops", "cc": "", "limit": null})), Ok(json!({"team": "ops"})));
    let form = form(schema);
    assert_eq!(drafted(&form, &[("team", "ops"), ("cc", ""), ("limit", "")]), Ok(json!({"team": "ops"})));
    assert_eq!(drafted(&form, &[("team", "")]).unwrap_err(), "`team` is required");
}

#[test]
fn a_required_nullable_field_left_out_is_null() {
    let form = single(json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}));
    assert!(!form.fields()[0].required);
    assert_eq!(drafted(&form, &[("x", "")]), Ok(json!({"x": null})));
}

#[test]
fn unknown_keys_never_reach_the_server() {
    let mut schema = json!({"properties": {"lane": {"enum": ["fast"]}}});
    assert_eq!(checked(&schema, json!({"admin": true, "lane": "fast"})), Ok(json!({"lane": "fast"})));
    schema["additionalProperties"] = false.into();
    assert_eq!(checked(&schema, json!({"admin": true})).unwrap_err(), "`admin` is not a field of this form");
}

#[test]
fn drafts_are_converted_or_refused() {
    let union = json!({"type": ["integer", "boolean", "string"]});
    let integer = json!({"type": "integer"});
    for (field, text, sent) in [
        (&integer, " 4.0 ", Ok(json!(4))),
        (&integer, "18446744073709551615", Ok(json!(u64::MAX))),
        (&integer, "4.5", Err("a whole number")),
        (&json!({"type": "number"}), "NaN", Err("a number")),
        (&json!({"type": "number", "multipleOf": 0.1}), "0.3", Ok(json!(0.3))),
        (&json!({"maximum": 9007199254740992u64}), "9007199254740993", Err("at most 9007199254740992")),
        (&json!({"type": "number", "minimum": 1, "exclusiveMinimum": true}), "1", Err("more than 1")),
        (&json!({"type": "boolean"}), "on", Err("true or false")),
        (&union, "7", Ok(json!(7))),
        (&union, "007", Ok(json!("007"))),
        (&union, "true", Ok(json!(true))),
        (&json!({"enum": [1, "1", ""]}), "\"1\"", Ok(json!("1"))),
        (&json!({"enum": [1, "1", ""]}), "\"\"", Ok(json!(""))),
        (&json!({"items": {"type": "string"}}), "a, b\r\n\r\n7", Ok(json!(["a, b", "7"]))),
        (&json!({"items": integer}), "1\n2", Ok(json!([1, 2]))),
        (&json!({"items": integer}), "1\nb", Err("a list in which each item is a whole number")),
    ] {
        let sent = sent.map(|sent| json!({"x": sent})).map_err(|wanted| format!("`x` must be {wanted}"));
        assert_eq!(drafted(&single(field.clone()), &[("x", text)]), sent, "{field} {text}");
    }
    let too_long = drafted(&single(integer), &[("x", "18446744073709551617")]);
    assert_eq!(too_long, Err("`x` has more digits than can be sent, and would be rounded".into()));
}

#[test]
fn a_cleared_list_does_not_fall_back_to_its_default() {
    let form = form(
        json!({"properties": {"a": {"items": {"enum": ["x"]}, "default": ["x"]}, "b": {"items": {"enum": ["x"]}}}}),
    );
    assert_eq!(drafted(&form, &[]), Ok(json!({"a": []})));
}

#[test]
fn patterns_are_ecma_262_and_end() {
    let fits =
        |pattern: &str, text: &str| drafted(&single(json!({"pattern": pattern})), &[("x", text)]).is_ok();
    assert!(fits(r"^\d+$", "12") && !fits(r"^\d+$", "١٢") && !fits(r"^\d+$", "12\n"));
    assert!(fits(r"^(?!\.)(\w)\1", "aab") && !fits(r"^(?!a)", "a"));
    for exponential in [r"^(a+)+$", r"^((?=a)a+)+\1$"] {
        assert!(!fits(exponential, &format!("{}!", "a".repeat(200))));
    }
    let long = "a".repeat(50_000);
    assert!(fits("^a+$", &long) && fits(r"^(?!\s)a+$", &long));
    assert!(fits("(", "a pattern that does not compile is left to the server"));
}
