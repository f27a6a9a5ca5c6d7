//! JSON on its way into a flow, and the value that a block gets from it.

use mayi_core::json::{Exact, Object};
use serde_json::Value;
use serde_json::value::RawValue;

/// Reads JSON without rounding: an integer too large for 64 bits, as token amounts often are, becomes text.
pub(super) fn parse(json: &str) -> Option<Value> {
    // This bounds the depth, and refuses keys that could be read in two ways.
    convert(&Exact::parse(json).ok()?.to_string())
}

fn convert(json: &str) -> Option<Value> {
    if json.starts_with('{') {
        return Object::parse(json)
            .ok()?
            .members()
            .map(|(key, value)| Some((key, convert(value)?)))
            .collect();
    }
    if json.starts_with('[') {
        return serde_json::from_str::<Vec<&RawValue>>(json)
            .ok()?
            .iter()
            .map(|item| convert(item.get()))
            .collect();
    }
    let is_integer = json.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    if is_integer && json.parse::<i64>().is_err() && json.parse::<u64>().is_err() {
        return Some(json.into());
    }
    serde_json::from_str(json).ok()
}

/// The fields of `result` if it is an object, and the `extras` under the keys that it leaves free.
pub(super) fn spread<const N: usize>(result: &Value, extras: [(&str, Value); N]) -> Value {
    let mut fields = result.as_object().cloned().unwrap_or_default();
    for (key, value) in extras {
        fields.entry(key).or_insert(value);
    }
    fields.into()
}
