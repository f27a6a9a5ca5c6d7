//! The protocol's words, and assertions about results.

use regex::Regex;
use serde_json::{Value, json};

pub(crate) const LEGACY: &str = "2025-11-25";
pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

/// Each host's era with each server's.
pub(crate) const PAIRS: [(Era, Era); 4] = [
    (Era::Legacy, Era::Legacy),
    (Era::Legacy, Era::Modern),
    (Era::Modern, Era::Legacy),
    (Era::Modern, Era::Modern),
];

/// A host's reply to the gate's dialog.
pub(crate) fn approve() -> Value {
    accept(json!({"decision": "approve"}))
}

/// The same, with the form's other choice.
pub(crate) fn refuse() -> Value {
    accept(json!({"decision": "decline"}))
}

pub(crate) fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

pub(crate) fn decline() -> Value {
    json!({"action": "decline"})
}

pub(crate) fn cancel() -> Value {
    json!({"action": "cancel"})
}

/// `base`, with the members of `more` added or replaced.
pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    if let Value::Object(more) = more {
        for (key, value) in more {
            base[key] = value;
        }
    }
    base
}

/// A value that must be a string.
#[track_caller]
pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).into()
}

/// The items of an array; none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The member `key` of each of `values`, as an array.
pub(crate) fn each(values: &[Value], key: &str) -> Value {
    values.iter().map(|value| value[key].clone()).collect()
}

/// The text blocks of a tool's result, joined.
pub(crate) fn text_of(result: &Value) -> String {
    let blocks: Vec<_> =
        items(&result["content"]).iter().filter_map(|block| block["text"].as_str()).collect();
    blocks.join("\n")
}

#[track_caller]
pub(crate) fn assert_matches(text: &str, pattern: &str) {
    assert!(Regex::new(pattern).unwrap().is_match(text), "expected /{pattern}/ in: {text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, pattern: &str) {
    assert!(!Regex::new(pattern).unwrap().is_match(text), "expected no /{pattern}/ in: {text}");
}

/// Asserts that this is the server's own, successful result.
#[track_caller]
pub(crate) fn assert_ran(result: &Value) {
    assert!(result["content"].is_array() && result["isError"] != true, "expected a success, got {result}");
}

/// Asserts that this is mayi's result for a call that did not run, and returns the question's id, if any.
#[track_caller]
pub(crate) fn assert_outcome(result: &Value, status: &str) -> String {
    let outcome = &result["_meta"]["mayi/outcome"];
    assert_eq!(outcome["status"], status, "in {result}");
    assert_eq!(result["isError"], true);
    let text = text_of(result);
    assert!(text.contains(' '), "the model is told what happened");
    assert!(!text.contains("mayi inbox") && !text.contains("allow-scripts"), "it is not told how to approve");
    outcome["id"].as_str().unwrap_or_default().into()
}
