use std::fmt;
use std::path::{Path, PathBuf};

use mayi_core::text::visible;

/// What is wrong with a file, and where. It prints as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    file: PathBuf,
    line: Option<usize>,
    message: String,
}

impl Problem {
    /// A problem with the file as a whole.
    pub(crate) fn in_file(file: &Path, message: impl ToString) -> Self {
        Self { file: file.into(), line: None, message: message.to_string() }
    }

    pub(super) fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Gives it this place, unless it has a more exact one.
    pub(super) fn or_at(self, node: &super::Node) -> Self {
        if self.line.is_some() { self } else { node.problem(self.message) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), visible(&self.message))
    }
}

impl std::error::Error for Problem {}

impl serde::de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::in_file(Path::new(""), message)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format!("the key `{field}` is missing"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::custom(format!("the key `{field}` is given in two spellings: keep one"))
    }
}

/// A name without its style: `warnThreshold` and `warn_threshold` are one.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

/// Says that `name` is no known `kind` of thing, and what may have been meant.
pub(crate) fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let likeness = |other: &S| strsim::jaro_winkler(&plain(name), &plain(other.as_ref()));
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match nearest {
        None => "there is none to choose from".to_owned(),
        Some(nearest) if likeness(nearest) >= 0.8 => format!("did you mean `{}`?", nearest.as_ref()),
        Some(_) => {
            let names: Vec<_> = known.iter().map(|name| format!("`{}`", name.as_ref())).collect();
            format!("expected one of {}", names.join(", "))
        }
    };
    format!("unknown {kind} `{name}`: {advice}")
}
