use fancy_regex::{Regex, RegexBuilder};

const MAX_SOURCE_BYTES: usize = 4 << 10;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_BACKTRACKS: usize = 100_000;
/// One step may scan the whole text, so longer text than this gets fewer steps.
const SHORT_TEXT_BYTES: usize = 1_000;

/// An ECMA-262 regular expression from a server.
///
/// Matching takes linear time, except with lookarounds and backreferences, which get a limited number of steps.
#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) source: String,
    regex: Regex,
}

impl Pattern {
    /// `None` if it is too large or in another syntax. The server is then left to check it.
    pub(super) fn compile(source: &str) -> Option<Self> {
        if source.len() > MAX_SOURCE_BYTES {
            return None;
        }
        Some(Self { source: source.into(), regex: build(source, MAX_BACKTRACKS)? })
    }

    /// Text that uses up the steps does not match.
    pub(super) fn matches(&self, text: &str) -> bool {
        let matches = |regex: &Regex| regex.is_match(text).unwrap_or(false);
        if text.len() <= SHORT_TEXT_BYTES {
            return matches(&self.regex);
        }
        build(&self.source, MAX_BACKTRACKS * SHORT_TEXT_BYTES / text.len()).as_ref().is_some_and(matches)
    }
}

fn build(source: &str, backtracks: usize) -> Option<Regex> {
    RegexBuilder::new(&jsonschema_regex::to_rust_regex(source).ok()?)
        .backtrack_limit(backtracks)
        .delegate_size_limit(MAX_COMPILED_BYTES)
        .build()
        .ok()
}
