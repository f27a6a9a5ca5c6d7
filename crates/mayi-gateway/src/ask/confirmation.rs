//! Which of a form's fields give or withhold consent.
//!
//! This goes by the form's shape, and never by a title or a description. `mayi_core::Consent` asks the opposite
//! question, whether a yes is certain. Here a doubt must stop the call, so neither can serve for the other.

use mayi_core::form::{Choice, Field, Form, Kind};
use mayi_core::{Content, Limits};
use serde_json::{Value, json};

/// An optional box with one of these names is no mere option.
const CONSENT_NAMES: &[&str] =
    &["agree", "approve", "approved", "confirm", "confirmed", "consent", "proceed", "sure"];
const YES: &[&str] = &[
    "accept", "agree", "allow", "approve", "confirm", "continue", "ok", "okay", "permit", "proceed", "true",
    "yes",
];
const NO: &[&str] = &[
    "abort",
    "cancel",
    "cancelled",
    "decline",
    "declined",
    "denied",
    "deny",
    "disagree",
    "disallow",
    "don",
    "dont",
    "false",
    "no",
    "not",
    "refuse",
    "reject",
    "rejected",
];
/// These say no only beside a yes. Among `start` and `restart`, `stop` is one more thing to do.
const NO_BESIDE_A_YES: &[&str] = &["block", "never", "skip", "stop"];

/// A form that asks for consent, perhaps among other things.
#[derive(Clone, Debug)]
pub(crate) struct Confirmation {
    /// Each field that can say no, with the values that do not.
    fields: Vec<(String, Vec<Value>)>,
}

impl Confirmation {
    /// `None` if the form only collects data. The fields named in `data` never count.
    pub(crate) fn of(form: &Form, data: &[String]) -> Option<Self> {
        let mut fields = Vec::new();
        for field in form.fields().iter().filter(|field| !data.contains(&field.name)) {
            if let Some(yeses) = yeses(field).filter(|_| is_a_condition(field, form)) {
                fields.push((field.name.clone(), yeses));
            }
        }
        // To accept a form without fields is to say yes.
        (!fields.is_empty() || form.fields().is_empty()).then_some(Self { fields })
    }

    /// Whether this answer withholds consent. A field that was left out does.
    pub(crate) fn is_refused_by(&self, answer: &Content) -> bool {
        self.fields.iter().any(|(name, yeses)| answer.get(name).is_none_or(|value| !yeses.contains(value)))
    }

    /// The same form with no yes filled in, and each refusal as the first option. Where a host `preselects`,
    /// a box becomes such a choice too. An answer to it is an answer to `form`.
    pub(super) fn with_refusals_first(&self, form: &Form, preselects: bool) -> Option<Form> {
        let mut schema = form.schema().clone();
        for (name, yeses) in &self.fields {
            let field = form.fields().iter().find(|field| field.name == *name)?;
            let mut rewritten = match &field.kind {
                Kind::One(choices) => {
                    let (yes, no): (Vec<_>, Vec<_>) =
                        choices.iter().partition(|it| yeses.contains(&it.value));
                    let options =
                        no.iter().chain(&yes).map(|it| json!({"const": it.value, "title": it.label()}));
                    json!({"oneOf": options.collect::<Value>()})
                }
                _ if preselects => {
                    json!({"oneOf": [{"const": false, "title": "No"}, {"const": true, "title": "Yes"}]})
                }
                _ => json!({"type": "boolean"}),
            };
            for (key, text) in [("title", &field.title), ("description", &field.description)] {
                if let Some(text) = text {
                    rewritten[key] = json!(text);
                }
            }
            *schema.get_mut("properties")?.get_mut(name)? = rewritten;
        }
        Form::read(&schema, &Limits::default()).ok()
    }
}

/// Whether the flow depends on this yes-or-no field. An optional one beside others is taken for an option.
fn is_a_condition(field: &Field, form: &Form) -> bool {
    let is_all_there_is = form
        .fields()
        .iter()
        .all(|other| other.name == field.name || (!other.required && yeses(other).is_none()));
    field.required || is_all_there_is || CONSENT_NAMES.contains(&field.name.to_lowercase().as_str())
}

