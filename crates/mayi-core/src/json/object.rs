use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Error;
use super::size::MOST_VALUES;

/// One level of a JSON object. The values stay text, so editing a member leaves the rest as it was.
///
/// ```
/// let mut object = mayi_core::json::Object::parse(r#"{"big":1e999,"id":1}"#).unwrap();
/// object.set("id", "2");
/// assert_eq!(object.to_string(), r#"{"big":1e999,"id":2}"#);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(pub(super) Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// Splits `text` into its members.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        Ok(serde_json::from_str(text)?)
    }

    /// Refuses duplicate keys, and keys that differ only in case from each other or from a `known` one.
    ///
    /// JSON readers disagree on which duplicate wins, and Go's matches keys without regard to case.
    pub fn unambiguous(&self, known: &[&str]) -> Result<(), Error> {
        // Spares the hashing for the usual message, which has known keys only.
        let usual = self.0.len() <= known.len()
            && self.0.iter().enumerate().all(|(at, (key, _))| {
                known.contains(&&**key) && self.0[..at].iter().all(|(earlier, _)| earlier != key)
            });
        if usual {
            return Ok(());
        }
        let mut seen = HashMap::new();
        for (key, _) in self.members() {
            let folded = key.to_uppercase().to_lowercase();
            if let Some(meant) =
                known.iter().find(|meant| **meant != key && meant.eq_ignore_ascii_case(&folded))
            {
                return Err(Error::Case(key.into(), (*meant).into()));
            }
            match seen.insert(folded, key) {
                Some(earlier) if earlier == key => return Err(Error::Duplicate(key.into())),
                Some(earlier) => return Err(Error::Case(earlier.into(), key.into())),
                None => {}
            }
        }
        Ok(())
    }

    /// Each key with the JSON text of its value, in order.
    pub fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The JSON text under `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.members().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// The value under `key`, if it is there and is a `T`.
    pub fn read<'s, T: Deserialize<'s>>(&'s self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?).ok()
    }

    /// The object under `key`, or an empty one.
    pub fn child(&self, key: &str) -> Object<'_> {
        self.read(key).unwrap_or_default()
    }

    /// Puts `json`, which must print as JSON text, under `key`. An existing member keeps its place.
    pub fn set(&mut self, key: &str, json: impl fmt::Display) {
        let place = self.0.iter().position(|(name, _)| name == key).unwrap_or(self.0.len());
        // The key may be there twice, and most readers take the last.
        self.remove(key);
        self.0.insert(place, (key.to_owned().into(), json.to_string().into()));
    }

    /// Changes the object under `key`, which is made if it is missing.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Object<'_>)) {
        let mut child = self.child(key);
        change(&mut child);
        let json = child.to_string();
        self.set(key, json);
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (at, (key, value)) in self.members().enumerate() {
            write!(f, "{}{}:{value}", if at == 0 { "" } else { "," }, Value::from(key))?;
        }
        f.write_str("}")
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members)
    }
}

struct Members;

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Members {
    type Value = Object<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((Key(key), value)) = map.next_entry::<Key<'de>, &'de RawValue>()? {
            if members.len() == MOST_VALUES {
                return Err(serde::de::Error::custom(Error::TooMany(MOST_VALUES)));
            }
            members.push((key, value.get().into()));
        }
        Ok(Object(members))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_keys_are_refused() {
        let check =
            |text| Object::parse(text).unwrap().unambiguous(&["name", "params"]).map_err(|e| e.to_string());
        assert_eq!(check(r#"{"name":1,"other":2}"#), Ok(()));
        assert_eq!(check(r#"{"name":1,"n\u0061me":2}"#).unwrap_err(), r#"the key "name" appears twice"#);
        assert_eq!(check(r#"{"a":1,"A":2}"#).unwrap_err(), r#"the keys "a" and "A" differ only in case"#);
        assert!(check(r#"{"Name":1}"#).is_err());
        assert!(check(r#"{"paramſ":1}"#).is_err());
    }
}
