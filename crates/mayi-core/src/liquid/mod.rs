//! Liquid templates that escape what they print, and that cannot run long or grow large.
//!
//! The dialect is LiquidJS with JavaScript's truthiness. The `liquid` crate cannot serve: it has no way to
//! stop a loop, builds a range before it walks it, and treats a missing key as an error.
//!
//! ```
//! use mayi_core::liquid::{Budget, Template};
//! use serde_json::json;
//!
//! let mut budget = Budget::new(std::time::SystemTime::UNIX_EPOCH);
//! let template = Template::parse("<b>{{ user.name | upcase }}</b>")?;
//! assert_eq!(template.render("user", &json!({"name": "a&b"}), &mut budget)?, "<b>A&amp;B</b>");
//! # Ok::<(), mayi_core::liquid::Error>(())
//! ```

mod budget;
mod expression;
mod filter;
mod parse;
mod render;
mod scope;
#[cfg(test)]
mod tests;
mod tokens;
mod value;

use serde_json::Value;

pub use self::budget::Budget;

/// The longest template, in characters.
pub const LONGEST: usize = 32_768;
/// How deep tags, and brackets in an expression, may nest.
const DEEPEST: usize = 32;

/// Why a template cannot be read or rendered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {}", crate::text::visible_line(cause))]
pub struct Error {
    line: usize,
    cause: String,
}

/// A cause that does not know its line yet.
type Step<T> = Result<T, String>;

fn on_line<T>(line: usize, step: Step<T>) -> Result<T, Error> {
    step.map_err(|cause| Error { line, cause })
}

/// A parsed template.
#[derive(Debug)]
pub struct Template(Vec<parse::Node>);

impl Template {
    /// Reads a template of at most [`LONGEST`] characters.
    pub fn parse(source: &str) -> Result<Self, Error> {
        if source.chars().count() > LONGEST {
            return on_line(1, Err(format!("the template is longer than {LONGEST} characters")));
        }
        parse::template(tokens::split(source)?).map(Self)
    }

    /// Renders HTML, with `data` under `name`. Templates that share a budget are bounded together.
    pub fn render(&self, name: &str, data: &Value, budget: &mut Budget) -> Result<String, Error> {
        render::template(&self.0, scope::Scope::new(name, data, budget))
    }
}
