//! A form's patterns. One can take megabytes and many milliseconds to compile, and most forms are read far more
//! often than they are answered. So a pattern is compiled when an answer first meets it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fancy_regex::{Regex, RegexBuilder};

const MAX_SOURCE_BYTES: usize = 4 << 10;
/// The first few different patterns of a form may compile to the larger size, and the rest to the smaller.
const LARGE_PATTERNS: usize = 8;
const LARGE_BYTES: usize = 1 << 20;
const SMALL_BYTES: usize = 32 << 10;
/// The sizes of all the compiled patterns that are kept.
const KEPT_BYTES: usize = 16 << 20;
const MAX_BACKTRACKS: usize = 100_000;
/// One step may scan the whole text, so longer text than this gets fewer steps.
const SHORT_TEXT_BYTES: usize = 1_000;

/// An ECMA-262 regular expression from a server.
///
/// Matching takes linear time, except with lookarounds and backreferences, which get a limited number of steps.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    pub(super) source: String,
    most_bytes: usize,
}

type Compiled = Arc<OnceLock<Option<Regex>>>;

/// With the one that was used last at the back.
static KEPT: Mutex<VecDeque<(Pattern, Compiled)>> = Mutex::new(VecDeque::new());

impl Pattern {
    /// For a form that has `earlier` other patterns before it. `None` if it is too long.
    pub(super) fn new(source: &str, earlier: usize) -> Option<Self> {
        let most_bytes = if earlier < LARGE_PATTERNS { LARGE_BYTES } else { SMALL_BYTES };
        (source.len() <= MAX_SOURCE_BYTES).then(|| Self { source: source.into(), most_bytes })
    }

    /// Text that uses up the steps does not match. Any text matches a pattern that is too large or in another
    /// syntax: the server is left to check that.
    pub(super) fn matches(&self, text: &str) -> bool {
        let compiled = self.place();
        let Some(regex) = compiled.get_or_init(|| self.build(MAX_BACKTRACKS)) else { return true };
        if text.len() <= SHORT_TEXT_BYTES || self.parts() == 1 {
            return regex.is_match(text).unwrap_or(false);
        }
        let regex = self.build(MAX_BACKTRACKS * SHORT_TEXT_BYTES / text.len());
        regex.is_some_and(|regex| regex.is_match(text).unwrap_or(false))
    }

    /// Where it is kept, so that the form which is read again finds it compiled.
    fn place(&self) -> Compiled {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let found = kept.iter().rposition(|(pattern, _)| pattern == self).and_then(|at| kept.remove(at));
        let (pattern, compiled) = found.unwrap_or_else(|| (self.clone(), Compiled::default()));
        kept.push_back((pattern, compiled.clone()));
        while kept.iter().map(|(pattern, _)| pattern.most_bytes).sum::<usize>() > KEPT_BYTES {
            kept.pop_front();
        }
        compiled
    }

    /// What needs backtracking cuts a pattern into parts, which are compiled apart. This errs towards more.
    fn parts(&self) -> usize {
        let groups =
            ["(?=", "(?!", "(?<", "(?>", "(?(", "(?P"].map(|start| self.source.matches(start).count());
        let is_special = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit() || "bBkgGK".contains(c));
        let possessives = ["*+", "++", "?+", "}+"].map(|end| self.source.matches(end).count());
        let escapes = self.source.split('\\').skip(1).filter(is_special).count();
        1 + escapes + groups.iter().chain(&possessives).sum::<usize>()
    }

    fn build(&self, backtracks: usize) -> Option<Regex> {
        RegexBuilder::new(&jsonschema_regex::to_rust_regex(&self.source).ok()?)
            .backtrack_limit(backtracks)
            // A few parts may each be as large as the whole.
            .delegate_size_limit(self.most_bytes / self.parts().div_ceil(4))
            .build()
            .ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;
    use crate::Limits;
    use crate::form::Form;

    fn kept_with(mark: &str) -> Vec<Compiled> {
        KEPT.lock()
            .unwrap()
            .iter()
            .filter(|(it, _)| it.source.contains(mark))
            .map(|it| it.1.clone())
            .collect()
    }

    #[test]
    fn a_pattern_is_compiled_once_and_only_for_an_answer() {
        let schema = json!({"properties": {"name": {"type": "string", "pattern": "^[a-z]+(once)?$"}}});
        let read = || Form::read(&schema, &Limits::default()).unwrap();
        read().fields()[0].hint();
        assert_eq!(kept_with("(once)").len(), 0);
        assert!(read().check_draft(&[("name".into(), "ada".into())]).is_ok());
        let first = kept_with("(once)");
        assert!(read().check_draft(&[("name".into(), "Ada".into())]).is_err());
        assert!(Arc::ptr_eq(&first[0], &kept_with("(once)")[0]));

        // Past the first few, large ones are left to the server, and small ones are still checked.
        let pattern =
            |n| if n < 20 { format!(r"^[\p{{L}}]{{1,10}}(many{n})?$") } else { format!("^a(many{n})?$") };
        let fields: Map<_, _> = (0..200).map(|n| (format!("f{n}"), json!({"pattern": pattern(n)}))).collect();
        let form = Form::read(&json!({"properties": fields}), &Limits::default()).unwrap();
        let is_checked = |n: &usize| form.check_draft(&[(format!("f{n}"), "1".into())]).is_err();
        assert_eq!((0..200).filter(is_checked).count(), LARGE_PATTERNS + 180);
        assert!(KEPT.lock().unwrap().iter().map(|it| it.0.most_bytes).sum::<usize>() <= KEPT_BYTES);
    }
}
