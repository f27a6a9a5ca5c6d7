use std::path::Path;

use serde_json::json;

use super::*;
use crate::config::files;

/// A flow whose blocks are on lines 3, 4 and so on.
fn load(blocks: &[&str]) -> Result<Flow, String> {
    let input = r#"{"properties": {"amount": {"type": "number"}, "unit": {"default": "kg"}}}"#;
    let head = format!(r#"{{"name": "f", "description": "d", "inputSchema": {input},"#);
    let text = format!("{head}\n\"blocks\": [\n{}]}}", blocks.join(",\n"));
    let node = files::parse(Path::new("f.json"), &text).map_err(|problem| problem.to_string())?;
    Flow::read(&node, &Config::default()).map_err(|problem| problem.to_string())
}

fn form(properties: &str, more: &str) -> String {
    format!(
        r#"{{"type": "elicit_input", "id": "q", "message": "m", "requestedSchema": {{"properties": {properties}}}{more}}}"#
    )
}

#[test]
fn a_mistake_is_refused_with_its_line_and_a_way_out() {
    let set = r#"{"type": "set", "id": "quote", "values": {"price": 1}}"#;
    let end = |value: &str| format!(r#"{{"type": "return", "id": "end", "value": "{value}"}}"#);
    let get = |url: &str| format!(r#"{{"type": "http_request", "id": "get", "url": "{url}"}}"#);
    for (second, expected) in [
        (set.into(), "the id `quote` is already on line 3"),
        (r#"{"type": "set", "id": "b", "valeus": {}}"#.into(), "did you mean `values`?"),
        (r#"{"type": "elicit_inptu", "id": "b"}"#.into(), "did you mean `elicit_input`?"),
        (r#"{"type": "set", "id": "a-b", "values": {}}"#.into(), "templates could not read `a-b`"),
        (r#"{"type": "call_tool", "id": "b", "server": "git", "tool": "t"}"#.into(), "unknown server `git`"),
        (end("{{qoute.price}}"), "did you mean `quote`?"),
        (end("{{quote.prise}}"), "did you mean `price`?"),
        (end("{{tool_input.amuont}}"), "did you mean `amount`?"),
        (end("{{end.x}}"), "has not run by then"),
        (get("https://{{quote.price}}/a"), "the host must be fixed"),
        (get("https://example.com{{quote.price}}"), "the host must be fixed"),
        (get("https:///{{quote.price}}"), "the host must be fixed"),
        (form(r#"{"home": {"type": "object", "properties": {}}}"#, ""), "a form is flat"),
        (form(r#"{"password": {"type": "string"}}"#, ""), "use an `elicit_url` block"),
        (form(r#"{"dry": {"type": "boolean"}}"#, r#", "dataFields": ["dyr"]"#), "unknown field `dyr`"),
        (form(r#"{"action": {"type": "string"}}"#, ""), "another `outputField`"),
    ] {
        let problem = load(&[set, &second]).unwrap_err();
        assert!(problem.starts_with("f.json:4: ") && problem.contains(expected), "{second}: {problem}");
    }
    assert!(load(&[&end("x"), set]).unwrap_err().contains("it can never run"));
}

#[test]
fn choices_may_come_from_an_earlier_block() {
    let field = |kind| {
        format!(r#"{{"type": "{kind}", "enum": "{{{{list.all}}}}", "default": "{{{{list.all[0]}}}}"}}"#)
    };
    let properties = format!(r#"{{"to": {}, "n": {}}}"#, field("string"), field("integer"));
    let list = r#"{"type": "set", "id": "list", "values": {"all": [1]}}"#;
    let end = r#"{"type": "return", "id": "end", "value": "{{q.answer.to}} {{q.accepted}}"}"#;
    load(&[list, &form(&properties, r#", "output_field": "answer""#), end]).unwrap();
}

#[test]
fn input_is_checked_and_gets_its_defaults() {
    let flow = load(&[r#"{"type": "return", "id": "end", "value": 1}"#]).unwrap();
    assert_eq!(flow.input(json!({"amount": 2})), Ok(json!({"amount": 2, "unit": "kg"})));
    assert!(flow.input(json!({"amount": "2"})).unwrap_err().starts_with("Invalid argument `amount`"));
}

#[test]
fn a_large_integer_is_never_rounded() {
    let read = value::parse(r#"{"wei": [100000000000000000001, -7, 18446744073709551615, 0.5]}"#);
    assert_eq!(read, Some(json!({"wei": ["100000000000000000001", -7, u64::MAX, 0.5]})));
}

#[test]
fn the_published_schema_is_current() {
    files::schema::assert_current::<File>("flow.schema.json");
}
