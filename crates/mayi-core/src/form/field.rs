use std::collections::HashSet;

use serde_json::{Map, Value};

use super::number::plain;
use super::rule::Rule;
use super::shape::{Shape, Type};
use super::{Error, Format};
use crate::Limits;
use crate::secret::names_secret;

/// One thing that a form asks for. Its texts are the server's: show them through [`crate::text`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its key in the answer.
    pub name: String,
    /// Its name for people.
    pub title: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Whether a person must fill it in. A required field that may be null need not be.
    pub required: bool,
    /// What to fill in on screen. Never null.
    pub default: Option<Value>,
    /// Whether it asks for a password, a key or the like.
    pub secret: bool,
    /// The control that fits it.
    pub kind: Kind,
    /// Without the shape of null.
    pub(super) shapes: Vec<Shape>,
    pub(super) nullable: bool,
    /// The server wants the key even when there is no value.
    pub(super) null_if_absent: bool,
    pub(super) places: Vec<String>,
}

/// The control that fits a field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// Text.
    #[non_exhaustive]
    Text {
        /// What the text must be.
        format: Option<Format>,
    },
    /// A number.
    #[non_exhaustive]
    Number {
        /// Whether it must be whole.
        integer: bool,
    },
    /// Yes or no.
    Boolean,
    /// One of these.
    One(Vec<Choice>),
    /// Any number of these.
    Many(Vec<Choice>),
    /// A list of free values, one to a line in a draft.
    List,
    /// One of several types, typed as text.
    Any,
}

/// An option of a select.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// What the server gets.
    pub value: Value,
    /// Its name for people.
    pub title: Option<String>,
    text: String,
}

impl Choice {
    pub(super) fn new(value: &Value, title: Option<String>) -> Self {
        let value = plain(value);
        Self { text: as_text(&value), value, title }
    }

    /// What to show.
    pub fn label(&self) -> &str {
        self.title.as_deref().filter(|title| !title.trim().is_empty()).unwrap_or(&self.text)
    }

    /// What stands for it in a draft: not empty, and unlike that of any other option of the field.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn weight(&self) -> usize {
        16 + self.text.len() + self.title.as_ref().map_or(0, String::len)
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The annotations met on the way through a field's schema. The outermost wins.
#[derive(Default)]
pub(super) struct Notes {
    title: Option<String>,
    description: Option<String>,
    default: Option<Value>,
    pub(super) secret: bool,
    /// JSON pointers to the schemas that hold a default or examples.
    places: Vec<String>,
    inside: bool,
}

impl Notes {
    /// Returns the bytes that it copied.
    pub(super) fn take(&mut self, keywords: &Map<String, Value>, place: &str) -> usize {
        let text = |key| keywords.get(key).and_then(Value::as_str).filter(|text| !text.trim().is_empty());
        let mut copied = 0;
        let describes_an_option = self.inside && keywords.contains_key("const");
        self.inside = true;
        for (key, note) in [("title", &mut self.title), ("description", &mut self.description)] {
            if note.is_none() && !describes_an_option {
                *note = text(key).map(str::to_owned);
                copied += text(key).map_or(0, str::len);
            }
        }
        if let (None, Some(default)) = (&self.default, keywords.get("default")) {
            self.default = Some(plain(default));
            copied += default.to_string().len();
        }
        if keywords.contains_key("default") || keywords.contains_key("examples") {
            self.places.push(place.into());
        }
        self.secret |= text("format") == Some("password");
        copied
    }
}

impl Field {
    pub(super) fn new(
        name: &str,
        required: bool,
        notes: Notes,
        shapes: Vec<Shape>,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let nullable = super::shape::unmet(&shapes, &Value::Null).is_none();
        // A schema that names no type admits null only by omission, and its author expects a value.
        let optional = nullable && shapes.iter().any(|shape| shape.ty.is_some() || shape.choices.is_some());
        let mut shapes = settle(shapes)?;
        for shape in shapes.iter_mut().filter(|shape| shape.ty == Some(Type::Array)) {
            let items = settle(shape.items.take().unwrap_or_else(|| vec![Shape::default()]))?;
            if items.iter().any(|item| item.ty == Some(Type::Array)) {
                return Err(Error::new("it is a list of lists, and a form holds only flat lists"));
            }
            shape.items = Some(items);
        }
        let kind = kind(&shapes);
        let options = |shapes: &[Shape]| shapes.iter().flat_map(|shape| &shape.choices).flatten().count();
        let in_lists: usize = shapes.iter().flat_map(|shape| &shape.items).map(|items| options(items)).sum();
        if options(&shapes) + in_lists > limits.options {
            return Err(Error::over_limit("the number of options", "options", limits.options));
        }
        let is_typed = !matches!(kind, Kind::Boolean | Kind::One(_) | Kind::Many(_));
        let is_named = names_secret(name) || notes.title.as_deref().is_some_and(names_secret);
        Ok(Self {
            name: name.into(),
            title: notes.title,
            description: notes.description,
            required: required && !optional,
            default: notes.default.filter(|default| can_show(&kind, &shapes, default)),
            secret: is_typed && (notes.secret || is_named),
            kind,
            shapes,
            nullable: optional,
            null_if_absent: required && optional,
            places: notes.places,
        })
    }

