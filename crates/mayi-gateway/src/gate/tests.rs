use std::path::Path;

use super::decide::{Facts, KnownHints};
use crate::config::Config;
use crate::config::Hints;
use crate::config::Via;
use crate::config::files;
use crate::config::{Action, Policy};

const RULES: &str = "
servers: {bank: {command: a}}
rules:
  - {tool: pay, when: args.amount <= 100, action: allow}
  - {tool: pay, when: args.to == 'thief', action: deny}
  - {tool: pay, action: ask, via: inbox}
  - {tool: push, when: args.force | default(false), action: deny}
  - {tool: [push, note], caller: 'loc*', server: bank, action: allow}
  - {tool: 'x*', annotations: {destructiveHint: false}, action: allow}
";

fn config() -> Config {
    Config::read(&files::parse(Path::new("a.yaml"), RULES).unwrap()).unwrap()
}

fn action(policy: &Policy, tool: &str, arguments: &str, known: KnownHints) -> Option<Action> {
    let config = config();
    Facts::new(&config, Some("bank"), [tool, "local", arguments])
        .decide(policy, known)
        .ok()
        .map(|it| it.action)
}

#[test]
fn the_first_match_wins_and_doubt_takes_the_stricter_way() {
    let cases = [
        ("pay", r#"{"amount": 100, "to": "thief"}"#, Action::Allow),
        ("pay", r#"{"amount": 101, "to": "a"}"#, Action::Ask),
        ("pay", r#"{"amount": "1", "to": "a"}"#, Action::Ask),
        ("pay", r#"{"amount": null, "to": "thief"}"#, Action::Deny),
        ("pay", r#"{"amount": 101}"#, Action::Deny),
        ("pay", r#"{"amount": 1, "Amount": 999}"#, Action::Deny),
        ("pay", r#"{"amount": 1e999}"#, Action::Deny),
        ("push", "{}", Action::Allow),
        ("push", r#"{"force": "false"}"#, Action::Deny),
        ("push", r#"{"Force": true}"#, Action::Deny),
    ];
    for (tool, arguments, expected) in cases {
        assert_eq!(
            action(&Policy::default(), tool, arguments, KnownHints::NotRead),
            Some(expected),
            "{arguments}"
        );
    }
}

#[test]
fn a_doubtful_call_keeps_the_terms_of_the_rule_that_it_may_meet() {
    let config = config();
    let facts = Facts::new(&config, None, ["pay", "local", r#"{"to": "a"}"#]);
    let decision = facts.decide(&Policy::default(), KnownHints::NotRead).ok().unwrap();
    assert_eq!(decision.via(), Some(Via::Inbox));
    assert_eq!(
        decision.message(&facts).unwrap(),
        "rule 1 (line 4) cannot be evaluated: `args.amount` is not defined"
    );
}

#[test]
fn flags_tighten_a_rule_and_never_loosen_it() {
    let glob = |glob: &str| [glob.to_owned()];
    let decided = |policy, tool| action(&policy, tool, r#"{"force": true}"#, KnownHints::NotRead);
    assert_eq!(decided(Policy::new(&glob("bank__note"), &[], &[]), "note"), Some(Action::Deny));
    assert_eq!(decided(Policy::new(&[], &glob("note"), &[]), "note"), Some(Action::Ask));
    assert_eq!(decided(Policy::new(&[], &glob("*"), &glob("*")), "push"), Some(Action::Deny));
    assert_eq!(decided(Policy::new(&[], &[], &glob("*")), "other"), Some(Action::Allow));
}

#[test]
fn annotations_are_read_only_when_they_matter() {
    let found = |json| KnownHints::Found(Hints::read(&mayi_core::json::Object::parse(json).unwrap()));
    let decided = |tool, known| action(&Policy::default(), tool, "{}", known);
    assert_eq!(decided("x", KnownHints::NotRead), None);
    assert_eq!(decided("x", KnownHints::Missing), Some(Action::Ask));
    assert_eq!(decided("x", found("{}")), Some(Action::Ask));
    assert_eq!(decided("x", found(r#"{"destructiveHint": false}"#)), Some(Action::Allow));
    assert_eq!(decided("other", found(r#"{"readOnlyHint": true}"#)), Some(Action::Allow));
}
