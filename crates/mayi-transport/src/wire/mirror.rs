//! The `Mcp-*` headers in which modern Streamable HTTP mirrors parts of a request.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http::header::{HeaderMap, HeaderName, HeaderValue};
use mayi_core::json::Object;
use serde_json::Value;

use super::Message;

pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const HEADER_MISMATCH: i64 = -32020;
const ANNOTATION: &str = "x-mcp-header";
const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// An argument that a tool wants in a header.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    header: HeaderName,
    path: Vec<String>,
    is_integer: bool,
}

/// The headers of `message`. `params` are those of the tool that it calls.
pub fn headers(message: &Message, version: &str, params: &[Param]) -> HeaderMap {
    let (body, method) = (message.body(), message.method().unwrap_or_default());
    let mut headers = HeaderMap::new();
    headers.insert(VERSION_HEADER, encode(version));
    headers.insert("mcp-method", encode(method));
    if let Some(name) = name(method, &body) {
        headers.insert("mcp-name", encode(&name));
    }
    for Param { header, path, .. } in params {
        if let Some(text) = body.get("arguments").and_then(|arguments| text_at(arguments, path)) {
            // Fails only past many thousands of headers; the server then names what is missing.
            let _ = headers.try_insert(header, encode(&text));
        }
    }
    headers
}

/// What `Mcp-Name` must say.
pub fn name(method: &str, params: &Object<'_>) -> Option<String> {
    match method {
        "tools/call" | "prompts/get" => params.read("name"),
        "resources/read" => params.read("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.read("taskId"),
        _ => None,
    }
}

/// Checks that `header` says what the body does.
pub fn check(headers: &HeaderMap, header: &str, body: &str) -> Result<(), String> {
    compare(headers, header, Some(body), false)
}

/// Checks the headers of a call to a tool that has `params`.
pub fn check_params(headers: &HeaderMap, call: &Message, params: &[Param]) -> Result<(), String> {
    let body = call.body();
    params.iter().try_for_each(|Param { header, path, is_integer }| {
        let text = body.get("arguments").and_then(|arguments| text_at(arguments, path));
        compare(headers, header.as_str(), text.as_deref(), *is_integer)
    })
}

/// An error quotes no value: an argument may be a secret.
fn compare(headers: &HeaderMap, header: &str, body: Option<&str>, is_integer: bool) -> Result<(), String> {
    let mut values = headers.get_all(header).iter();
    let problem = match (values.next(), values.next(), body) {
        (None, _, None) => return Ok(()),
        (None, ..) => "is missing",
        (_, Some(_), _) => "is given twice",
        (.., None) => "has no value in the body",
        (Some(value), _, Some(body)) => match decode(value, header) {
            None => "is neither plain ASCII nor valid Base64",
            Some(said) if said == body => return Ok(()),
            Some(said) if is_integer && said.parse::<f64>().is_ok_and(|n| n.to_string() == body) => {
                return Ok(());
            }
            Some(_) => "does not match the body",
        },
    };
    Err(format!("{header} {problem}"))
}

fn decode<'a>(value: &'a HeaderValue, header: &str) -> Option<Cow<'a, str>> {
    let text = value.to_str().ok()?;
    let may_be_encoded = header != VERSION_HEADER && header != "mcp-method";
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")).filter(|_| may_be_encoded) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

fn text_at(json: &str, path: &[String]) -> Option<String> {
    if let Some((key, rest)) = path.split_first() {
        return text_at(Object::parse(json).ok()?.get(key)?, rest);
    }
    match serde_json::from_str(json).ok()? {
        Value::String(text) => Some(text),
        Value::Bool(truth) => Some(truth.to_string()),
        // By way of a float, `42.0` becomes `42`.
        Value::Number(number) => {
            number.as_f64().filter(|number| number.abs() <= LARGEST_SAFE_INTEGER).map(|n| n.to_string())
        }
        _ => None,
    }
}

fn encode(text: &str) -> HeaderValue {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let text = if plain { text.into() } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    HeaderValue::try_from(text).expect("printable ASCII is a header value")
}

/// What a tool's `inputSchema` wants in headers, or why the tool is invalid.
pub fn params(schema: &Value) -> Result<Vec<Param>, String> {
    let mut found = Vec::new();
    collect(schema, Some(&[]), &mut found)?;
    Ok(found)
}

/// `path` is `None` once a step was anything but `properties`.
fn collect(schema: &Value, path: Option<&[String]>, found: &mut Vec<Param>) -> Result<(), String> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| collect(schema, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            ANNOTATION => {
                let param =
                    param(schema, value, path, found).map_err(|why| format!("{ANNOTATION} {value} {why}"))?;
                found.push(param);
            }
            // These hold data, in which the word means nothing.
            "const" | "default" | "enum" | "examples" | "dependentRequired" => {}
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
            | "definitions" => {
                for (name, schema) in value.as_object().into_iter().flatten() {
                    let path = path.filter(|_| keyword == "properties");
                    let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                    collect(schema, path.as_deref(), found)?;
                }
            }
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn param(
    schema: &Value,
    name: &Value,
    path: Option<&[String]>,
    found: &[Param],
) -> Result<Param, &'static str> {
    let path = path.filter(|path| !path.is_empty()).ok_or("is not reached through `properties` alone")?;
    let header = name
        .as_str()
        .filter(|name| !name.is_empty())
        .and_then(|name| HeaderName::try_from(format!("mcp-param-{name}")).ok())
        .ok_or("is not a header name")?;
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let is_integer = types.iter().any(|kind| kind == "integer");
    let mut types = types.iter().filter(|kind| *kind != "null").peekable();
    if types.peek().is_none()
        || !types.all(|kind| matches!(kind.as_str(), Some("string" | "integer" | "boolean")))
    {
        return Err("is not on a string, an integer or a boolean");
    }
    if found.iter().any(|other| other.header == header) {
        return Err("is used twice");
    }
    Ok(Param { header, path: path.into(), is_integer })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_encoded_as_in_the_specification() {
        for (text, encoded) in [
            ("us-west1", "us-west1"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode(text), encoded);
        }
    }

    #[test]
    fn an_invalid_annotation_is_named() {
        let text = |name: &str| json!({"type": "string", ANNOTATION: name});
        for (properties, why) in [
            (json!({"a": text("")}), "not a header name"),
            (json!({"a": text("A B")}), "not a header name"),
            (json!({"a": text("Id"), "b": text("ID")}), "twice"),
            (json!({"a": {"type": "number", ANNOTATION: "A"}}), "not on a string"),
            (json!({"a": {ANNOTATION: "A"}}), "not on a string"),
            (json!({"a": {"items": text("A")}}), "not reached"),
            (json!({"a": {"anyOf": [{"properties": {"b": text("B")}}]}}), "not reached"),
            (json!({"a": {"$defs": {"default": text("A")}}}), "not reached"),
        ] {
            assert!(params(&json!({"properties": properties})).unwrap_err().contains(why), "{properties}");
        }
        assert_eq!(params(&json!({"properties": {ANNOTATION: {"default": text("")}}})), Ok(vec![]));
    }
}
