use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

/// Which tools are denied, asked about or allowed, by glob (`*` and `?`).
///
/// Deny beats ask, which beats allow. A tool that no glob matches is asked about, unless its server
/// marks it `readOnlyHint: true`.
#[derive(Clone, Debug, Default)]
pub struct Policy(Vec<(Action, WildMatch)>);

/// What happens to a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Allow,
    Ask,
    #[default]
    Deny,
}

impl Action {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Policy {
    /// A policy from three lists of globs.
    pub fn new(deny: &[String], ask: &[String], allow: &[String]) -> Self {
        let lists = [(Action::Deny, deny), (Action::Ask, ask), (Action::Allow, allow)];
        let rules =
            lists.iter().flat_map(|(action, globs)| globs.iter().map(|glob| (*action, WildMatch::new(glob))));
        Self(rules.collect())
    }

    pub(crate) fn action(&self, tool: &str) -> Option<Action> {
        self.0.iter().filter(|(_, glob)| glob.matches(tool)).map(|(action, _)| *action).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deny_beats_ask_which_beats_allow() {
        let policy = Policy::new(&["git_re*".into()], &["git_?e*".into()], &["git_*".into()]);
        let actions = ["git_reset", "git_fetch", "git_add", "other"].map(|tool| policy.action(tool));
        assert_eq!(actions, [Some(Action::Deny), Some(Action::Ask), Some(Action::Allow), None]);
    }
}
