//! Which forms are a plain yes or no. The expected values are model-labelled.

use mayi_core::Consent;
use serde_json::{Value, json};

use crate::form;

/// Options as `value` or `value=Label`, and the value that Approve picks.
const CHOICES: &[(&str, Option<&str>)] = &[
    ("allow_once|allow_always|deny", Some("allow_once")),
    ("Allow|Deny", Some("Allow")),
    ("accept_once|accept_for_session|decline", Some("accept_once")),
    ("approve|decline", Some("approve")),
    ("ok|cancel", Some("ok")),
    ("OK|Cancel", Some("OK")),
    ("yes|no", Some("yes")),
    ("YES|NO|MAYBE", Some("YES")),
    ("allowOnce|allowAlways|denyOnce", Some("allowOnce")),
    ("AllowOnce|AllowAll|DoNotAllow", Some("AllowOnce")),
    ("ALLOW_ONCE|DENY_ONCE", Some("ALLOW_ONCE")),
    ("allow-once|allow-for-session|reject-once", Some("allow-once")),
    ("Allow once|Always allow|Don't allow", Some("Allow once")),
    ("Yes, just this once|Yes, and don't ask again|No", Some("Yes, just this once")),
    ("disallow|allow", Some("allow")),
    ("do_not_allow|deny_once|allow_always|allow_all|accept_for_session|allow_once", Some("allow_once")),
    ("approve|approve_all|request_changes", Some("approve")),
    ("proceed|abort", Some("proceed")),
    ("approved|rejected", Some("approved")),
    ("ok", Some("ok")),
    ("allow=Allow this time|always=Always allow|deny=Deny", Some("allow")),
    ("yes=Yes!|no=No", Some("yes")),
    ("allow=Always allow|allow_once=Allow once|deny=Deny", Some("allow_once")),
    ("disallow|deny", None),
    ("do_not_allow|cancel", None),
    ("deny_once|deny_always", None),
    ("allow_always|deny", None),
    ("allow_all|deny", None),
    ("accept_for_session|decline", None),
    ("disallow|do_not_allow|deny_once|allow_always|allow_all|accept_for_session", None),
    ("alwaysAllow|dontAllow", None),
    ("ALLOW_ALWAYS|DISALLOW", None),
    ("allow_for_1_hour|deny", None),
    ("allow_workspace|deny", None),
    ("approve_and_remember|no", None),
    ("yes_to_all|no", None),
    ("not_ok|cancel", None),
    ("allowlist|denylist", None),
    ("yesterday|never", None),
    ("token|cookie|no", None),
    ("disapprove|unapproved|no", None),
    ("once|always|never", None),
    ("yes|ok|no", None),
    ("allow|allow_once|deny", None),
    ("ok|degraded|down", None),
    ("red|green|blue", None),
    ("allow=Always allow|deny=Deny", None),
    ("allow=Deny|deny=Allow", None),
    ("allow_always=Allow|deny=Deny", None),
    ("allow_once=Allow for this session|deny=Deny", None),
    ("yes=Yes, delete everything|no=No", None),
    ("a=Allow|b=Deny", None),
    ("!allow|deny", None),
    ("allow*|deny", None),
    ("allow=Allow 总是|deny=Deny", None),
    ("allow=\u{202e}Allow|deny=Deny", None),
    ("\u{430}llow|deny", None),
];

fn approve(schema: Value) -> Option<Value> {
    Consent::of(&form(schema)).map(|consent| consent.content.into())
}

fn only(name: &str, field: Value) -> Value {
    json!({"type": "object", "properties": {name: field}, "required": [name]})
}

