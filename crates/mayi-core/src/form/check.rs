use std::fmt;

use serde_json::Value;

use super::number::plain;
use super::shape::unmet;
use super::{Field, Form};
use crate::Content;
use crate::text::visible_line;

/// What is wrong with an answer, field by field. It never quotes a value, so it is safe to log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problems(pub(super) Vec<(String, String)>);

impl Problems {
    pub(super) fn one(name: &str, message: &str) -> Self {
        Self(vec![(name.into(), message.into())])
    }

    /// Each field's name and its message, such as "is required", in the form's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, message)| (name.as_str(), message.as_str()))
    }

    /// The message for this field.
    pub fn of(&self, name: &str) -> Option<&str> {
        self.iter().find(|(field, _)| *field == name).map(|(_, message)| message)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (name, message)) in self.iter().enumerate() {
            write!(f, "{}`{}` {message}", if at == 0 { "" } else { "; " }, visible_line(name))?;
        }
        Ok(())
    }
}

impl std::error::Error for Problems {}

impl Form {
    /// Checks an answer against the server's own constraints, and returns what to send it.
    ///
    /// No default is filled in. A required field that may be null, and is left out, becomes null. Keys
    /// that the form lacks are dropped, or refused under `additionalProperties: false`.
    pub fn check(&self, content: &Content) -> Result<Content, Problems> {
        let mut checked = Content::new();
        let mut problems = Vec::new();
        for field in self.fields() {
            match field.check(content.get(&field.name)) {
                Ok(value) => checked.extend(value.map(|value| (field.name.clone(), value))),
                Err(message) => problems.push((field.name.clone(), message)),
            }
        }
        let is_stray = |key: &&String| self.fields().iter().all(|field| field.name != **key);
        if let Some(key) = content.keys().find(is_stray).filter(|_| self.closed) {
            problems.push((key.clone(), "is not a field of this form".into()));
        }
        if problems.is_empty() { Ok(checked) } else { Err(Problems(problems)) }
    }
}

impl Field {
    /// What to send for this field, if anything.
    pub(super) fn check(&self, value: Option<&Value>) -> Result<Option<Value>, String> {
        match value.map(plain) {
            Some(Value::Null) if self.nullable => return Ok(Some(Value::Null)),
            None | Some(Value::Null) => {}
            Some(value) => match unmet(&self.shapes, &value) {
                None => return Ok(Some(value)),
                // Some dialogs send an untouched box as empty text.
                Some(_) if value == "" => {}
                Some(wanted) => return Err(format!("must be {wanted}")),
            },
        }
        if self.required { Err("is required".into()) } else { Ok(self.null_if_absent.then_some(Value::Null)) }
    }
}
