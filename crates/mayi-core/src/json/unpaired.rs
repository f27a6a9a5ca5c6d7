//! JSON strings that no `String` can hold, since they have half of a surrogate pair.

use std::fmt;

use serde::Deserializer as _;
use serde::de::Visitor;

/// The string's text, with each such half written as in `⟨U+D83D⟩`.
pub(super) fn spelled_out(json: &str) -> serde_json::Result<String> {
    serde_json::Deserializer::from_str(json).deserialize_bytes(Spelling)
}

/// As bytes, serde_json gives a half in the three that UTF-8 would use for its number.
struct Spelling;

impl Visitor<'_> for Spelling {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, mut bytes: &[u8]) -> Result<String, E> {
        let mut text = String::new();
        while let Some(at) = bytes.windows(3).position(|it| it[0] == 0xED && it[1] >= 0xA0) {
            let number = 0xD000 | (u32::from(bytes[at + 1] & 0x3F) << 6) | u32::from(bytes[at + 2] & 0x3F);
            text += &format!("{}⟨U+{number:04X}⟩", String::from_utf8_lossy(&bytes[..at]));
            bytes = &bytes[at + 3..];
        }
        Ok(text + &String::from_utf8_lossy(bytes))
    }
}
