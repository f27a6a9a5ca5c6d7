//! From JSON Schema to fields.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::field::Notes;
use super::number::{float, is_whole, plain};
use super::pattern::Pattern;
use super::rule::Rule;
use super::shape::{Shape, Type};
use super::{Choice, Error, Field, Form, Format};
use crate::Limits;

type Keywords = Map<String, Value>;

/// How deep references and combinators may go within one field.
const MAX_DEPTH: usize = 32;
/// What each use of a pattern counts for in the budget. It is the dearest keyword to compile and to check.
const PATTERN_WEIGHT: usize = 64 << 10;

impl Form {
    /// Reads the `requestedSchema` of a question. Nothing is fetched.
    pub fn read(schema: &Value, limits: &Limits) -> Result<Self, Error> {
        let root = schema
            .as_object()
            .filter(|root| root.get("type").is_none_or(|ty| ty == "object"))
            .ok_or_else(|| Error::new("a form's schema must be an object of type `object`"))?;
        if let Some(key) = ["$ref", "allOf", "anyOf", "oneOf"].iter().find(|key| root.contains_key(**key)) {
            return Err(Error::new(format!("a form lists its fields in `properties`, not under `{key}`")));
        }
        let none = Keywords::new();
        let properties = typed(root, "properties", "an object", Value::as_object)?.unwrap_or(&none);
        if properties.len() > limits.fields {
            return Err(Error::over_limit("the number of fields", "fields", limits.fields));
        }
        let required: HashSet<_> = typed(root, "required", "a list of names", |names| {
            names.as_array()?.iter().map(Value::as_str).collect()
        })?
        .unwrap_or_default();

        let mut reader =
            Reader { root: schema, limits, spent: 0, trail: Vec::new(), patterns: HashMap::new() };
        let fields = properties.iter().map(|(name, schema)| {
            let mut notes = Notes::default();
            let place = format!("/properties/{}", name.replace('~', "~0").replace('/', "~1"));
            reader
                .shapes(schema, place, &mut notes)
                .and_then(|shapes| Field::new(name, required.contains(name.as_str()), notes, shapes, limits))
                .map_err(|error| error.in_field(name))
        });
        Ok(Self {
            fields: fields.collect::<Result<_, _>>()?,
            schema: schema.clone().into(),
            closed: root.get("additionalProperties") == Some(&Value::Bool(false)),
        })
    }
}

struct Reader<'a> {
    root: &'a Value,
    limits: &'a Limits,
    /// References can make a small schema expand without bound, so the expansion is metered.
    spent: usize,
    /// JSON pointers to the schemas being read, outermost first.
    trail: Vec<String>,
    patterns: HashMap<String, Option<Arc<Pattern>>>,
}

