//! Changing a config's data while its comments and layout stay.

mod json;
mod toml;

use anyhow::ensure;
use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Toml,
}

impl Format {
    /// The data in `text`, always an object. No error quotes the text, which may hold secrets.
    pub(super) fn read(self, text: &str) -> anyhow::Result<Value> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        match self {
            Self::Json => json::read(text),
            Self::Toml => toml::read(text),
        }
    }

    /// `text`, edited only where its data differs from `wanted`.
    pub(super) fn write(self, text: &str, wanted: &Value) -> anyhow::Result<String> {
        let found = self.read(text)?;
        let (Value::Object(old), Value::Object(new), false) = (&found, wanted, found == *wanted) else {
            return Ok(text.into());
        };
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let edited = match self {
            Self::Json => json::write(body, old, new)?,
            Self::Toml => toml::write(body, old, new)?,
        };
        ensure!(
            self.read(&edited).is_ok_and(|data| pruned(data) == pruned(wanted.clone())),
            "it cannot be edited safely; is a key there twice?"
        );
        Ok(text[..text.len() - body.len()].to_owned() + &edited)
    }
}

/// Without empty lists and tables: to a host, `"args": []` is the same as no `args`.
pub(super) fn pruned(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let is_empty = |value: &Value| {
        value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|it| it.is_empty())
    };
    members.into_iter().map(|(key, value)| (key, pruned(value))).filter(|(_, it)| !is_empty(it)).collect()
}

/// Pairs keys that go with keys that come, those of one type first. Renaming keeps a place and its comments.
fn renames<'a>(old: &'a Object, new: &'a Object) -> Vec<(&'a str, &'a str)> {
    let mut coming: Vec<_> = new.iter().filter(|(key, _)| !old.contains_key(*key)).collect();
    let (mut pairs, mut unpaired) = (Vec::new(), Vec::new());
    for (key, value) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
        let kind = std::mem::discriminant(value);
        match coming.iter().position(|(_, other)| std::mem::discriminant(*other) == kind) {
            Some(at) => pairs.push((key.as_str(), coming.remove(at).0.as_str())),
            None => unpaired.push(key.as_str()),
        }
    }
    pairs.extend(unpaired.into_iter().zip(coming.into_iter().map(|(key, _)| key.as_str())));
    pairs
}

/// What `key` is called from now on.
fn renamed<'a>(renames: &[(&'a str, &'a str)], key: &'a str) -> &'a str {
    renames.iter().find(|(from, _)| *from == key).map_or(key, |(_, to)| to)
}

/// The members of `new` that are neither kept nor renamed.
fn additions<'a>(old: &'a Object, new: &'a Object) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let renames = renames(old, new);
    new.iter().filter(move |(key, _)| !old.contains_key(*key) && renames.iter().all(|(_, to)| to != key))
}
