//! Forms and links, through the crate's public interface.
#![allow(clippy::unwrap_used)]

mod answers;
mod consent;
mod links;
mod oracle;
mod reading;
mod real_forms;
mod writing;

use mayi_core::form::{Dialect, Form};
use mayi_core::{Content, Limits};
use serde_json::{Value, json};

fn form(schema: Value) -> Form {
    Form::read(&schema, &Limits::default()).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// A form whose only field, `x`, is required.
fn single(field: Value) -> Form {
    form(json!({"type": "object", "properties": {"x": field}, "required": ["x"]}))
}

fn content(value: Value) -> Content {
    serde_json::from_value(value).unwrap()
}

fn drafted(form: &Form, draft: &[(&str, &str)]) -> Result<Value, String> {
    let draft: Vec<_> = draft.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    form.check_draft(&draft).map(Value::from).map_err(|problems| problems.to_string())
}

fn current() -> Dialect {
    Dialect::of("2025-11-25", "any")
}

fn old() -> Dialect {
    Dialect::of("2025-06-18", "any")
}

fn codex() -> Dialect {
    Dialect::of("2025-06-18", "codex-mcp-client")
}

fn vs_code() -> Dialect {
    Dialect::of("2025-11-25", "Visual Studio Code - Insiders")
}

fn oracle(schema: &Value) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}