impl Reader<'_> {
    fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.limits.message_bytes {
            return Err(Error::over_limit("the expanded form", "message-bytes", self.limits.message_bytes));
        }
        Ok(())
    }

    fn shapes(&mut self, schema: &Value, place: String, notes: &mut Notes) -> Result<Vec<Shape>, Error> {
        if self.trail.contains(&place) || place.is_empty() {
            return Err(Error::new(format!("the `$ref` to `#{place}` is cyclic")));
        }
        if self.trail.len() >= MAX_DEPTH {
            return Err(Error::new(format!("its schema is nested more than {MAX_DEPTH} deep")));
        }
        self.spend(256 + place.len())?;
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(true) => return Ok(vec![Shape::default()]),
            Value::Bool(false) => return Ok(Vec::new()),
            _ => return Err(Error::new("its schema must be an object")),
        };
        self.trail.push(place.clone());
        self.spend(notes.take(keywords, &place))?;
        let mut shapes = self.own_shapes(keywords, &place, notes)?;

        if let Some(reference) = typed(keywords, "$ref", "text", Value::as_str)? {
            let (target, pointer) = resolve(self.root, reference)?;
            let referred = self.shapes(target, pointer, notes)?;
            shapes = self.both(&shapes, &referred)?;
        }
        for key in ["allOf", "anyOf", "oneOf"] {
            let Some(branches) = typed(keywords, key, "a list", Value::as_array)? else { continue };
            let mut any = Vec::new();
            for (at, branch) in branches.iter().enumerate() {
                let found = self.shapes(branch, format!("{place}/{key}/{at}"), notes)?;
                if key == "allOf" {
                    shapes = self.both(&shapes, &found)?;
                } else {
                    any.extend(found);
                }
            }
            if key != "allOf" {
                shapes = self.both(&shapes, &any)?;
            }
        }
        self.trail.pop();
        Ok(shapes)
    }

    /// What the keywords say by themselves, references and combinators aside.
    fn own_shapes(
        &mut self,
        keywords: &Keywords,
        place: &str,
        notes: &mut Notes,
    ) -> Result<Vec<Shape>, Error> {
        let mut types = types(keywords)?;
        let mut items = None;
        if let Some(schema) = keywords.get("items") {
            let mut of_items = Notes::default();
            items = Some(self.shapes(schema, format!("{place}/items"), &mut of_items)?);
            notes.secret |= of_items.secret;
            if types == [None] {
                types = vec![Some(Type::Array)];
            }
        }
        let is_option = self.trail.len() > 1;
        let shape =
            Shape { ty: None, choices: choices(keywords, is_option)?, rules: self.rules(keywords)?, items };
        self.spend(shape.weight().saturating_mul(types.len()))?;
        Ok(types.into_iter().map(|ty| Shape { ty, ..shape.clone() }).collect())
    }

    fn both(&mut self, ours: &[Shape], theirs: &[Shape]) -> Result<Vec<Shape>, Error> {
        let mut shapes = Vec::new();
        for a in ours {
            for b in theirs {
                self.spend(a.weight() + b.weight())?;
                let Some(mut shape) = a.and(b) else { continue };
                shape.items = match (&a.items, &b.items) {
                    (Some(a), Some(b)) => Some(self.both(a, b)?),
                    (a, b) => a.as_ref().or(b.as_ref()).cloned(),
                };
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }

    fn rules(&mut self, keywords: &Keywords) -> Result<Vec<Rule>, Error> {
        let count = |key| {
            typed(keywords, key, "a whole number, 0 or more", |value| {
                value.as_number().filter(|n| is_whole(n) && float(n) >= 0.0).map(|n| float(n) as u64)
            })
        };
        let number = |key| typed(keywords, key, "a number", |value| plain(value).as_number().cloned());
        // Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag beside it.
        let bounds = |inclusive, exclusive| match keywords.get(exclusive) {
            Some(Value::Bool(true)) => Ok::<_, Error>((None, number(inclusive)?)),
            Some(Value::Bool(false)) => Ok((number(inclusive)?, None)),
            _ => Ok((number(inclusive)?, number(exclusive)?)),
        };
        let (minimum, above) = bounds("minimum", "exclusiveMinimum")?;
        let (maximum, below) = bounds("maximum", "exclusiveMaximum")?;
        let step = number("multipleOf")?;
        if step.as_ref().is_some_and(|step| float(step) <= 0.0) {
            return Err(Error::new("`multipleOf` must be more than 0"));
        }
        let mut pattern = None;
        if let Some(source) = typed(keywords, "pattern", "text", Value::as_str)? {
            self.spend(PATTERN_WEIGHT + source.len())?;
            let earlier = self.patterns.len();
            let known = self.patterns.entry(source.into());
            pattern = known.or_insert_with(|| Pattern::new(source, earlier).map(Arc::new)).clone();
        }
        let rules = [
            keywords.get("format").and_then(Value::as_str).and_then(Format::named).map(Rule::Format),
            count("minLength")?.map(Rule::MinLength),
            count("maxLength")?.map(Rule::MaxLength),
            pattern.map(Rule::Pattern),
            minimum.map(Rule::Minimum),
            above.map(Rule::Above),
            maximum.map(Rule::Maximum),
            below.map(Rule::Below),
            step.map(Rule::MultipleOf),
            count("minItems")?.map(Rule::MinItems),
            count("maxItems")?.map(Rule::MaxItems),
            (keywords.get("uniqueItems") == Some(&Value::Bool(true))).then_some(Rule::Unique),
        ];
        Ok(rules.into_iter().flatten().collect())
    }
}

/// A keyword's value as `read` takes it. `null` counts as absent, since some SDKs write unset keywords so.
fn typed<'a, T>(
    keywords: &'a Keywords,
    key: &str,
    wanted: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, Error> {
    let value = keywords.get(key).filter(|value| !value.is_null());
    value.map(|value| read(value).ok_or_else(|| Error::new(format!("`{key}` must be {wanted}")))).transpose()
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Result<(&'a Value, String), Error> {
    let Some(fragment) = reference.strip_prefix('#') else {
        return Err(Error::new(format!("the `$ref` to `{reference}` is remote, and mayi fetches no schema")));
    };
    let pointer = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy().into_owned();
    let target = root.pointer(&pointer);
    Ok((target.ok_or_else(|| Error::new(format!("the `$ref` to `{reference}` leads nowhere")))?, pointer))
}

fn nested() -> Error {
    Error::new("it is a nested object, and a form holds only text, numbers, booleans and lists of them")
}

fn types(keywords: &Keywords) -> Result<Vec<Option<Type>>, Error> {
    let names = match keywords.get("type") {
        None | Some(Value::Null) if keywords.contains_key("properties") => return Err(nested()),
        None | Some(Value::Null) => return Ok(vec![None]),
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
    };
    let named = |name: &Value| match name.as_str() {
        Some("null") => Ok(Type::Null),
        Some("boolean") => Ok(Type::Boolean),
        Some("integer") => Ok(Type::Integer),
        Some("number") => Ok(Type::Number),
        Some("string") => Ok(Type::String),
        Some("array") => Ok(Type::Array),
        Some("object") => Err(nested()),
        _ => Err(Error::new(format!("the type {name} is unknown"))),
    };
    names.iter().map(|name| named(name).map(Some)).collect()
}

/// With `is_option`, the schema is part of another, so its title names its `const`, not the field.
fn choices(keywords: &Keywords, is_option: bool) -> Result<Option<Vec<Choice>>, Error> {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(str::to_owned);
    let choices = if let Some(value) = keywords.get("const") {
        let explained = text(keywords.get("description")).map(|description| match value.as_str() {
            Some(name) => format!("{name}: {description}"),
            None => format!("{value}: {description}"),
        });
        vec![Choice::new(value, text(keywords.get("title")).or(explained).filter(|_| is_option))]
    } else if let Some(values) = typed(keywords, "enum", "a list", Value::as_array)? {
        let title = |at| text(keywords.get("enumNames").and_then(|names| names.get(at)));
        values.iter().enumerate().map(|(at, value)| Choice::new(value, title(at))).collect()
    } else {
        return Ok(None);
    };
    if choices.iter().any(|choice| choice.value.is_object() || choice.value.is_array()) {
        return Err(Error::new("an option must be text, a number or a boolean"));
    }
    Ok(Some(choices))
}
