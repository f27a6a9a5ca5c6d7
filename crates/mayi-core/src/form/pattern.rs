use fancy_regex::{Regex, RegexBuilder};

const MAX_SOURCE_BYTES: usize = 4 << 10;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_BACKTRACKS: usize = 100_000;

/// An ECMA-262 regular expression from a server.
///
/// Matching takes linear time, except with lookarounds and backreferences, which get a fixed number of steps.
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
        let regex = RegexBuilder::new(&jsonschema_regex::to_rust_regex(source).ok()?)
            .backtrack_limit(MAX_BACKTRACKS)
            .delegate_size_limit(MAX_COMPILED_BYTES)
            .build()
            .ok()?;
        Some(Self { source: source.into(), regex })
    }

    /// Text that uses up the steps does not match.
    pub(super) fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }
}
