//! JSON values, converted and compared the way JavaScript does.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

/// The largest whole number that a float holds exactly.
const EXACT: f64 = 9_007_199_254_740_992.0;

pub(super) fn number(n: f64) -> Value {
    if n.fract() == 0.0 && n.abs() <= EXACT { (n as i64).into() } else { n.into() }
}

pub(super) fn to_number(value: &Value) -> f64 {
    match value {
        Value::Bool(yes) => f64::from(*yes),
        Value::String(text) => text.trim().parse().ok().filter(|n: &f64| n.is_finite()).unwrap_or_default(),
        other => other.as_f64().unwrap_or_default(),
    }
}

pub(super) fn to_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_text).collect::<String>().into(),
        Value::Number(n) if n.is_f64() => number(to_number(value)).to_string().into(),
        other => other.to_string().into(),
    }
}

pub(super) fn to_list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        other => std::slice::from_ref(other),
    }
}

pub(super) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => to_number(value) != 0.0,
        other => other != "",
    }
}

pub(super) fn is_empty(value: &Value, or_blank: bool) -> bool {
    match value {
        Value::String(text) => if or_blank { text.trim() } else { text }.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => or_blank && matches!(other, Value::Null | Value::Bool(false)),
    }
}

pub(super) fn equal(a: &Value, b: &Value) -> bool {
    if a.is_number() && b.is_number() { a.as_f64() == b.as_f64() } else { a == b }
}

pub(super) fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let numeric = |value: &Value| match value {
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    match (a, b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        _ => numeric(a)?.partial_cmp(&numeric(b)?),
    }
}

/// `value[key]`, or one of `size`, `first` and `last`.
pub(super) fn member<'a>(value: &'a Value, key: &Value) -> Cow<'a, Value> {
    let key = to_text(key);
    let found = match (value, &*key) {
        (Value::Object(members), key) if members.contains_key(key) => members.get(key),
        (Value::Object(members), "size") => return Cow::Owned(members.len().into()),
        (Value::Array(items), "size" | "length") => return Cow::Owned(items.len().into()),
        (Value::String(text), "size" | "length") => return Cow::Owned(text.chars().count().into()),
        (Value::Array(items), "first") => items.first(),
        (Value::Array(items), "last") => items.last(),
        (Value::Array(items), index) => index.parse::<isize>().ok().and_then(|at| {
            items.get(if at < 0 { items.len().checked_add_signed(at)? } else { at.unsigned_abs() })
        }),
        _ => None,
    };
    Cow::Borrowed(found.unwrap_or(&Value::Null))
}

pub(super) fn escape(text: &str) -> String {
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")]
        .into_iter()
        .fold(text.into(), |text: String, (sign, entity)| text.replace(sign, entity))
}
