use wildmatch::WildMatch;

/// Which tools are denied, asked about or allowed, by glob (`*` and `?`).
///
/// Deny beats ask, which beats allow. A tool that no glob matches is asked about, unless its server
/// marks it `readOnlyHint: true`.
#[derive(Clone, Debug, Default)]
pub struct Policy(Vec<(Verdict, WildMatch)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Allow,
    Ask,
    Deny,
}

impl Policy {
    /// A policy from three lists of globs.
    pub fn new(deny: &[String], ask: &[String], allow: &[String]) -> Self {
        let lists = [(Verdict::Deny, deny), (Verdict::Ask, ask), (Verdict::Allow, allow)];
        let rules = lists
            .iter()
            .flat_map(|(verdict, globs)| globs.iter().map(|glob| (*verdict, WildMatch::new(glob))));
        Self(rules.collect())
    }

    pub(super) fn verdict(&self, tool: &str) -> Option<Verdict> {
        self.0.iter().filter(|(_, glob)| glob.matches(tool)).map(|(verdict, _)| *verdict).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deny_beats_ask_which_beats_allow() {
        let policy = Policy::new(&["git_re*".into()], &["git_?e*".into()], &["git_*".into()]);
        let verdicts = ["git_reset", "git_fetch", "git_add", "other"].map(|tool| policy.verdict(tool));
        assert_eq!(verdicts, [Some(Verdict::Deny), Some(Verdict::Ask), Some(Verdict::Allow), None]);
    }
}
