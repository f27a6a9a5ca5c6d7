//! Forms that one press can answer.

use serde_json::Value;

use super::{Form, Kind};
use crate::Content;

/// One of the answers to a form with a single yes-or-no field or a single choice.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub struct PlainAnswer {
    pub label: String,
    pub content: Content,
}

impl Form {
    /// Every answer, if the form is one yes-or-no field or one choice.
    #[doc(hidden)]
    pub fn plain_answers(&self) -> Option<Vec<PlainAnswer>> {
        let [field] = self.fields() else { return None };
        let options = match &field.kind {
            _ if field.secret => return None,
            Kind::Boolean => vec![("Yes", Value::Bool(true)), ("No", Value::Bool(false))],
            Kind::One(choices) => {
                choices.iter().map(|choice| (choice.label(), choice.value.clone())).collect()
            }
            _ => return None,
        };
        let answer = |(label, value): (&str, Value)| PlainAnswer {
            label: label.into(),
            content: Content::from_iter([(field.name.clone(), value)]),
        };
        Some(options.into_iter().map(answer).collect())
    }

    /// Whether it asks for nothing but a yes or a no, or for one of two options.
    #[doc(hidden)]
    pub fn is_confirmation(&self) -> bool {
        self.fields().is_empty() || self.plain_answers().is_some_and(|answers| answers.len() <= 2)
    }
}
