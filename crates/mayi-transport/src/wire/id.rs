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

    /// The number that this string spells. Both official clients take a response under `"7"` for that to `7`.
    pub fn unquoted(&self) -> Option<Self> {
        let number: i64 = self.key().strip_prefix('"')?.strip_suffix('"')?.parse().ok()?;
        Some(Self { json: number.to_string(), respelled: None })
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
/// They share a space with the other side's ids, and that side never sees their random start.
pub struct OwnIds {
    /// What a string starts with. `None` if they are numbers.
    prefix: Option<String>,
    first: u64,
    next: AtomicU64,
}

impl OwnIds {
    pub fn new() -> Self {
        Self { prefix: Some(format!("\"mayi-{}-", random_id::<8>())), first: 1, next: AtomicU64::new(1) }
    }

    /// For a server. The official clients send only small numbers, and some servers take nothing else.
    pub fn numbers() -> Self {
        let first = (1 << 30) + u64::from_str_radix(&random_id::<4>(), 16).unwrap_or_default() % (1 << 29);
        Self { prefix: None, first, next: AtomicU64::new(first) }
    }

    pub fn next(&self) -> Id {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let json = match &self.prefix {
            Some(prefix) => format!("{prefix}{number}\""),
            None => number.to_string(),
        };
        Id { json, respelled: None }
    }

    pub fn made(&self, id: &Id) -> bool {
        match &self.prefix {
            Some(prefix) => id.key().starts_with(prefix),
            None => {
                id.key().parse().is_ok_and(|it| (self.first..self.next.load(Ordering::Relaxed)).contains(&it))
            }
        }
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
