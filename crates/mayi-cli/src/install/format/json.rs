//! JSON with comments.

use anyhow::{Context as _, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{Object, additions, renamed, renames};

fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options)
        .map_err(|error| anyhow!("line {}: {}", error.line_display(), error.kind()))
}

pub(super) fn read(text: &str) -> anyhow::Result<Value> {
    let root = parse(text)?;
    let Some(value) = root.value() else { return Ok(Object::new().into()) };
    value.to_serde_value().filter(Value::is_object).context("it does not hold a JSON object")
}

pub(super) fn write(text: &str, old: &Object, new: &Object) -> anyhow::Result<String> {
    let root = parse(text)?;
    edit_object(&root.object_value_or_set(), old, new);
    Ok(root.to_string())
}

fn edit_object(object: &CstObject, old: &Object, new: &Object) {
    let renames = renames(old, new);
    for property in object.properties() {
        let Some(key) = property.decoded_name() else { continue };
        let name = renamed(&renames, &key);
        let (Some(before), Some(after)) = (old.get(&key), new.get(name)) else {
            property.remove();
            continue;
        };
        if name != key
            && let Some(literal) = property.name().and_then(|name| name.as_string_lit())
        {
            literal.set_raw_value(Value::from(name).to_string());
        }
        edit_value(&property, before, after);
    }
    additions(old, new).for_each(|(key, value)| add(object, key, value));
}

fn add(object: &CstObject, key: &str, value: &Value) {
    let command = object.get("command").filter(|_| key == "args");
    // The library would spread an object that is on one line over several, so a neighbour's text takes the member.
    if !object.children().iter().any(CstNode::is_newline) {
        if let Some(literal) = command.as_ref().and_then(|command| command.value()?.as_string_lit()) {
            let words: Vec<_> = value.as_array().into_iter().flatten().map(Value::to_string).collect();
            return literal.set_raw_value(format!("{literal}, \"args\": [{}]", words.join(", ")));
        }
        if let Some(first) = object.properties().first().and_then(|first| first.name()?.as_string_lit()) {
            return first.set_raw_value(format!("{}:{value},{first}", Value::from(key)));
        }
    }
    let at = command.map_or(object.properties().len(), |command| command.property_index() + 1);
    object.insert(at, key, input(value));
}

fn edit_value(property: &CstObjectProp, old: &Value, new: &Value) {
    match (old, new, property.object_value(), property.array_value()) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new), Some(object), _) => edit_object(&object, old, new),
        (Value::Array(old), Value::Array(new), _, Some(array)) if new.ends_with(old) => {
            prepend(&array, &new[..new.len() - old.len()]);
        }
        (Value::Array(old), Value::Array(new), _, Some(array)) if old.ends_with(new) && !new.is_empty() => {
            remove_first(&array, old.len() - new.len());
        }
        (Value::Array(old), Value::Array(new), _, Some(array)) if new.starts_with(old) => {
            for value in &new[old.len()..] {
                array.append(input(value));
            }
        }
        (Value::Array(old), Value::Array(new), _, Some(array)) if old.starts_with(new) && !new.is_empty() => {
            array.elements().into_iter().skip(new.len()).for_each(CstNode::remove);
        }
        _ => property.set_value(input(new)),
    }
}

/// Writes into the first element's own text, so that `remove_first` is the exact reverse.
fn prepend(array: &CstArray, values: &[Value]) {
    let Some(first) = array.elements().first().and_then(CstNode::as_string_lit) else {
        return values.iter().enumerate().for_each(|(at, value)| drop(array.insert(at, input(value))));
    };
    let mut before = first.previous_siblings().skip_while(CstNode::is_whitespace);
    let gap = match before.next().filter(CstNode::is_newline) {
        Some(newline) => format!("{newline}{}", first.indent_text().unwrap_or_default()),
        None => " ".into(),
    };
    let added: String = values.iter().map(|value| format!("{value},{gap}")).collect();
    first.set_raw_value(added + &first.raw_value());
}

fn remove_first(array: &CstArray, count: usize) {
    let elements = array.elements();
    let (Some(first), Some(kept)) = (elements.first(), elements.get(count)) else { return };
    let mut after_comment = false;
    for node in array.children().drain(first.child_index()..kept.child_index()) {
        // A comment stays, with the line break that ends it.
        after_comment = node.is_comment() || (after_comment && node.is_trivia());
        match node.as_string_lit() {
            Some(literal) => literal.set_raw_value(String::new()),
            None if after_comment => {}
            None => node.remove(),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
