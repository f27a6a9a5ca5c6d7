use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use mayi_core::random_id;
use serde_json::Value;

/// A request id or a progress token. `0` and `"0"` differ; `1` and `1.0` do not, as a peer may echo either.
#[derive(Clone, Debug)]
pub struct Id {
    json: String,
    /// The usual spelling, where `json` has another.
    respelled: Option<String>,
}

impl Id {
    /// Reads a string or a number.
    pub fn parse(json: &str) -> Option<Self> {
        let respelled = match json.bytes().next()? {
            b'"' if json.contains('\\') => {
                Some(Value::from(serde_json::from_str::<String>(json).ok()?).to_string())
            }
            b'-' | b'0'..=b'9' if json.contains(['.', 'e', 'E']) => {
                Some(json.parse::<f64>().ok()?.to_string())
            }
            b'"' | b'-' | b'0'..=b'9' => None,
            _ => return None,
        };
        Some(Self { json: json.into(), respelled })
    }

    fn key(&self) -> &str {
        self.respelled.as_deref().unwrap_or(&self.json)
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Id {}

impl std::hash::Hash for Id {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// Prints as JSON, the way the peer wrote it.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

/// Ids for mayi's own requests to one side.
///
/// They share a space with the other side's ids, and that side never sees their random prefix.
pub struct OwnIds {
    prefix: String,
    next: AtomicU64,
}

impl OwnIds {
    pub fn new() -> Self {
        Self { prefix: format!("\"mayi-{}-", random_id::<8>()), next: AtomicU64::new(1) }
    }

    pub fn next(&self) -> Id {
        Id {
            json: format!("{}{}\"", self.prefix, self.next.fetch_add(1, Ordering::Relaxed)),
            respelled: None,
        }
    }

    pub fn made(&self, id: &Id) -> bool {
        id.key().starts_with(&self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_equal_by_value_and_type() {
        assert_ne!(Id::parse("0"), Id::parse("\"0\""));
        assert_ne!(Id::parse("9007199254740992"), Id::parse("9007199254740993"));
        assert_eq!(Id::parse("1.0"), Id::parse("1"));
        assert_eq!(Id::parse(r#""\u00e9""#), Id::parse("\"é\""));
        assert_eq!(Id::parse("null"), None);
    }
}
