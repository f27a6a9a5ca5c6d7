//! JSON that the user wrote. No error quotes a value, which may be a secret.

use std::path::Path;

use anyhow::{Context as _, bail};
use mayi_core::Content;
use mayi_core::form::Form;
use mayi_core::json::Exact;
use mayi_core::text::visible_line;
use serde_json::Value;

/// The text of a file.
pub(crate) fn file(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    // This also reads UTF-16 with a byte order mark, which Windows PowerShell's `>` writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        bail!("{}:{line}: it is not text: save it as UTF-8", path.display());
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// The value in `json`. Errors call it `what`.
pub(crate) fn value(json: &str, what: &str) -> anyhow::Result<Value> {
    let value = serde_json::from_str(json).with_context(|| format!("{what} is not JSON"))?;
    // A `Value` keeps only the last of two equal keys.
    Exact::parse(json).with_context(|| format!("{what} is ambiguous"))?;
    Ok(value)
}

/// The object in `json`, or on stdin if that is `-`.
pub(crate) fn object(json: &str, what: &str) -> anyhow::Result<Content> {
    let json = if json == "-" { std::io::read_to_string(std::io::stdin())? } else { json.to_owned() };
    let Value::Object(object) = value(&json, what)? else { bail!("{what} must be a JSON object") };
    Ok(object)
}

/// `content`, checked against `form`.
pub(crate) fn fitted(form: &Form, content: &Content) -> anyhow::Result<Content> {
    // The check would drop a misspelt key without a word.
    if let Some(key) = content.keys().find(|key| form.fields().iter().all(|field| field.name != **key)) {
        let keys: Vec<_> =
            form.fields().iter().map(|field| format!("`{}`", visible_line(&field.name))).collect();
        let keys = if keys.is_empty() { "none".into() } else { keys.join(", ") };
        bail!("the form has no field `{}`; it has {keys}", visible_line(key));
    }
    form.check(content).context("the answer does not fit the form")
}
