//! A field's schema with references and combinators worked out: a list of shapes, of which a value must fit one.

use std::collections::HashMap;

use serde_json::Value;

use super::Choice;
use super::number::is_whole;
use super::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
}

impl Type {
    fn has(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Integer => value.as_number().is_some_and(is_whole),
            Self::Number => value.is_number(),
            Self::String => value.is_string(),
            Self::Array => value.is_array(),
        }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Null => "empty",
            Self::Boolean => "true or false",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::String => "text",
            Self::Array => "a list",
        }
    }
}

/// What is `None` is not constrained.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub(super) ty: Option<Type>,
    pub(super) choices: Option<Vec<Choice>>,
    pub(super) rules: Vec<Rule>,
    pub(super) items: Option<Vec<Shape>>,
}

impl Shape {
    /// The values that fit both, or `None` if their types exclude each other. The caller joins `items`.
    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        let ty = match (self.ty, other.ty) {
            (Some(Type::Integer), Some(Type::Number)) | (Some(Type::Number), Some(Type::Integer)) => {
                Some(Type::Integer)
            }
            (Some(a), Some(b)) if a != b => return None,
            (a, b) => a.or(b),
        };
        let choices = match (&self.choices, &other.choices) {
            (Some(ours), Some(theirs)) => {
                let theirs: HashMap<_, _> = theirs.iter().map(|choice| (&choice.value, choice)).collect();
                let shared = |ours: &Choice| {
                    let title = theirs.get(&ours.value)?.title.clone();
                    Some(Choice::new(&ours.value, ours.title.clone().or(title)))
                };
                Some(ours.iter().filter_map(shared).collect())
            }
            (ours, theirs) => ours.as_ref().or(theirs.as_ref()).cloned(),
        };
        Some(Self { ty, choices, rules: [&self.rules[..], &other.rules].concat(), items: None })
    }

    /// Roughly the bytes that a copy takes.
    pub(super) fn weight(&self) -> usize {
        let choices: usize = self.choices.iter().flatten().map(Choice::weight).sum();
        let items: usize = self.items.iter().flatten().map(Self::weight).sum();
        64 + 64 * self.rules.len() + choices + items
    }

    pub(super) fn has_type_of(&self, value: &Value) -> bool {
        self.ty.map_or(!value.is_object() && !value.is_array(), |ty| ty.has(value))
    }

    /// What `value`, which has this shape's type, must be and is not.
    fn unmet(&self, value: &Value) -> Option<String> {
        if self.choices.as_ref().is_some_and(|choices| choices.iter().all(|choice| choice.value != *value)) {
            return Some("one of the options".into());
        }
        if let Some(rule) = self.rules.iter().find(|rule| !rule.holds(value)) {
            return Some(rule.to_string());
        }
        let shapes = self.items.as_ref()?;
        let wanted = value.as_array()?.iter().find_map(|item| unmet(shapes, item))?;
        Some(format!("a list in which each item is {wanted}"))
    }

    /// Its type and constraints in words. That something is text or a list goes without saying.
    pub(super) fn in_words(&self) -> Vec<String> {
        let ty = self.ty.filter(|ty| matches!(ty, Type::Integer | Type::Number));
        let rules = self.rules.iter().filter(|rule| rule.is_worth_saying()).map(Rule::to_string);
        ty.map(|ty| ty.in_words().to_owned()).into_iter().chain(rules).collect()
    }
}

/// `None` if `value` fits one of `shapes`; otherwise what it must be.
pub(super) fn unmet(shapes: &[Shape], value: &Value) -> Option<String> {
    let mut wanted = Vec::new();
    for shape in shapes.iter().filter(|shape| shape.has_type_of(value)) {
        wanted.push(shape.unmet(value)?);
    }
    if wanted.is_empty() {
        let words = |shape: &Shape| match shape.choices {
            Some(_) => "one of the options",
            None => shape.ty.map_or("a single value", Type::in_words),
        };
        wanted.extend(shapes.iter().filter(|shape| shape.ty != Some(Type::Null)).map(|s| words(s).into()));
    }
    wanted.dedup();
    Some(wanted.join(", or "))
}
