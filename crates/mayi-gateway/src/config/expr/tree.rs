use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::Value;

use super::{Error, Reference, Scope, Template};

/// A JSON value whose strings are templates. Its keys are fixed, and no value can change its shape.
#[derive(Clone, Debug)]
pub(crate) enum JsonTemplate {
    Fixed(Value),
    Text(Box<Template>),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl JsonTemplate {
    pub(crate) fn reads(&self) -> Vec<&Reference> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Text(template) => template.reads().iter().collect(),
            Self::List(items) => items.iter().flat_map(Self::reads).collect(),
            Self::Object(members) => members.iter().flat_map(|(_, value)| value.reads()).collect(),
        }
    }

    pub(crate) fn evaluate(&self, scope: &Scope) -> Result<Value, Error> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Text(template) => template.evaluate(scope),
            Self::List(items) => items.iter().map(|item| item.evaluate(scope)).collect(),
            Self::Object(members) => {
                members.iter().map(|(key, value)| Ok((key.clone(), value.evaluate(scope)?))).collect()
            }
        }
    }
}

/// Not by way of a `Value`, so that a broken template is reported on its own line.
impl<'de> Deserialize<'de> for JsonTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

macro_rules! fixed {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<JsonTemplate, E> {
            Ok(JsonTemplate::Fixed(value.into()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = JsonTemplate;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fixed!(visit_bool: bool, visit_u64: u64, visit_i64: i64, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<JsonTemplate, E> {
        Ok(JsonTemplate::Fixed(Value::Null))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<JsonTemplate, E> {
        if !text.contains('{') {
            return Ok(JsonTemplate::Fixed(text.into()));
        }
        Template::new(text).map(|template| JsonTemplate::Text(template.into())).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<JsonTemplate, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(JsonTemplate::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<JsonTemplate, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(JsonTemplate::Object)
    }
}

impl schemars::JsonSchema for JsonTemplate {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "JsonTemplate".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Value::json_schema(generator)
    }
}
