//! Answers as text, the way a page or a prompt holds them.

use serde_json::Value;

use super::field::as_text;
use super::shape::{Shape, Type, unmet};
use super::{Choice, Field, Form, Kind, Problems, number};
use crate::Content;

impl Form {
    /// Converts text to the fields' types, then does what [`Form::check`] does.
    ///
    /// `draft` pairs field names with text. A name is repeated for each item of a list, a boolean is `true`
    /// or `false`, and an option is its [`Choice::text`]. Empty text leaves a field out.
    pub fn check_draft(&self, draft: &[(String, String)]) -> Result<Content, Problems> {
        let content = self.fields().iter().filter_map(|field| {
            let texts = draft.iter().filter(|(name, _)| *name == field.name).map(|(_, text)| text.as_str());
            Some((field.name.clone(), field.parse(texts)?))
        });
        self.check(&content.collect())
    }
}

impl Field {
    /// Checks this field's part of a draft. The error is its message in [`Problems`].
    pub fn check_draft(&self, texts: &[&str]) -> Result<Option<Value>, String> {
        self.check(self.parse(texts.iter().copied()).as_ref())
    }

    /// The default as it stands in a draft: one text, one for each item of a list, or none.
    pub fn default_draft(&self) -> Vec<String> {
        let text = |value: &Value| match &self.kind {
            Kind::One(choices) | Kind::Many(choices) => {
                choices.iter().find(|choice| choice.value == *value).map(|choice| choice.text().to_owned())
            }
            _ => Some(as_text(value)),
        };
        match &self.default {
            Some(Value::Array(items)) => items.iter().filter_map(text).collect(),
            default => default.iter().filter_map(text).collect(),
        }
    }

    /// Text that does not convert stays text, for the check to refuse.
    pub(super) fn parse<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Option<Value> {
        let texts = texts.filter(|text| !text.is_empty());
        match &self.kind {
            Kind::Many(choices) => self.list(texts.map(|text| chosen(choices, text)).collect()),
            Kind::List => {
                let lines = texts.flat_map(str::lines).filter(|line| !line.trim().is_empty());
                self.list(lines.map(|line| typed(self.item_shapes(), line)).collect())
            }
            Kind::One(choices) => texts.last().map(|text| chosen(choices, text)),
            Kind::Text { format: Some(_) } => texts.last().map(|text| text.trim().into()),
            Kind::Text { format: None } => texts.last().map(Value::from),
            Kind::Number { .. } => {
                texts.last().map(|text| number::parse(text.trim()).unwrap_or_else(|| text.trim().into()))
            }
            Kind::Boolean | Kind::Any => texts.last().map(|text| typed(&self.shapes, text)),
        }
    }

    /// An empty list is sent where leaving it out would be refused, or bring back a default that was cleared.
    pub(super) fn list(&self, items: Vec<Value>) -> Option<Value> {
        let had_items =
            self.default.as_ref().and_then(Value::as_array).is_some_and(|items| !items.is_empty());
        (!items.is_empty() || self.required || had_items).then(|| items.into())
    }
}

pub(super) fn chosen(choices: &[Choice], text: &str) -> Value {
    choices
        .iter()
        .find(|choice| choice.text() == text)
        .map_or_else(|| text.into(), |choice| choice.value.clone())
}

/// Where both would do, `7` is a number but `007` is text, which keeps what was typed.
fn typed(shapes: &[Shape], text: &str) -> Value {
    let as_typed = Value::from(text);
    let converted = text.trim().parse::<bool>().ok().map(Value::from).or_else(|| number::parse(text.trim()));
    let is_wanted =
        |value: &Value| shapes.iter().any(|shape| shape.ty != Some(Type::String) && shape.has_type_of(value));
    let Some(converted) = converted.filter(is_wanted) else { return as_typed };
    let is_untyped = shapes.iter().all(|shape| shape.ty.is_none() && shape.choices.is_none());
    let is_exact = !is_untyped && as_text(&converted) == text && unmet(shapes, &converted).is_none();
    if is_exact || unmet(shapes, &as_typed).is_some() { converted } else { as_typed }
}
