//! TOML.

use anyhow::anyhow;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, Table, TableLike};

use super::{Object, additions, renamed, renames};

fn parse(text: &str) -> anyhow::Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("line {line}: {}", error.message())
    })
}

pub(super) fn read(text: &str) -> anyhow::Result<Value> {
    Ok(parse(text)?.as_item().clone().into_value().map_or(Value::Null, |root| data(&root)))
}

fn data(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(data).collect(),
        toml_edit::Value::InlineTable(table) => table.iter().map(|(key, value)| (key, data(value))).collect(),
    }
}

pub(super) fn write(text: &str, old: &Object, new: &Object) -> anyhow::Result<String> {
    let mut document = parse(text)?;
    edit_table(document.as_table_mut(), old, new);
    // The library ends every line with a bare line feed.
    let edited = document.to_string();
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    Ok(if is_crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn edit_table(table: &mut dyn TableLike, old: &Object, new: &Object) {
    let renames = renames(old, new);
    // A key cannot be renamed in place, so all are taken out and put back in order.
    for (name, before) in old {
        let (Some(mut key), Some(mut item)) = (table.key(name).cloned(), table.remove(name)) else {
            continue;
        };
        let name = renamed(&renames, name);
        let Some(after) = new.get(name) else { continue };
        if name != key.get() {
            key = Key::new(name).with_leaf_decor(key.leaf_decor().clone());
        }
        edit_item(&mut item, before, after);
        table.entry_format(&key).or_insert(item);
    }
    for (key, value) in additions(old, new) {
        table.insert(key, item(value));
    }
}

fn edit_item(item: &mut Item, old: &Value, new: &Value) {
    if old == new {
        return;
    }
    if let (Some(table), Value::Object(old), Value::Object(new)) = (item.as_table_like_mut(), old, new) {
        return edit_table(table, old, new);
    }
    if let (Some(array), Value::Array(old), Value::Array(new)) = (item.as_array_mut(), old, new)
        && !old.is_empty()
    {
        if new.ends_with(old) {
            return prepend(array, &new[..new.len() - old.len()]);
        } else if old.ends_with(new) {
            return remove_first(array, old.len() - new.len());
        }
    }
    let mut replacement = inline(new);
    if let Some(value) = item.as_value() {
        *replacement.decor_mut() = value.decor().clone();
    }
    *item = Item::Value(replacement);
}

/// The space and the comments before an element.
fn lead(array: &Array, at: usize) -> String {
    array.get(at).and_then(|value| value.decor().prefix()?.as_str()).unwrap_or_default().into()
}

fn set_lead(array: &mut Array, at: usize, lead: &str) {
    if let Some(value) = array.get_mut(at) {
        value.decor_mut().set_prefix(lead);
    }
}

fn prepend(array: &mut Array, values: &[Value]) {
    let opening = lead(array, 0);
    let gap = opening.rfind('\n').map_or(" ", |at| &opening[at..]);
    set_lead(array, 0, gap);
    for (at, value) in values.iter().enumerate() {
        array.insert_formatted(at, inline(value).decorated(if at == 0 { &opening } else { gap }, ""));
    }
}

fn remove_first(array: &mut Array, count: usize) {
    let comments = (1..=count).map(|at| lead(array, at)).filter(|lead| lead.contains('#'));
    let opening = comments.fold(lead(array, 0), |opening, comment| opening + &comment);
    for _ in 0..count {
        array.remove(0);
    }
    set_lead(array, 0, &opening);
}

fn item(value: &Value) -> Item {
    let Value::Object(members) = value else { return Item::Value(inline(value)) };
    let mut table: Table = members.iter().map(|(key, value)| (key, item(value))).collect();
    table.set_implicit(true);
    Item::Table(table)
}

/// Only text and numbers, and lists and tables of them, are ever added.
fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(inline).collect::<Array>().into(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key, inline(value))).collect::<InlineTable>().into()
        }
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        other => other.as_str().unwrap_or_default().into(),
    }
}
