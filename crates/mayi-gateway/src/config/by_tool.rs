//! The rules that a tool's name does not rule out, so that a call does not cost as much as all of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Config, Rule};
use crate::sync::lock;

/// Tools' names come from callers, so only so many are remembered.
const MOST_TOOLS: usize = 4_096;
const LONGEST_NAME: usize = 256;

/// For each tool that has been called, the places of its rules.
#[derive(Debug, Default)]
pub(super) struct ByTool(Mutex<HashMap<String, Arc<[usize]>>>);

impl Config {
    /// In their order.
    pub(crate) fn rules_for<'a>(&'a self, tool: &str) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let places = self.places_for(tool);
        (0..places.len()).map(move |at| &self.rules[places[at]])
    }

    fn places_for(&self, tool: &str) -> Arc<[usize]> {
        if let Some(places) = lock(&self.by_tool.0).get(tool) {
            return places.clone();
        }
        let may_match = |at: &usize| self.rules[*at].tool.as_ref().is_none_or(|globs| globs.matches(tool));
        let places: Arc<[usize]> = (0..self.rules.len()).filter(may_match).collect();
        let mut known = lock(&self.by_tool.0);
        if known.len() == MOST_TOOLS {
            known.clear();
        }
        if tool.len() <= LONGEST_NAME {
            known.insert(tool.into(), places.clone());
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_meets_only_the_rules_of_its_tool_and_those_for_all() {
        let rule = |tool: String| serde_json::from_value(json!({"tool": tool, "action": "allow"})).unwrap();
        let mut rules: Vec<Rule> = (0..1_000).map(|number| rule(format!("tool{}", number % 100))).collect();
        rules.insert(500, rule("*".into()));
        let config = Config { rules, ..Config::default() };
        assert_eq!(*config.places_for("tool7"), [7, 107, 207, 307, 407, 500, 508, 608, 708, 808, 908]);
        assert!(Arc::ptr_eq(&config.places_for("tool7"), &config.places_for("tool7")));
    }
}
