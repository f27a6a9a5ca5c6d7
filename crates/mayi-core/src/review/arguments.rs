//! The kinds of argument that only reviews and displays take.

use serde_json::Value;

use crate::liquid::Template;
use crate::{Arguments, Mistake};

const LARGEST_DATA: usize = 64 << 10;

impl Arguments {
    /// Data of bounded size; null if it is missing.
    pub(super) fn data(&self, name: &str) -> Result<&Value, Mistake> {
        let data = self.get(name).unwrap_or(&Value::Null);
        if data.to_string().len() > LARGEST_DATA {
            return Err(Mistake::about(name, "it is over 64 KiB as JSON"));
        }
        Ok(data)
    }

    pub(super) fn template(&self, name: &str) -> Result<Option<Template>, Mistake> {
        let parse = |_| Template::parse(self.text(name)?).map_err(|error| Mistake::about(name, error));
        self.get(name).map(parse).transpose()
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<usize>, Mistake> {
        match self.number(name)? {
            Some(n) if n.fract() != 0.0 || n < 0.0 => {
                Err(Mistake::about(name, "it must be a whole number, 0 or more"))
            }
            count => Ok(count.map(|n| n as usize)),
        }
    }
}

pub(super) fn required(name: &str) -> Mistake {
    Mistake::about(name, "it is required")
}

/// Optional text of at most `longest` characters, trimmed.
pub(super) fn line(name: &str, value: Option<&Value>, longest: usize) -> Result<Option<String>, Mistake> {
    let read = |value: &Value| {
        let text = value.as_str().map(str::trim).filter(|text| (1..=longest).contains(&text.chars().count()));
        let wrong = || Mistake::about(name, format!("it must be a string of 1 to {longest} characters"));
        text.map(String::from).ok_or_else(wrong)
    };
    value.filter(|value| !value.is_null()).map(read).transpose()
}
