//! Reads a [`Node`] as a Rust type.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::node::Content;
use super::problem::plain;
use super::{Node, Problem, unknown};

/// The key that names an enum's variant in a table.
const TAG: &str = "type";
/// Tells editors where the file's schema is.
const SCHEMA: &str = "$schema";

type Names = &'static [&'static str];

fn known(kind: &str, name: &str, names: Names, place: &Node) -> Result<&'static str, Problem> {
    let found = names.iter().copied().find(|known| plain(known) == plain(name));
    found.ok_or_else(|| place.problem(unknown(kind, name, names)))
}

impl Node {
    fn expected(&self, what: &str) -> Problem {
        let found = match self.content {
            Content::Null => "nothing",
            Content::Bool(_) => "true or false",
            Content::Number(_) => "a number",
            Content::Text(_) => "text",
            Content::List(_) => "a list",
            Content::Table(_) => "a table",
        };
        self.problem(format!("expected {what}, but found {found}"))
    }

    fn number<'de, V: Visitor<'de>>(&self, text: &str, visitor: V) -> Result<V::Value, Problem> {
        if let Ok(number) = text.parse() {
            return visitor.visit_u64(number);
        }
        if let Ok(number) = text.parse() {
            return visitor.visit_i64(number);
        }
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() && text.contains(['.', 'e', 'E']) => visitor.visit_f64(number),
            _ => Err(self.problem(format!("the number {text} cannot be kept exactly: put it in quotes"))),
        }
    }
}

/// Like serde's own access to maps and lists, but an error learns the place of the value that caused it.
struct Placed<'de, A>(A, std::vec::IntoIter<&'de Node>);

impl<'de, A: de::MapAccess<'de, Error = Problem>> de::MapAccess<'de> for Placed<'de, A> {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Problem> {
        self.0.next_key_seed(seed).map_err(|problem| place(problem, self.1.as_slice().first().copied()))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        let node = self.1.next();
        self.0.next_value_seed(seed).map_err(|problem| place(problem, node))
    }
}

impl<'de, A: de::SeqAccess<'de, Error = Problem>> de::SeqAccess<'de> for Placed<'de, A> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Problem> {
        let node = self.1.next();
        self.0.next_element_seed(seed).map_err(|problem| place(problem, node))
    }
}

fn place(problem: Problem, node: Option<&Node>) -> Problem {
    match node {
        Some(node) => problem.or_at(node),
        None => problem,
    }
}

fn visit_table<'de, V: Visitor<'de>>(
    members: Vec<(&str, &'de Node)>,
    visitor: V,
) -> Result<V::Value, Problem> {
    let places: Vec<_> = members.iter().map(|(_, value)| *value).collect();
    visitor.visit_map(Placed(MapDeserializer::new(members.into_iter()), places.into_iter()))
}

impl<'de> IntoDeserializer<'de, Problem> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.content {
            Content::Null => visitor.visit_unit(),
            Content::Bool(flag) => visitor.visit_bool(*flag),
            Content::Number(text) => self.number(text, visitor),
            Content::Text(text) => visitor.visit_borrowed_str(text),
            Content::List(items) => {
                let places: Vec<_> = items.iter().collect();
                visitor.visit_seq(Placed(SeqDeserializer::new(items.iter()), places.into_iter()))
            }
            Content::Table(members) => {
                visit_table(members.iter().map(|(key, value)| (key.as_str(), value)).collect(), visitor)
            }
        }
    }

    /// `args: [--port, 8080]` means text.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.content {
            Content::Text(text) | Content::Number(text) => visitor.visit_borrowed_str(text),
            Content::Bool(flag) => visitor.visit_string(flag.to_string()),
            _ => Err(self.expected("text")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Content::List(_) = self.content else { return Err(self.expected("a list")) };
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        // An empty `when:` must not turn into "always".
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: Names,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        Fields { node: self, except: SCHEMA }.deserialize_struct("", keys, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let (kind, tag) = self.get(TAG).map_or(("value", self), |tag| (TAG, tag));
        match &tag.content {
            Content::Text(name) => visitor.visit_enum(Variant(known(kind, name, names, tag)?, self)),
            Content::Table(_) => Err(tag.problem(format!("it needs a `{TAG}`: one of {}", names.join(", ")))),
            _ => Err(tag.expected(&format!("one of {}", names.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct map
        identifier ignored_any
    }
}

/// A table as a struct, without one key that is not the struct's.
struct Fields<'de> {
    node: &'de Node,
    except: &'static str,
}

impl<'de> Deserializer<'de> for Fields<'de> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.node.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: Names,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let Content::Table(members) = &self.node.content else { return Err(self.node.expected("a table")) };
        let members = members
            .iter()
            .filter(|(key, _)| key != self.except)
            .map(|(key, value)| Ok((known("key", key, keys, value)?, value)));
        visit_table(members.collect::<Result<_, Problem>>()?, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Variant<'de>(&'static str, &'de Node);

impl<'de> de::EnumAccess<'de> for Variant<'de> {
    type Error = Problem;
    type Variant = Fields<'de>;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Fields<'de>), Problem> {
        let name = seed.deserialize(IntoDeserializer::<Problem>::into_deserializer(self.0))?;
        Ok((name, Fields { node: self.1, except: TAG }))
    }
}

impl<'de> de::VariantAccess<'de> for Fields<'de> {
    type Error = Problem;

    fn unit_variant(self) -> Result<(), Problem> {
        match self.node.content {
            Content::Table(_) => self.deserialize_struct("", &[], de::IgnoredAny).map(drop),
            _ => Ok(()),
        }
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Problem> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, keys: Names, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_struct("", keys, visitor)
    }
}
