//! Answers as text, the way a page or a prompt holds them.

use serde_json::Value;

use super::field::as_text;
use super::rule::Rule;
use super::shape::{Shape, Type, unmet};
use super::{Choice, Field, Form, Format, Kind, Problems, number};
use crate::Content;

const LONGEST_LINE: u64 = 200;

impl Form {
    /// Converts text to the fields' types, then does what [`Form::check`] does.
    ///
    /// `draft` pairs field names with text. A name is repeated for each item of a list, a boolean is `true`
    /// or `false`, and an option is its [`Choice::text`]. Empty text leaves a field out, unless that would
    /// bring back its default: it is then sent as empty or null, or refused.
    pub fn check_draft(&self, draft: &[(String, String)]) -> Result<Content, Problems> {
        let (mut content, mut problems) = (Content::new(), Vec::new());
        for field in self.fields() {
            match field.check_draft(&texts_of(field, draft)) {
                Ok(value) => content.extend(value.map(|value| (field.name.clone(), value))),
                Err(message) => problems.push((field.name.clone(), message)),
            }
        }
        if problems.is_empty() { Ok(content) } else { Err(Problems(problems)) }
    }

    /// Like [`Form::check_draft`], for a draft of changes: only the fields in `included` count, and one of
    /// those that is empty is cleared. The problem of a field that cannot be cleared says so.
    pub fn check_changes(&self, draft: &[(String, String)], included: &[&str]) -> Result<Content, Problems> {
        let mut content = Content::new();
        for field in self.fields().iter().filter(|field| included.contains(&field.name.as_str())) {
            let texts = texts_of(field, draft);
            field.check_digits(&texts).map_err(|message| Problems::one(&field.name, &message))?;
            let cleared = || field.first_allowed([Value::Null, "".into(), Value::Array(Vec::new())]);
            let value = field.parse(texts.into_iter()).or_else(|| cleared().filter(|_| !field.required));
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
        self.check_digits(texts)?;
        let value = self.parse(texts.iter().copied());
        // A secret's default is never shown, so an empty box is no decision about it.
        let shows_default =
            self.default.is_some() && !self.secret && !matches!(self.kind, Kind::Many(_) | Kind::List);
        if value.is_none() && !texts.is_empty() && shows_default && !self.required {
            let refusal = "cannot be empty, since the server would then use its default";
            return self.first_allowed(["".into(), Value::Null]).map(Some).ok_or_else(|| refusal.into());
        }
        self.check(value.as_ref())
    }

    /// Whether a person can leave it without a value, and the server will then have none.
    #[doc(hidden)]
    pub fn can_be_empty(&self) -> bool {
        self.check_draft(&[""]).is_ok()
    }

    /// Whether it expects more text than a line holds.
    #[doc(hidden)]
    pub fn is_long_text(&self) -> bool {
        let is_roomy = |rule: &Rule| matches!(rule, Rule::MaxLength(most) if *most > LONGEST_LINE);
        self.kind == Kind::Text { format: None } && self.shapes.iter().flat_map(|it| &it.rules).any(is_roomy)
    }

    fn first_allowed<const N: usize>(&self, values: [Value; N]) -> Option<Value> {
        values.into_iter().find(|value| self.check(Some(value)).is_ok_and(|it| it.as_ref() == Some(value)))
    }

    fn check_digits(&self, texts: &[&str]) -> Result<(), String> {
        match (&self.kind, texts.last()) {
            (Kind::Number { .. }, Some(text)) if number::would_be_rounded(text.trim()) => {
                Err("has more digits than can be sent, and would be rounded".into())
            }
            (Kind::Number { .. }, Some(text)) if text.contains(',') => {
                Err("must be a number with a point for decimals and no comma, such as 1200.5".into())
            }
            _ => Ok(()),
        }
    }

    /// The text as it was entered or, if that does not fit, another spelling of the same time or address.
    fn spelling(&self, format: Format, text: &str) -> Value {
        let fits = |spelling: &String| unmet(&self.shapes, &spelling.as_str().into()).is_none();
        let mut spellings = std::iter::once(text.to_owned()).chain(format.other_spellings(text));
        spellings.find(fits).unwrap_or_else(|| text.into()).into()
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
            Value::Array(items) if self.kind == Kind::List => items.iter().map(line_of).collect(),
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
                let item = |line| unquoted(line).map_or_else(|| typed(self.item_shapes(), line), Value::from);
                self.list(lines.map(item).collect())
            }
            Kind::One(choices) => texts.last().map(|text| chosen(choices, text)),
            Kind::Text { format: Some(format) } => {
                texts.last().map(|text| self.spelling(*format, text.trim()))
            }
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
        let may_be_empty = || unmet(&self.shapes, &Value::Array(Vec::new())).is_none();
        (!items.is_empty() || self.required || (had_items && may_be_empty())).then(|| items.into())
    }
}

fn texts_of<'a>(field: &Field, draft: &'a [(String, String)]) -> Vec<&'a str> {
    draft.iter().filter(|(name, _)| *name == field.name).map(|(_, text)| text.as_str()).collect()
}

/// An item of a list. One that a line cannot hold as it is stands in quotes, as in JSON.
fn line_of(item: &Value) -> String {
    match item.as_str() {
        Some(text) if needs_quotes(text) => item.to_string(),
        _ => as_text(item),
    }
}

fn needs_quotes(text: &str) -> bool {
    text.trim().is_empty() || text.contains(['\n', '\r']) || unquoted(text).is_some()
}

/// Quotes that [`line_of`] would not have written are part of the text.
fn unquoted(line: &str) -> Option<String> {
    serde_json::from_str::<String>(line).ok().filter(|text| needs_quotes(text))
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
