//! Bounds on JSON that is taken apart: a value of two bytes as text takes up to a hundred as a tree.

use super::Error;

pub(super) const MOST_VALUES: usize = 250_000;

/// Refuses text with too many values to build a tree of. It allocates nothing.
///
/// ```
/// use mayi_core::json::check_size;
/// assert!(check_size(&format!("[{}0]", "0,".repeat(300_000))).is_err());
/// assert!(check_size(&format!("[\"{}0\"]", "0,".repeat(300_000))).is_ok());
/// ```
pub fn check_size(text: &str) -> Result<(), Error> {
    if text.len() <= MOST_VALUES {
        return Ok(());
    }
    let (mut values, mut in_string, mut escaped) = (0, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = byte == b'\\',
            b',' | b'[' | b'{' => values += 1,
            _ => {}
        }
    }
    if values > MOST_VALUES { Err(Error::TooMany(MOST_VALUES)) } else { Ok(()) }
}
