//! Files as people write them: JSON with comments, YAML and TOML, read alike.
//!
//! [`load`] gives a [`Node`], which knows the line of every value. [`Node::read`] turns it into any
//! `Deserialize` type, by these rules:
//!
//! - A struct's keys and an enum's variants match in camelCase or snake_case, and unknown ones are refused.
//!   The keys of a map or a `serde_json::Value` are data, and stay as written.
//! - A plain enum is read from a string, or from a table whose `type` names the variant. Describe the latter
//!   with `#[schemars(tag = "type")]`, and its variants' structs with `#[schemars(inline)]`.
//!   serde's own `tag`, `untagged` and `flatten` bypass all of this.
//! - An error from a type's own `Deserialize` or `try_from` gets the line of its value.
//!
//! A later check finds its line with `node.at("rules").nth(2).at("when").problem("…")`.

mod de;
mod json;
mod node;
mod problem;
#[cfg(test)]
pub(crate) mod schema;
#[cfg(test)]
mod tests;
mod toml;
mod watch;
mod yaml;

use std::io::Read as _;
use std::path::Path;
use std::sync::Arc;

pub(crate) use self::node::Node;
pub use self::problem::Problem;
pub(crate) use self::problem::unknown;
pub(crate) use self::watch::Changes;

const LARGEST: u64 = 4 << 20;
const DEEPEST: usize = 64;

type Parser = fn(&Source<'_>) -> Result<Node, Problem>;

fn parser(path: &Path) -> Option<Parser> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "json" | "jsonc" => Some(json::parse),
        "yaml" | "yml" => Some(yaml::parse),
        "toml" => Some(toml::parse),
        _ => None,
    }
}

/// Whether the name ends as that of a file that [`load`] reads.
pub(crate) fn is_readable(path: &Path) -> bool {
    parser(path).is_some()
}

/// Reads a file, in the format that its name says.
pub(crate) fn load(path: &Path) -> Result<Node, Problem> {
    parse(path, &text(path)?)
}

/// The text of a file.
pub(crate) fn text(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::in_file(path, format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > LARGEST {
        return Err(Problem::in_file(path, format!("it is larger than {} MiB", LARGEST >> 20)));
    }
    // This also reads UTF-16 with a byte order mark, which Windows PowerShell's `>` writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(Problem::in_file(path, "it is not text: save it as UTF-8").on_line(line));
    }
    Ok(text.into_owned())
}

/// Reads `text` as the content of `path`.
pub(crate) fn parse(path: &Path, text: &str) -> Result<Node, Problem> {
    let parser = parser(path)
        .ok_or_else(|| Problem::in_file(path, "its name must end in .toml, .json, .jsonc, .yaml or .yml"))?;
    let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    parser(&Source { file: path.into(), text: &text, breaks })
}

/// A file that is being parsed.
struct Source<'a> {
    file: Arc<Path>,
    text: &'a str,
    breaks: Vec<usize>,
}

impl Source<'_> {
    fn line(&self, offset: usize) -> usize {
        self.breaks.partition_point(|at| *at < offset) + 1
    }

    fn problem(&self, line: usize, message: impl ToString) -> Problem {
        Problem::in_file(&self.file, message).on_line(line)
    }

    fn node(&self, line: usize, content: node::Content) -> Node {
        Node { file: Arc::clone(&self.file), line, content }
    }

    fn check_depth(&self, line: usize, depth: usize) -> Result<(), Problem> {
        if depth > DEEPEST {
            return Err(self.problem(line, format!("it is nested more than {DEEPEST} deep")));
        }
        Ok(())
    }

    /// A table. Each member's line is that of its key.
    fn table(&self, line: usize, members: Vec<(String, Node)>) -> Result<Node, Problem> {
        let mut seen = std::collections::HashMap::new();
        for (key, value) in &members {
            if let Some(first) = seen.insert(key, value.line) {
                return Err(value.problem(format!("the key `{key}` is already on line {first}: keep one")));
            }
        }
        Ok(self.node(line, node::Content::Table(members)))
    }
}