/// The values that give consent, if the field is a yes or no.
fn yeses(field: &Field) -> Option<Vec<Value>> {
    let choices = match &field.kind {
        Kind::Boolean => return Some(vec![Value::Bool(true)]),
        Kind::One(choices) => choices,
        _ => return None,
    };
    let is_yes = |choice: &Choice| starts_with(choice, YES) && !starts_with(choice, NO);
    let has_yes = choices.iter().any(is_yes);
    let is_no = |choice: &Choice| match choices.len() {
        ..=2 => starts_with(choice, NO) || (has_yes && !is_yes(choice)),
        _ => has_yes && (starts_with(choice, NO) || starts_with(choice, NO_BESIDE_A_YES)),
    };
    let is_a_decision = choices.iter().any(is_no) || (has_yes && choices.len() == 1);
    is_a_decision.then(|| choices.iter().filter(|it| !is_no(it)).map(|it| it.value.clone()).collect())
}

/// Whether the option's value or its label starts with one of `words`.
fn starts_with(choice: &Choice, words: &[&str]) -> bool {
    [choice.text(), choice.label()].iter().any(|text| {
        let first = text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
        first.is_some_and(|first| words.contains(&first.to_lowercase().as_str()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(properties: Value, required: &[&str]) -> Form {
        Form::read(&json!({"properties": properties, "required": required}), &Limits::default()).unwrap()
    }

    fn stops(properties: Value, required: &[&str], answer: Value) -> bool {
        let confirmation = Confirmation::of(&form(properties, required), &["data".into()]);
        confirmation.is_some_and(|it| it.is_refused_by(answer.as_object().unwrap()))
    }

    #[test]
    fn a_required_box_stops_whatever_it_is_called() {
        for field in [
            json!({"type": "boolean", "title": "Restart now?"}),
            json!({"type": "boolean", "description": "This can not be undone."}),
            json!({"type": "boolean", "title": "Wirklich löschen?", "default": true}),
            json!({"enum": [true, false]}),
        ] {
            let properties = json!({"go": field, "why": {"type": "string"}});
            assert!(stops(properties.clone(), &["go", "why"], json!({"go": false, "why": "a"})), "{field}");
            assert!(!stops(properties, &["go", "why"], json!({"go": true, "why": "a"})), "{field}");
        }
    }

    #[test]
    fn an_optional_box_stops_if_it_is_all_there_is_or_is_named_for_consent() {
        let (flag, text) = (json!({"type": "boolean"}), json!({"type": "string"}));
        assert!(stops(json!({"go": flag, "note": text}), &[], json!({})));
        assert!(stops(json!({"name": text, "confirm": flag}), &["name"], json!({"name": "a"})));
        assert!(!stops(json!({"name": text, "news": flag}), &["name"], json!({"name": "a", "news": false})));
        assert!(!stops(json!({"go": flag, "news": flag}), &["go"], json!({"go": true, "news": false})));
        assert!(!stops(json!({"logs": flag, "cache": flag}), &[], json!({"logs": true, "cache": false})));
    }

    #[test]
    fn a_box_that_is_marked_as_data_stops_nothing() {
        assert!(!stops(json!({"data": {"type": "boolean"}}), &["data"], json!({"data": false})));
    }

    #[test]
    fn a_choice_stops_on_its_refusal() {
        for (options, picked, expected) in [
            (json!(["yes", "no"]), "no", true),
            (json!(["yes", "no"]), "yes", false),
            (json!(["Yes, always", "Later"]), "Later", true),
            (json!(["Restart", "Don't restart"]), "Don't restart", true),
            (json!(["Restart", "Cancel"]), "Restart", false),
            (json!(["allow_once", "allow_always", "deny"]), "deny", true),
            (json!(["allow_once", "allow_always", "deny"]), "allow_always", false),
            (json!(["start", "stop"]), "stop", false),
            (json!(["se", "no", "dk"]), "no", false),
        ] {
            let field = json!({"pick": {"enum": options, "title": "Delete all, for ever?"}});
            assert_eq!(stops(field, &["pick"], json!({"pick": picked})), expected, "{picked} of {options}");
        }
    }

    #[test]
    fn a_dialog_starts_on_the_refusal() {
        let asked = form(
            json!({"go": {"type": "boolean", "default": true}, "how": {"enum": ["ok", "cancel"]}}),
            &["go", "how"],
        );
        let shown = Confirmation::of(&asked, &[]).unwrap().with_refusals_first(&asked, true).unwrap();
        let first = |field: &Field| match &field.kind {
            Kind::One(choices) => (choices[0].value.clone(), field.default.clone()),
            other => panic!("{other:?} is no choice"),
        };
        assert_eq!(
            shown.fields().iter().map(first).collect::<Vec<_>>(),
            [(json!(false), None), (json!("cancel"), None)]
        );
    }
}
