//! Whether a form is a plain yes or no, and what exactly yes sends.

use serde_json::Value;

use crate::Content;
use crate::form::{Choice, Field, Form, Kind};
use crate::text::words;

/// Words that say yes.
const YES: &[&str] = &[
    "accept",
    "accepted",
    "agree",
    "allow",
    "allowed",
    "approve",
    "approved",
    "confirm",
    "confirmed",
    "consent",
    "continue",
    "ok",
    "okay",
    "permit",
    "proceed",
    "yes",
];
/// What may stand beside a yes without widening it. Any other word is a doubt.
const HARMLESS: &[&str] = &[
    "once",
    "this time",
    "one time",
    "only",
    "just",
    "i",
    "please",
    "it",
    "this action",
    "this call",
    "this request",
    "this",
];
/// What else the name or title of a consent box may hold, as in `user_confirmed` or "Are you sure?".
const ASKING: &[&str] =
    &["do you", "are you", "want to", "is", "user", "action", "operation", "request", "to"];
const YES_IN_A_BOX: &[&str] = &["approval", "confirmation", "sure"];
/// Names that leave a box's meaning to its title.
const NEUTRAL: &[&str] = &["answer", "decision", "response", "value"];
/// Keywords by which a schema can want more than its fields show.
const CONDITIONS: &[&str] = &[
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "minProperties",
    "not",
    "patternProperties",
];
/// In a field's own texts, these suggest that yes lasts beyond this call.
const LASTING: &[&str] = &[
    "again",
    "always",
    "auto",
    "automatically",
    "every",
    "forever",
    "future",
    "permanent",
    "permanently",
    "persist",
    "persistent",
    "remember",
    "session",
    "sessions",
    "subsequent",
    "trust",
];
/// Words that say no. In a field's own texts, they suggest that yes means no.
const REFUSING: &[&str] = &[
    "abort", "declined", "denied", "rejected", "stop", "block", "cancel", "decline", "deny", "disallow",
    "don", "dont", "never", "no", "not", "refuse", "reject", "skip", "without",
];

/// What an Approve button sends for a form that is a plain yes or no.
///
/// ```
/// use mayi_core::{Consent, Limits, form::Form};
/// use serde_json::json;
///
/// let choice = json!({"enum": ["allow_always", "allow_once", "deny"], "default": "allow_always"});
/// let form = Form::read(&json!({"properties": {"grant": choice}, "required": ["grant"]}), &Limits::default())?;
/// assert_eq!(Consent::of(&form).unwrap().content["grant"], "allow_once");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Consent {
    /// The whole content of the `accept`. It holds no default and no optional field.
    pub content: Content,
    /// The server's name for the option or the box that is picked, if there is one.
    pub label: Option<String>,
}

impl Consent {
    /// `None` if the form needs real input, or if there is any doubt. It knows English words only.
    pub fn of(form: &Form) -> Option<Self> {
        let required: Vec<_> = form.fields().iter().filter(|field| field.required).collect();
        let consent = match required[..] {
            [] if form.fields().is_empty() => Self { content: Content::new(), label: None },
            [field] => {
                let (value, label) = yes(field, form.schema())?;
                Self { content: Content::from_iter([(field.name.clone(), value)]), label: Some(label.into()) }
            }
            _ => return None,
        };
        let schema = form.schema();
        let mut names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let wants_more = names.any(|name| !consent.content.contains_key(name))
            || schema["additionalProperties"].is_object()
            || CONDITIONS.iter().any(|keyword| schema.get(keyword).is_some());
        (!wants_more && form.check(&consent.content).is_ok()).then_some(consent)
    }
}