fn orders<T: Copy>(items: &[T]) -> Vec<Vec<T>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |at: usize| {
        let rest = [&items[..at], &items[at + 1..]].concat();
        orders(&rest).into_iter().map(move |order| [vec![items[at]], order].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

#[test]
fn a_choice_is_picked_the_same_in_every_order_and_style() {
    for (options, picked) in CHOICES {
        let split: Vec<_> =
            options.split('|').map(|text| text.split_once('=').unwrap_or((text, text))).collect();
        for order in orders(&split) {
            let (values, labels): (Vec<_>, Vec<_>) = order.iter().copied().unzip();
            let titled: Vec<_> =
                order.iter().map(|(value, label)| json!({"const": value, "title": label})).collect();
            let mut styles = vec![
                json!({"type": "string", "oneOf": titled, "default": values[0]}),
                json!({"type": "string", "enum": values, "enumNames": labels}),
            ];
            styles.extend((values == labels).then(|| json!({"type": "string", "enum": values})));
            for field in styles {
                let expected = picked.map(|value| json!({"decision": value}));
                assert_eq!(approve(only("decision", field.clone())), expected, "{field}");
            }
        }
    }
}

#[test]
fn a_box_is_ticked_only_if_it_means_consent() {
    let boxes = [
        ("confirm", json!({}), true),
        ("approve", json!({"default": false}), true),
        ("isConfirmed", json!({}), true),
        ("user_consent", json!({}), true),
        ("confirm_delete", json!({}), true),
        ("confirm", json!({"title": "Are you sure?"}), true),
        ("confirm", json!({"const": true}), true),
        ("value", json!({"title": "Approve"}), true),
        ("confirm", json!({"description": "True to confirm, false to cancel"}), true),
        ("confirm", json!({"const": false}), false),
        ("confirm", json!({"title": "Don't ask again"}), false),
        ("confirm", json!({"title": "Subscribe to the newsletter"}), false),
        ("confirm", json!({"description": "Tick to cancel the job"}), false),
        ("approve", json!({"description": "Also covers future calls"}), false),
        ("subscribe", json!({"title": "Yes"}), false),
        ("approve_all", json!({}), false),
        ("always_allow", json!({}), false),
        ("do_not_confirm", json!({}), false),
        ("disapprove", json!({}), false),
        ("allow_analytics", json!({}), false),
        ("backup", json!({"default": true}), false),
    ];
    for (name, mut field, is_consent) in boxes {
        field["type"] = "boolean".into();
        assert_eq!(
            approve(only(name, field.clone())),
            is_consent.then(|| json!({name: true})),
            "{name}: {field}"
        );
    }
}

#[test]
fn nothing_is_sent_but_the_one_yes() {
    let (tick, text) = (json!({"type": "boolean"}), json!({"type": "string"}));
    let yes_no = json!({"enum": ["yes", "no"]});
    let extras = json!({
        "remember": {"type": "boolean", "default": true},
        "confirm": tick,
        "scope": {"enum": ["once", "always"], "default": "always"},
    });
    let forms = [
        (json!({"type": "object", "properties": {}}), Some(json!({}))),
        (json!({"type": "object"}), Some(json!({}))),
        (json!({"properties": extras, "required": ["confirm"]}), Some(json!({"confirm": true}))),
        (json!({"properties": extras, "required": ["confirm", "remember"]}), None),
        (json!({"properties": {"confirm": tick}}), None),
        (json!({"properties": {"note": text}}), None),
        (json!({"properties": {"confirm": tick, "why": text}, "required": ["confirm", "why"]}), None),
        (json!({"properties": {}, "required": ["name"]}), None),
        (json!({"type": "object", "additionalProperties": text}), None),
        (json!({"type": "object", "minProperties": 1}), None),
        (only("confirm", json!({"type": "string", "default": "yes"})), None),
        (only("confirm", json!({"type": "integer"})), None),
        (only("grants", json!({"type": "array", "items": yes_no})), None),
        (only("remember_me", yes_no.clone()), None),
        (only("x", json!({"enum": ["yes", "no"], "title": "Approve or deny?"})), Some(json!({"x": "yes"}))),
        (only("block", yes_no.clone()), None),
        (only("x", json!({"enum": ["yes", "no"], "title": "Always allow this tool?"})), None),
        (only("x", json!({"enum": ["yes", "no"], "description": "Holds for the session"})), None),
        (
            only(
                "x",
                json!({"oneOf": [{"const": "allow", "description": "For every call"}, {"const": "no"}]}),
            ),
            None,
        ),
        (only("x", json!({"enum": ["allow_once", "no"], "pattern": "^n"})), None),
    ];
    for (schema, expected) in forms {
        assert_eq!(approve(schema.clone()), expected, "{schema}");
    }
}