    /// What to call it: its title, or else its name.
    pub fn label(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }

    /// Its constraints in words, such as "A whole number, at least 1".
    pub fn hint(&self) -> Option<String> {
        let mut hint = match (&self.kind, &self.shapes[..]) {
            (Kind::One(_), _) => return None,
            (Kind::List, [list]) => {
                let each = Some(alternatives(self.item_shapes())).filter(|words| words != "text");
                let each = each.map(|words| format!("each item {words}"));
                list.in_words().into_iter().chain(each).collect::<Vec<_>>().join(", ")
            }
            (Kind::Any, shapes) | (_, shapes @ [_, _, ..]) => alternatives(shapes),
            (_, shapes) => shapes.first()?.in_words().join(", "),
        };
        hint.get_mut(..1)?.make_ascii_uppercase();
        Some(hint)
    }

    pub(super) fn item_shapes(&self) -> &[Shape] {
        self.shapes.iter().find_map(|shape| shape.items.as_deref()).unwrap_or_default()
    }
}

fn alternatives(shapes: &[Shape]) -> String {
    let words = |shape: &Shape| match (&shape.choices, shape.in_words()) {
        (Some(choices), _) => choices.iter().map(|c| c.value.to_string()).collect::<Vec<_>>().join(", "),
        (None, words) if words.is_empty() => shape.ty.map_or("text", Type::in_words).to_owned(),
        (None, words) => words.join(", "),
    };
    crate::text::visible_line(&shapes.iter().map(words).collect::<Vec<_>>().join(", or ")).into_owned()
}

/// Takes out null, and whatever can never apply.
fn settle(mut shapes: Vec<Shape>) -> Result<Vec<Shape>, Error> {
    shapes.retain_mut(|shape| {
        if let Some(ty) = shape.ty {
            shape.rules.retain(|rule| rule.concerns(ty));
        }
        if let Some(mut choices) = shape.choices.take() {
            choices.retain(|choice| !choice.value.is_null() && shape.has_type_of(&choice.value));
            shape.choices = Some(choices);
        }
        shape.ty != Some(Type::Null) && shape.choices.as_ref().is_none_or(|choices| !choices.is_empty())
    });
    if shapes.is_empty() {
        return Err(Error::new("it allows no value that a person could enter"));
    }
    Ok(shapes)
}

fn kind(shapes: &[Shape]) -> Kind {
    if let Some(choices) = options(shapes) {
        return Kind::One(choices);
    }
    let all = |types: &[Type]| shapes.iter().all(|shape| shape.ty.is_some_and(|ty| types.contains(&ty)));
    let only = if let [shape] = shapes { Some(shape) } else { None };
    let rules = only.map_or(&[][..], |shape| &shape.rules);
    let is_untyped = only.is_some_and(|shape| shape.ty.is_none());
    if all(&[Type::Boolean]) {
        Kind::Boolean
    } else if all(&[Type::Array]) {
        only.and_then(|list| options(list.items.as_ref()?)).map_or(Kind::List, Kind::Many)
    } else if all(&[Type::Integer, Type::Number]) {
        Kind::Number { integer: all(&[Type::Integer]) }
    } else if is_untyped && rules.iter().any(|rule| rule.concerns(Type::Number)) {
        Kind::Number { integer: false }
    } else if is_untyped || all(&[Type::String]) {
        let format = |rule: &Rule| if let Rule::Format(format) = rule { Some(*format) } else { None };
        Kind::Text { format: rules.iter().find_map(format) }
    } else {
        Kind::Any
    }
}

/// Every value that `shapes` allow, if they list them.
fn options(shapes: &[Shape]) -> Option<Vec<Choice>> {
    let lists: Vec<_> = shapes.iter().map(|shape| shape.choices.as_ref()).collect::<Option<_>>()?;
    let mut seen = HashSet::new();
    let mut choices: Vec<Choice> =
        lists.into_iter().flatten().filter(|choice| seen.insert(&choice.value)).cloned().collect();
    let mut texts = HashSet::from([String::new()]);
    for choice in &mut choices {
        while !texts.insert(choice.text.clone()) {
            choice.text = format!("\"{}\"", choice.text);
        }
    }
    Some(choices)
}

/// Whether the field's control can hold `default`. One that only breaks a rule is shown, and then refused.
fn can_show(kind: &Kind, shapes: &[Shape], default: &Value) -> bool {
    match (kind, default) {
        (_, Value::Null) => false,
        (Kind::One(choices), _) => choices.iter().any(|choice| choice.value == *default),
        (Kind::Many(choices), Value::Array(items)) => {
            let offered: HashSet<_> = choices.iter().map(|choice| &choice.value).collect();
            items.iter().all(|item| offered.contains(item))
        }
        (Kind::Text { .. }, _) => default.is_string(),
        (Kind::Number { .. }, _) => default.is_number(),
        (Kind::Any, Value::Array(_)) => false,
        _ => shapes.iter().any(|shape| shape.has_type_of(default)),
    }
}
