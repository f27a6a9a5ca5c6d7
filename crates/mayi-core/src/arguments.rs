//! Reading a tool's arguments. Every error names the argument, and says how to mend it.

use std::fmt::Display;

use serde_json::{Map, Value};

use crate::Limits;
use crate::form::Form;
use crate::json::Exact;

const LONGEST_LABEL: usize = 40;

/// What the model is told in a result with `isError`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mistake(pub String);

impl Mistake {
    /// A fault of one argument.
    pub fn about(argument: &str, fault: impl Display) -> Self {
        Self(format!("Invalid argument `{argument}`: {fault}. Nothing was asked."))
    }
}

/// Unknown arguments are ignored, and `null` stands for a missing one.
#[derive(Debug)]
pub struct Arguments {
    values: Map<String, Value>,
    exact: Exact,
    pub(crate) limits: Limits,
}

impl Arguments {
    /// Reads a call's arguments, which must be an object or null.
    pub fn new(exact: Exact, limits: Limits) -> Result<Self, Mistake> {
        let values: Option<_> = serde_json::from_str(&exact.to_string())
            .map_err(|error| Mistake::about("arguments", format!("it must be an object ({error})")))?;
        Ok(Self { values: values.unwrap_or_default(), exact, limits })
    }

    /// An argument with its numbers as they were written.
    pub(crate) fn exact(&self, name: &str) -> Option<Exact> {
        self.get(name).and(self.exact.member(name))
    }

    /// An argument, unless it is missing.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name).filter(|value| !value.is_null())
    }

    /// Required text that is not blank.
    pub fn text(&self, name: &str) -> Result<&str, Mistake> {
        let most = self.limits.text_bytes;
        match self.get(name).map(Value::as_str) {
            None => Err(Mistake::about(name, "it is required")),
            Some(None) => Err(Mistake::about(name, "it must be a string")),
            Some(Some(text)) if text.trim().is_empty() => Err(Mistake::about(name, "it must not be empty")),
            Some(Some(text)) if text.len() > most => {
                Err(Mistake::about(name, format!("it is longer than {most} bytes (limit text-bytes)")))
            }
            Some(Some(text)) => Ok(text),
        }
    }

    /// An optional number.
    pub fn number(&self, name: &str) -> Result<Option<f64>, Mistake> {
        self.get(name)
            .map(|value| value.as_f64().ok_or_else(|| Mistake::about(name, "it must be a number")))
            .transpose()
    }

    /// A switch that is off by default.
    pub fn flag(&self, name: &str) -> Result<bool, Mistake> {
        let read =
            |value: &Value| value.as_bool().ok_or_else(|| Mistake::about(name, "it must be true or false"));
        self.get(name).map_or(Ok(false), read)
    }

    /// The two buttons in `labels`, given each one's key and default.
    pub fn labels(&self, buttons: [(&str, &str); 2]) -> Result<[String; 2], Mistake> {
        let [(first, _), (second, _)] = buttons;
        let labels = self.get("labels").unwrap_or(&Value::Null);
        let keys = format!("it must be an object whose only keys are `{first}` and `{second}`");
        if !labels.is_null() && !labels.is_object() {
            return Err(Mistake::about("labels", keys));
        }
        if let Some(key) =
            labels.as_object().and_then(|it| it.keys().find(|key| *key != first && *key != second))
        {
            return Err(Mistake::about("labels", format!("{keys}, and it has {key:?}")));
        }
        let [yes, no] = buttons.map(|(key, default)| {
            let label =
                if labels[key].is_null() { Some(default) } else { labels[key].as_str().map(str::trim) };
            label
                .filter(|label| (1..=LONGEST_LABEL).contains(&label.chars().count()))
                .map(String::from)
                .ok_or_else(|| {
                    let fault = format!("it must be a string of 1 to {LONGEST_LABEL} characters");
                    Mistake::about(&format!("labels.{key}"), fault)
                })
        });
        match [yes?, no?] {
            [yes, no] if yes == no => {
                Err(Mistake::about("labels", "the two must differ, or nobody can tell them apart"))
            }
            labels => Ok(labels),
        }
    }

    /// A form that asks for no secret, since the model gets the answer.
    pub fn form(&self, name: &str) -> Result<Option<Form>, Mistake> {
        let Some(schema) = self.get(name) else { return Ok(None) };
        let form = Form::read(schema, &self.limits).map_err(|error| {
            let shape = "Give a flat JSON Schema: {\"type\": \"object\", \"properties\": {…}}, in which each \
                         property is a string, a number, an integer, a boolean, an enum or an array of enum values";
            Mistake::about(name, format!("{error}. {shape}"))
        })?;
        if let Some(field) = form.secret_field() {
            let fault = format!(
                "the field `{}` asks for a secret, which must not pass through the conversation. Remove it, and \
                 have the user enter it where it is needed",
                field.name
            );
            return Err(Mistake::about(name, fault));
        }
        Ok(Some(form))
    }
}
