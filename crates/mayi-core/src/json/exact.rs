use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Error, Object, check_size};
use crate::secret::looks_secret;
use crate::text::{visible, visible_line};

/// Bounds the recursion here, whatever depth the wire is set to allow.
const DEEPEST: usize = 256;
/// Each [`Leaf`] repeats the keys above it.
const MOST_PATH_BYTES: usize = 16 << 20;
const LONGEST_INLINE: usize = 200;
const ABRIDGED_ITEMS: usize = 8;

/// A JSON value with one reading: no ambiguous keys, and numbers as they were written.
///
/// ```
/// use mayi_core::json::Exact;
/// let arguments = Exact::parse(r#"{"b": 9007199254740993, "a": "\u0078"}"#).unwrap();
/// assert_eq!(arguments.canonical(), r#"{"a":"x","b":9007199254740993}"#);
/// assert!(Exact::parse(r#"{"path": "a", "Path": "b"}"#).is_err());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Exact(Arc<Node>);

#[derive(Clone, Debug, PartialEq)]
enum Node {
    /// A number, `true`, `false` or `null`.
    Literal(Box<str>),
    Text(String),
    /// A string with half of a surrogate pair, which JavaScript makes when it cuts an emoji.
    Unpaired {
        json: Box<str>,
        shown: Box<str>,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// One value inside an [`Exact`], for showing to a person. Neither field is yet safe to print.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Leaf<'a> {
    /// Where it is, such as `edits[0].newText`.
    pub path: String,
    /// The string itself, or the JSON text of any other value.
    pub text: Cow<'a, str>,
    /// Whether the value is a string.
    pub is_string: bool,
}

impl Leaf<'_> {
    /// Whether it needs lines of its own.
    pub fn is_block(&self) -> bool {
        self.text.len() > LONGEST_INLINE || self.text.contains('\n')
    }

    /// The value for one line. A string is quoted where it could be mistaken: `"7"`, `""`, `" a"`.
    pub fn inline(&self) -> Cow<'_, str> {
        let unclear = || {
            self.text.is_empty()
                || self.text.trim() != self.text
                || serde_json::from_str::<&RawValue>(&self.text).is_ok()
        };
        if self.is_string && unclear() { format!("\"{}\"", self.text).into() } else { (&*self.text).into() }
    }
}

impl Exact {
    /// Reads `text`, and refuses duplicate keys and keys that differ only in case at any depth.
    pub fn parse(text: &str) -> Result<Self, Error> {
        check_size(text)?;
        let node = Node::parse(serde_json::from_str::<&RawValue>(text)?.get(), 0)?;
        if node.path_bytes(0) > MOST_PATH_BYTES {
            return Err(Error::LongPaths(MOST_PATH_BYTES));
        }
        Ok(Self(node.into()))
    }

    /// JSON text that is equal for equal values: keys sorted, no spaces, one way to escape.
    pub fn canonical(&self) -> String {
        self.0.sorted().to_string()
    }

    /// A copy in which the values under secret-looking keys are masked.
    pub fn masked(&self) -> Self {
        let masked = self.0.masked();
        // Most have no secret, and a large value is not worth keeping twice.
        if masked == *self.0 { self.clone() } else { Self(masked.into()) }
    }

    /// The start of each text, list and object, with secrets masked.
    pub(crate) fn abridged(&self) -> Self {
        Self(self.masked().0.abridged(3).into())
    }

    pub(crate) fn member(&self, name: &str) -> Option<Self> {
        let Node::Map(members) = &*self.0 else { return None };
        members.iter().find(|(key, _)| key == name).map(|(_, value)| Self(value.clone().into()))
    }