fn yes<'a>(field: &'a Field, schema: &Value) -> Option<(Value, &'a str)> {
    let mut names = std::iter::once(&field.name).chain(&field.title);
    if names.any(|name| mentions(name, LASTING) || is_reversed(name) || mentions(name, &["all", "never"])) {
        return None;
    }
    match &field.kind {
        Kind::Boolean => is_consent_box(field).then(|| (true.into(), field.label())),
        Kind::One(choices) if choices.iter().all(|choice| choice.value.is_boolean()) => {
            let ticked = choices.iter().find(|choice| choice.value == true)?;
            (is_consent_box(field) && ticked.title.as_deref().is_none_or(is_yes))
                .then(|| (true.into(), field.label()))
        }
        Kind::One(choices) => {
            let (clear, others): (Vec<_>, Vec<_>) = choices.iter().partition(|choice| is_clear_yes(choice));
            let [choice] = clear[..] else { return None };
            // `ok` beside `degraded` and `down` is a status.
            let is_decision = others.is_empty()
                || others
                    .iter()
                    .flat_map(|other| [other.text(), other.label()])
                    .any(|text| [YES, REFUSING, LASTING].iter().any(|terms| mentions(text, terms)));
            // A field's description often explains every option, so it cannot widen one that says "once".
            let lasts = is_described_as_lasting(schema, &choice.value)
                || !mentions(choice.text(), &["once"])
                    && field.description.as_ref().is_some_and(|text| mentions(text, LASTING));
            (is_decision && !lasts).then(|| (choice.value.clone(), choice.label()))
        }
        _ => None,
    }
}

fn is_consent_box(field: &Field) -> bool {
    let is_consent = |text: &str| {
        let confirms = words(text).first().is_some_and(|verb| matches!(&**verb, "confirm" | "approve"));
        confirms && text.is_ascii() && !mentions(text, REFUSING)
            || says_only(text, &[YES, YES_IN_A_BOX], &[HARMLESS, ASKING])
    };
    let is_named = match &field.title {
        None => is_consent(&field.name),
        Some(title) => {
            is_consent(title) && (is_consent(&field.name) || says_only(&field.name, &[NEUTRAL], &[]))
        }
    };
    let description = field.description.as_deref().unwrap_or_default();
    is_named && !is_reversed(description) && !mentions(description, LASTING)
}

/// "Tick to cancel" turns a yes round. "Approve or deny?" does not.
fn is_reversed(text: &str) -> bool {
    let mut before_yes = words(text).into_iter().take_while(|word| !YES.contains(&word.as_str()));
    before_yes.any(|word| REFUSING.contains(&word.as_str()))
}

/// Whether the option's own description, beside its `const`, speaks of more than this call.
fn is_described_as_lasting(schema: &Value, option: &Value) -> bool {
    match schema {
        Value::Object(keywords) if keywords.get("const") == Some(option) => {
            schema["description"].as_str().is_some_and(|text| mentions(text, LASTING))
        }
        Value::Object(keywords) => keywords.values().any(|inner| is_described_as_lasting(inner, option)),
        Value::Array(items) => items.iter().any(|inner| is_described_as_lasting(inner, option)),
        _ => false,
    }
}

fn is_clear_yes(choice: &Choice) -> bool {
    choice.value.as_str().is_some_and(is_yes) && is_yes(choice.label())
}

fn is_yes(text: &str) -> bool {
    says_only(text, &[YES], &[HARMLESS])
}

/// Whether `text` has one of `wanted`, and besides those only phrases of `beside`.
fn says_only(text: &str, wanted: &[&[&str]], beside: &[&[&str]]) -> bool {
    // A sign such as `!`, `*` or a cross can turn or widen a word.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " _-.,?()".contains(c);
    let text = text.trim_end_matches('!');
    let words = words(text);
    let (mut rest, mut found) = (&words[..], false);
    while !rest.is_empty() {
        let leading = |lists: &[&[&str]]| {
            let phrases = lists.iter().copied().flatten().map(|phrase| phrase.split(' ').collect::<Vec<_>>());
            phrases
                .filter(|phrase| rest.get(..phrase.len()).is_some_and(|head| head == phrase))
                .map(|phrase| phrase.len())
                .max()
        };
        found |= leading(wanted).is_some();
        let Some(length) = leading(wanted).or_else(|| leading(beside)) else { return false };
        rest = &rest[length..];
    }
    found && text.chars().all(is_plain)
}

fn mentions(text: &str, terms: &[&str]) -> bool {
    words(text).iter().any(|word| terms.contains(&word.as_str()))
}
