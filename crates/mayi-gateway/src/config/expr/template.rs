use std::sync::Arc;
use std::{fmt, io};

use minijinja::machinery::ast::Stmt;
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::builtins::ENVIRONMENT;
use super::strict::Rewriter;
use super::{Error, Expression, LONGEST, Reference, Scope, to_json, too_long};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NAME: &str = "template";

/// Where a template's text lands. It applies to the values, and not to the text around them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Text as it is; any other value as JSON.
    Text,
    /// One segment of a URL's path, or one value in its query.
    Url,
    /// A header's value. Control characters are refused.
    Header,
    /// The inside of a JSON string.
    Json,
    /// A message for a person. A value stays on its line, with hidden characters spelled out.
    Line,
}

impl Encoding {
    const ALL: [Self; 5] = [Self::Text, Self::Url, Self::Header, Self::Json, Self::Line];

    /// [`Self::encode`], by the number that a template is given.
    pub(super) fn put(number: usize, value: &minijinja::Value) -> Result<String, Error> {
        Self::ALL.into_iter().find(|one| *one as usize == number).unwrap_or(Self::Text).encode(value)
    }

    pub(super) fn encode(self, value: &minijinja::Value) -> Result<String, Error> {
        let text = match to_json(value, &mut { LONGEST })? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        match self {
            Self::Text => Ok(text),
            // Even `%2E%2E` is a step up to a URL parser.
            Self::Url if text == "." || text == ".." => {
                Err(Error("a value in a URL cannot be `.` or `..`".into()))
            }
            Self::Url => Ok(utf8_percent_encode(&text, RESERVED).to_string()),
            Self::Header if text.contains(char::is_control) => {
                Err(Error("a value in a header cannot hold a line break or a control character".into()))
            }
            Self::Header => Ok(text),
            Self::Json => {
                let quoted = Value::String(text).to_string();
                Ok(quoted[1..quoted.len() - 1].into())
            }
            Self::Line => Ok(mayi_core::text::visible_line(&text).into()),
        }
    }
}

/// Text with `{{ placeholders }}`, `{% if %}` and `{% for %}`.
#[derive(Clone)]
pub(crate) struct Template {
    source: String,
    /// Holds the compiled template.
    compiled: Arc<Environment<'static>>,
    /// Set if the text is one placeholder and nothing else.
    whole: Option<Expression>,
    reads: Vec<Reference>,
}

impl Template {
    pub(crate) fn new(source: &str) -> Result<Self, Error> {
        let mut rewriter = Rewriter::new(source)?;
        let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build()?;
        let parsed = minijinja::machinery::parse(source, NAME, syntax)?;
        let statements = match &parsed {
            Stmt::Template(template) => &template.children[..],
            other => std::slice::from_ref(other),
        };
        let mut compiled = ENVIRONMENT.clone();
        compiled.set_auto_escape_callback(|_| AutoEscape::None);
        compiled.add_template_owned(NAME, rewriter.statements(statements)?)?;
        let whole = match statements {
            [Stmt::EmitExpr(only)] => {
                Some(Expression::rewritten(source, rewriter.value(&only.expr)?, Vec::new())?)
            }
            _ => None,
        };
        Ok(Self { source: source.into(), compiled: Arc::new(compiled), whole, reads: rewriter.reads })
    }

    /// As it was written.
    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn reads(&self) -> &[Reference] {
        &self.reads
    }

    pub(crate) fn render(&self, scope: &Scope, encoding: Encoding) -> Result<String, Error> {
        let root = scope.clone().with("__encoding", encoding as usize).root();
        let mut output = Bounded(Vec::new());
        match self.compiled.get_template(NAME)?.render_captured_to(root, &mut output) {
            Ok(_) => String::from_utf8(output.0).map_err(|error| Error(error.to_string())),
            Err(error) if error.kind() == minijinja::ErrorKind::WriteFailure => Err(too_long()),
            Err(error) => Err(error.into()),
        }
    }

    /// Text, unless the template is one whole placeholder: that keeps its JSON type.
    pub(crate) fn evaluate(&self, scope: &Scope) -> Result<Value, Error> {
        match &self.whole {
            Some(whole) => whole.evaluate(scope),
            None => self.render(scope, Encoding::Text).map(Value::String),
        }
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source().fmt(f)
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
