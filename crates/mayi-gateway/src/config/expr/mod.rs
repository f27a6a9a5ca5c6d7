//! Conditions, expressions and templates, in Jinja's syntax.
//!
//! Each is compiled when its file is read, and says which variables it [reads](Reference). Whatever has no
//! clear meaning is an [`Error`]: a missing value, or a comparison of two types. What a variable holds is
//! never read as a template.

mod builtins;
mod inspecting;
mod strict;
mod template;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::value::{Serde, ValueKind};
use serde::Serialize;
use serde_json::Value;

use self::builtins::ENVIRONMENT;
use self::strict::Rewriter;
pub(crate) use self::template::{Encoding, Template};
pub(crate) use self::tree::JsonTemplate;

/// The most that one template or expression may produce.
const LONGEST: usize = 1 << 20;

/// Why something could not be compiled or evaluated. It names types and variables, never their values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Error(String);

impl From<minijinja::Error> for Error {
    fn from(error: minijinja::Error) -> Self {
        Self(match (error.kind(), error.detail()) {
            (minijinja::ErrorKind::OutOfFuel, _) => "it takes too many steps".into(),
            (minijinja::ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        })
    }
}

/// A variable that is read, and the fixed keys that follow it: `quote.fee.amount`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    pub(crate) name: String,
    pub(crate) keys: Vec<String>,
}

/// The variables of an evaluation. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    variables: BTreeMap<Arc<str>, minijinja::Value>,
    /// All of them as one value, which is made once for any number of expressions.
    root: OnceLock<minijinja::Value>,
}

impl Scope {
    pub(crate) fn set(&mut self, name: &str, value: impl Serialize) {
        self.variables.insert(name.into(), Serde(value).into());
        self.root.take();
    }

    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    fn root(&self) -> minijinja::Value {
        let pairs = self.variables.iter().map(|(name, value)| (Arc::clone(name), value.clone()));
        self.root.get_or_init(|| minijinja::Value::from_pairs(pairs)).clone()
    }
}

/// An expression with a JSON value. It may be written bare, or as one `{{ placeholder }}`.
#[derive(Clone)]
pub(crate) struct Expression {
    source: String,
    compiled: Arc<minijinja::Expression<'static, 'static>>,
    reads: Vec<Reference>,
    tests: Vec<Test>,
}

/// A test that an expression applies to a variable: `args.path is matching(…)`.
#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) subject: Reference,
    /// Whether it stands under a `not`.
    pub(crate) is_negated: bool,
    /// Its last argument, if that is a fixed text.
    pub(crate) last_text: Option<String>,
}

impl Expression {
    pub(crate) fn new(source: &str) -> Result<Self, Error> {
        Self::compile(source, false)
    }

    fn compile(source: &str, boolean: bool) -> Result<Self, Error> {
        let bare =
            source.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(source);
        let mut rewriter = Rewriter::new(bare)?;
        let parsed = minijinja::machinery::parse_expr(bare).map_err(|error| explain_syntax(error, bare))?;
        let strict = if boolean { rewriter.boolean(&parsed) } else { rewriter.value(&parsed) }?;
        Ok(Self { tests: rewriter.tests, ..Self::rewritten(source, strict, rewriter.reads)? })
    }

    fn rewritten(source: &str, strict: String, reads: Vec<Reference>) -> Result<Self, Error> {
        Ok(Self {
            source: source.into(),
            compiled: Arc::new(ENVIRONMENT.compile_expression_owned(strict)?),
            reads,
            tests: Vec::new(),
        })
    }

    pub(crate) fn reads(&self) -> &[Reference] {
        &self.reads
    }

    pub(crate) fn evaluate(&self, scope: &Scope) -> Result<Value, Error> {
        let mut room = LONGEST;
        to_json(&self.compiled.eval(scope.root())?, &mut room)
    }
}

/// minijinja names neither the character that it stumbles over nor its place.
fn explain_syntax(error: minijinja::Error, source: &str) -> Error {
    let mut quote = None;
    for (index, c) in source.chars().enumerate() {
        let advice = match c {
            _ if quote == Some(c) => {
                quote = None;
                continue;
            }
            _ if quote.is_some() => continue,
            '\'' | '"' => {
                quote = Some(c);
                continue;
            }
            '&' => "write `and` for `&&`".to_owned(),
            '|' if source.chars().nth(index + 1) == Some('|') => "write `or` for `||`".into(),
            '!' if source.chars().nth(index + 1) != Some('=') => "write `not` for `!`".into(),
            '‘' | '’' | '“' | '”' => format!("write a straight quote for {c}"),
            _ if !c.is_ascii() && !c.is_alphanumeric() => {
                format!(
                    "U+{:04X} is no part of an expression; retype it as a plain character or space",
                    u32::from(c)
                )
            }
            _ => continue,
        };
        return Error(format!("syntax error at column {}: {advice}", index + 1));
    }
    error.into()
}

fn to_json(value: &minijinja::Value, room: &mut usize) -> Result<Value, Error> {
    *room = room.checked_sub(1 + value.as_str().map_or(0, str::len)).ok_or_else(too_long)?;
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter()?.checked().map(|item| to_json(&item?, room)).collect()
        }
        ValueKind::Map => {
            let member =
                |key: minijinja::Value| Ok((key.to_string(), to_json(&value.get_item(&key)?, room)?));
            value.try_iter()?.map(member).collect()
        }
        ValueKind::Undefined => Err(Error("its value is not defined".into())),
        // serde_json would write these as null.
        ValueKind::Number if f64::try_from(value.clone()).is_ok_and(|number| !number.is_finite()) => {
            Err(Error("its value is not a finite number".into()))
        }
        _ => serde_json::to_value(value).map_err(|error| Error(format!("its value is not JSON: {error}"))),
    }
}

fn too_long() -> Error {
    Error(format!("its value is larger than {} MiB", LONGEST >> 20))
}

/// An expression that is true or false. No other value counts as either: `"false"` is an error.
#[derive(Clone, Debug)]
pub(crate) struct Condition(Expression);

impl Condition {
    pub(crate) fn new(source: &str) -> Result<Self, Error> {
        Expression::compile(source, true).map(Self)
    }

    pub(crate) fn reads(&self) -> &[Reference] {
        self.0.reads()
    }

    pub(crate) fn tests(&self) -> &[Test] {
        &self.0.tests
    }

    pub(crate) fn holds(&self, scope: &Scope) -> Result<bool, Error> {
        Ok(self.0.compiled.eval(scope.root())?.is_true())
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

/// In a file, each of these is a string.
macro_rules! written_as_text {
    ($($kind:ident),*) => {$(
        impl<'de> serde::Deserialize<'de> for $kind {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $kind {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($kind).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    )*};
}

written_as_text!(Condition, Expression, Template);