    /// Every value, in order. An empty object has none.
    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        if *self.0 != Node::Map(Vec::new()) {
            self.0.collect(String::new(), &mut leaves);
        }
        leaves
    }

    /// The start of the values on one line that is safe to print: short values first, secrets masked. It ends
    /// with `…` if it was cut after `most` characters.
    #[doc(hidden)]
    pub fn glimpse(&self, most: usize) -> String {
        let masked = self.masked();
        let mut leaves = masked.leaves();
        leaves.sort_by_key(|leaf| leaf.is_block());
        let mut text = String::new();
        for leaf in leaves {
            text.extend([if text.is_empty() { "" } else { ", " }, &leaf.path, ": ", &leaf.inline()]);
            let mut starts = text.char_indices().enumerate();
            if let Some((_, (end, _))) = starts.find(|&(count, (_, c))| count == most || c == '\n') {
                return format!("{}…", visible_line(&text[..end]));
            }
        }
        visible_line(&text).into()
    }

    /// Every value as text that is safe to print, each after a line break.
    ///
    /// One-line values come first, so that a long text cannot push its target off the screen. Each line
    /// of a longer value starts with a bar, so that it cannot pass for another value.
    pub fn describe(&self) -> String {
        let (mut text, mut leaves) = (String::new(), self.leaves());
        leaves.sort_by_key(|leaf| leaf.is_block());
        for leaf in leaves {
            text.extend(["\n", &visible_line(&leaf.path), ":"]);
            if leaf.is_block() {
                visible(&leaf.text).split('\n').for_each(|line| text.extend(["\n  │ ", line]));
            } else {
                text.extend([" ", &visible_line(&leaf.inline())]);
            }
        }
        text
    }
}

