use std::fmt;

use crate::text::visible_line;

/// Why a question cannot be asked. Its text names the cause and, where there is one, the field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    field: Option<String>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { field: None, cause: cause.into() }
    }

    pub(crate) fn over_limit(what: &str, name: &str, limit: usize) -> Self {
        Self::new(format!("{what} is over the limit `{name}` ({limit})"))
    }

    pub(super) fn in_field(self, name: &str) -> Self {
        Self { field: Some(name.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = &self.field {
            write!(f, "field `{}`: ", visible_line(field))?;
        }
        f.write_str(&visible_line(&self.cause))
    }
}

impl std::error::Error for Error {}
