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

    /// Like [`Form::check_draft`], for a draft of changes: only the fields in `included` count, and one of
    /// those that is empty is cleared. The problem of a field that cannot be cleared says so.
    pub fn check_changes(&self, draft: &[(String, String)], included: &[&str]) -> Result<Content, Problems> {
        let mut content = Content::new();
        for field in self.fields().iter().filter(|field| included.contains(&field.name.as_str())) {
            let texts = draft.iter().filter(|(name, _)| *name == field.name).map(|(_, text)| text.as_str());
            let holds = |empty: &Value| field.check(Some(empty)).is_ok_and(|it| it.as_ref() == Some(empty));
            let cleared = || [Value::Null, "".into(), Value::Array(Vec::new())].into_iter().find(holds);
            let value = field.parse(texts).or_else(|| cleared().filter(|_| !field.required));
            let cause =
                if field.required { "is required" } else { "cannot be empty: fill it in, or leave it out" };
            content.insert(field.name.clone(), value.ok_or_else(|| Problems::one(&field.name, cause))?);
        }
        self.check(&content)
    }
}

impl Field {
    /// Checks this field's part of a draft. The error is its message in [`Problems`].
    pub fn check_draft(&self, texts: &[&str]) -> Result<Option<Value>, String> {
        self.check(self.parse(texts.iter().copied()).as_ref())
    }

    /// The default as it stands in a draft: one text, one for each item of a list, or none.
    pub fn default_draft(&self) -> Vec<String> {
        self.default.iter().flat_map(|default| self.draft_of(default)).collect()
    }

    /// A value as it stands in a draft. One that is not among the options is plain text.
    pub fn draft_of(&self, value: &Value) -> Vec<String> {
        let text = |value: &Value| self.choice(value).map_or_else(|| as_text(value), |it| it.text().into());
        match value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().map(text).collect(),
            value => vec![text(value)],
        }
    }

    /// A value in the words that the field's control uses. The text is not yet safe to print.
    pub fn words_for(&self, value: &Value) -> String {
        match (value, self.choice(value)) {
            (_, Some(choice)) => choice.label().into(),
            (Value::Null, _) => String::new(),
            (Value::Bool(yes), _) => if *yes { "Yes" } else { "No" }.into(),
            (Value::Array(items), _) => {
                items.iter().map(|item| self.words_for(item)).collect::<Vec<_>>().join(", ")
            }
            (value, _) => as_text(value),
        }
    }

    fn choice(&self, value: &Value) -> Option<&Choice> {
        let (Kind::One(choices) | Kind::Many(choices)) = &self.kind else { return None };
        choices.iter().find(|choice| choice.value == *value)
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
