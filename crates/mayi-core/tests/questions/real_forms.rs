//! Every schema that a real SDK was seen to send.

use mayi_core::form::{Dialect, Form};
use serde_json::{Value, json};

use crate::{codex, content, current, form, old, oracle, vs_code};

fn cases() -> Vec<(String, Value)> {
    let case = |line| {
        let case: Value = serde_json::from_str(line).unwrap();
        (case["source"].to_string(), case["schema"].clone())
    };
    let cases: Vec<_> = include_str!("../fixtures/forms.jsonl").lines().map(case).collect();
    assert_eq!(cases.len(), 47);
    cases
}

/// What a person might enter, trying values until the dialog's field and then the server's take one.
fn candidates(field: &Value) -> Vec<Value> {
    let options = |schema: &Value| -> Vec<Value> {
        let titled = ["oneOf", "anyOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
        let plain = schema["enum"].as_array().into_iter().flatten();
        plain.cloned().chain(titled.map(|option| option["const"].clone())).collect()
    };
    let typed = json!([
        true,
        1,
        "1",
        "12345",
        "a@example.com",
        "https://example.com",
        "2030-01-31",
        "2030-01-31T09:30:00Z"
    ]);
    let lists = options(&field["items"]).into_iter().map(|option| json!([option]));
    let valid = oracle(field);
    let all = options(field).into_iter().chain(lists).chain(typed.as_array().unwrap().clone());
    all.filter(|value| valid.is_valid(value)).collect()
}

/// The specification's own shapes, for 2025-06-18 or later.
fn assert_showable(field: &Value, is_old: bool, source: &str) {
    let has = |key| field.get(key).is_some();
    assert!(!has("anyOf") && !has("$ref") && field.get("default") != Some(&Value::Null), "{source}");
    match field["type"].as_str().unwrap() {
        "string" => assert!(field["enum"].as_array().into_iter().flatten().all(Value::is_string), "{source}"),
        "array" => {
            assert!(!is_old && (field["items"]["enum"].is_array() || field["items"]["anyOf"].is_array()))
        }
        _ => assert!(!has("enum") && !has("const") && !has("format"), "{source}"),
    }
    assert!(!is_old || (!has("oneOf") && (!has("default") || field["default"].is_boolean())), "{source}");
}

#[test]
fn each_is_written_for_each_host_and_answered() {
    let modern = Dialect::of("2026-07-28", "any");
    for (source, schema) in cases() {
        for (host, is_old) in
            [(modern, false), (current(), false), (vs_code(), false), (old(), true), (codex(), true)]
        {
            let form = form(schema.clone());
            let written = form.write(&host).unwrap_or_else(|| panic!("{source}"));
            let root = written.schema().as_object().unwrap();
            assert!(
                root.keys().all(|key| ["$schema", "type", "properties", "required"].contains(&key.as_str()))
            );

            let mut answer = content(json!({}));
            for (name, field) in root["properties"].as_object().unwrap() {
                assert_showable(field, is_old, &source);
                let is_taken = |value: &Value| {
                    let alone = written.read(&content(json!({name: value})));
                    alone.err().is_none_or(|problems| problems.of(name).is_none())
                };
                // Of the checkboxes that stand for a multi-select, the first is ticked.
                let is_later_box = name.rsplit_once('_').is_some_and(|(_, at)| at != "1");
                let value = if is_later_box {
                    Some(false.into())
                } else {
                    candidates(field).into_iter().find(is_taken)
                };
                answer.insert(name.clone(), value.unwrap_or_else(|| panic!("{source}: {name}")));
            }
            let sent = written.read(&answer).unwrap_or_else(|problems| panic!("{source}: {problems}"));
            assert!(sent.keys().eq(schema["properties"].as_object().unwrap().keys()), "{source}");
            assert_eq!(form.check(&sent).as_ref(), Ok(&sent), "{source}");
            assert!(oracle(&schema).is_valid(&sent.into()), "{source}");
        }
    }
}

#[test]
fn what_the_typescript_sdk_sends_goes_out_unchanged() {
    for (source, schema) in cases().into_iter().filter(|(source, _)| !source.contains("python")) {
        let written = form(schema.clone()).write(&current()).unwrap();
        assert_eq!(written.schema(), &schema, "{source}");
        assert_eq!(written.schema()["properties"].to_string(), schema["properties"].to_string());
    }
}

#[test]
fn each_is_stored_as_sent_and_asks_for_no_secret() {
    for (source, schema) in cases() {
        let form = form(schema.clone());
        let stored = serde_json::to_string(&form).unwrap();
        assert_eq!(stored, schema.to_string());
        assert_eq!(serde_json::from_str::<Form>(&stored).unwrap(), form);
        assert!(form.secret_field().is_none(), "{source}");
    }
}