impl Node {
    fn parse(json: &str, depth: usize) -> Result<Self, Error> {
        if depth > DEEPEST {
            return Err(Error::TooDeep(DEEPEST));
        }
        Ok(match json.as_bytes().first() {
            Some(b'"') => match serde_json::from_str(json) {
                Ok(text) => Self::Text(text),
                Err(_) => {
                    Self::Unpaired { json: json.into(), shown: super::unpaired::spelled_out(json)?.into() }
                }
            },
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                Self::List(
                    items.iter().map(|item| Self::parse(item.get(), depth + 1)).collect::<Result<_, _>>()?,
                )
            }
            Some(b'{') => {
                let object = Object::parse(json)?;
                object.unambiguous(&[])?;
                let members =
                    object.members().map(|(key, value)| Ok((key.into(), Self::parse(value, depth + 1)?)));
                Self::Map(members.collect::<Result<_, Error>>()?)
            }
            _ => Self::Literal(json.into()),
        })
    }

    /// About how long the paths to its values are in all, if the one to itself is `own` bytes long.
    fn path_bytes(&self, own: usize) -> usize {
        match self {
            Self::List(items) => {
                items.iter().map(|item| item.path_bytes(own + "[0]".len())).fold(own, usize::saturating_add)
            }
            Self::Map(members) => members
                .iter()
                .map(|(key, value)| value.path_bytes(own + key.len() + 1))
                .fold(own, usize::saturating_add),
            _ => own,
        }
    }

    fn sorted(&self) -> Self {
        match self {
            Self::List(items) => Self::List(items.iter().map(Self::sorted).collect()),
            Self::Map(members) => {
                let mut members: Vec<_> =
                    members.iter().map(|(key, value)| (key.clone(), value.sorted())).collect();
                members.sort_by(|a, b| a.0.cmp(&b.0));
                Self::Map(members)
            }
            scalar => scalar.clone(),
        }
    }

    fn abridged(&self, levels: usize) -> Self {
        let start = |text: &str| match text.char_indices().nth(LONGEST_INLINE) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.into(),
        };
        let most = if levels == 0 { 0 } else { ABRIDGED_ITEMS };
        match self {
            Self::Text(text) => Self::Text(start(text)),
            Self::Literal(text) | Self::Unpaired { shown: text, .. } if text.len() > LONGEST_INLINE => {
                Self::Text(start(text))
            }
            Self::List(items) => {
                Self::List(items.iter().take(most).map(|it| it.abridged(levels - 1)).collect())
            }
            Self::Map(members) => {
                // A key that was cut could become the same as another.
                let short = members.iter().filter(|(key, _)| key.len() <= LONGEST_INLINE);
                Self::Map(
                    short.take(most).map(|(key, value)| (key.clone(), value.abridged(levels - 1))).collect(),
                )
            }
            scalar => scalar.clone(),
        }
    }

    fn masked(&self) -> Self {
        match self {
            Self::List(items) => Self::List(items.iter().map(Self::masked).collect()),
            Self::Map(members) => {
                // Headers and environments often come as `{"name": "Authorization", "value": ...}`.
                let names_secret = members.iter().any(|(key, value)| {
                    matches!((key.as_str(), value), ("name" | "key", Self::Text(name)) if looks_secret(name))
                });
                let mask = |(key, value): &(String, Self)| {
                    let secret = looks_secret(key) || (names_secret && key == "value");
                    (key.clone(), if secret { Self::Text("[masked]".into()) } else { value.masked() })
                };
                Self::Map(members.iter().map(mask).collect())
            }
            scalar => scalar.clone(),
        }
    }

    fn collect<'a>(&'a self, path: String, leaves: &mut Vec<Leaf<'a>>) {
        match self {
            Self::Text(text) => leaves.push(Leaf { path, text: text.into(), is_string: true }),
            Self::Unpaired { shown, .. } => {
                leaves.push(Leaf { path, text: Cow::Borrowed(shown), is_string: true })
            }
            Self::List(items) if !items.is_empty() => {
                items.iter().enumerate().for_each(|(at, item)| item.collect(format!("{path}[{at}]"), leaves));
            }
            Self::Map(members) if !members.is_empty() => {
                for (key, value) in members {
                    let plain =
                        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-$@/".contains(c));
                    let step = if plain { key.clone() } else { Value::from(key.as_str()).to_string() };
                    value.collect(if path.is_empty() { step } else { format!("{path}.{step}") }, leaves);
                }
            }
            other => leaves.push(Leaf { path, text: other.to_string().into(), is_string: false }),
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Literal(json) | Self::Unpaired { json, .. } => {
                serde_json::from_str::<&RawValue>(json).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_one_float_would_hold_stay_apart() {
        let canonical = |text| Exact::parse(text).unwrap().canonical();
        assert_ne!(canonical("[18446744073709551617]"), canonical("[18446744073709551618]"));
    }

    #[test]
    fn secrets_are_masked_at_any_depth() {
        let text = r#"{"a":[{"apiKey":{"x":1}},{"name":"Authorization","value":"s"}],"max_tokens":5}"#;
        assert_eq!(
            Exact::parse(text).unwrap().masked().to_string(),
            r#"{"a":[{"apiKey":"[masked]"},{"name":"Authorization","value":"[masked]"}],"max_tokens":5}"#
        );
    }

    #[test]
    fn a_key_cannot_pass_for_a_path() {
        let value = Exact::parse(r#"{"a.b":1,"a":{"b":[]}}"#).unwrap();
        assert_eq!(value.leaves().iter().map(|leaf| &leaf.path).collect::<Vec<_>>(), ["\"a.b\"", "a.b"]);
    }

    #[test]
    fn half_an_emoji_is_kept_and_spelled_out() {
        let text = r#"{"a":"x\ud83d \ud83d\ude00\\ud83d\ude00"}"#;
        let value = Exact::parse(text).unwrap();
        assert_eq!(value.to_string(), text);
        assert_eq!(value.leaves()[0].text, "x⟨U+D83D⟩ 😀\\ud83d⟨U+DE00⟩");
    }

    #[test]
    fn depth_is_bounded() {
        assert!(matches!(Exact::parse(&("[".repeat(5_000) + &"]".repeat(5_000))), Err(Error::TooDeep(_))));
    }
}
