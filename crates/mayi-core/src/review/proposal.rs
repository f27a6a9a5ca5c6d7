//! Proposed values beside the current ones. A field's default is what is proposed for it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::{line, required};
use super::{Review, Setting, Subject, own_form};
use crate::form::{Field, Form, Kind};
use crate::{Arguments, Mistake};

const LONGEST_HEADING: usize = 120;

/// What the fields of a review's form are compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// The heading of the current values.
    pub current_label: String,
    /// The heading of the proposed values.
    pub proposed_label: String,
    /// By field name. A field may be missing.
    pub fields: BTreeMap<String, Compared>,
    /// The fields whose default is null, which a form takes for no default.
    emptied: BTreeSet<String>,
}

/// The other values of one field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compared {
    /// What it is now; null if it has no value.
    pub current: Value,
    /// Each source's name, and what it says.
    pub sources: Vec<(String, Value)>,
}

impl Proposal {
    /// What `field` is now; null if it has no value.
    pub fn current(&self, field: &Field) -> &Value {
        self.fields.get(&field.name).map_or(&Value::Null, |compared| &compared.current)
    }

    /// Each source's name, and what it says of `field`.
    pub fn sources(&self, field: &Field) -> &[(String, Value)] {
        self.fields.get(&field.name).map_or(&[], |compared| &compared.sources)
    }

    /// What `field` holds when the review opens: what is proposed, or else what it is now.
    pub fn first_draft(&self, field: &Field) -> Vec<String> {
        field.draft_of(self.proposed(field))
    }

    /// What is proposed for `field`, or else what it is now.
    pub fn proposed<'a>(&'a self, field: &'a Field) -> &'a Value {
        let kept = if self.emptied.contains(&field.name) { &Value::Null } else { self.current(field) };
        field.default.as_ref().unwrap_or(kept)
    }

    /// Whether something other than the current value is proposed for `field`.
    pub fn changes(&self, field: &Field) -> bool {
        let sorted = |value: &Value| {
            let mut draft = field.draft_of(value);
            if matches!(field.kind, Kind::Many(_)) {
                draft.sort();
            }
            draft
        };
        let current = sorted(self.current(field));
        // A required field is always sent, and its control drops what is not among its options.
        let is_dropped = |text: &String| match &field.kind {
            Kind::One(choices) | Kind::Many(choices) => choices.iter().all(|choice| choice.text() != text),
            _ => false,
        };
        sorted(self.proposed(field)) != current || (field.required && current.iter().any(is_dropped))
    }
}

impl Review {
    /// Reads the arguments of `elicit_proposal`.
    pub fn proposal(arguments: &Arguments, setting: Setting<'_>) -> Result<Self, Mistake> {
        let form = form(arguments)?;
        let columns = object("columns", arguments.data("columns")?)?;
        only_keys("columns", columns, &["current", "proposed", "sources"])?;
        let properties = &arguments.data("requestedSchema")?["properties"];
        let emptied = members(properties).filter(|(_, it)| it.get("default").is_some_and(Value::is_null));
        let heading = |key: &str, default: &str| {
            object(&format!("columns.{key}"), &columns[key])?;
            let label = line(&format!("columns.{key}.label"), columns[key].get("label"), LONGEST_HEADING)?;
            Ok(label.unwrap_or_else(|| default.into()))
        };
        let proposal = Proposal {
            current_label: heading("current", "Current")?,
            proposed_label: heading("proposed", "Proposed")?,
            fields: fields(object("fields", arguments.data("fields")?)?, &source_labels(columns)?, &form)?,
            emptied: emptied.map(|(name, _)| name.clone()).collect(),
        };
        Self::read(arguments, setting, form, Subject::Proposal(proposal))
    }
}

fn form(arguments: &Arguments) -> Result<Form, Mistake> {
    let form = arguments.form("requestedSchema")?.ok_or_else(|| required("requestedSchema"))?;
    if form.fields().is_empty() {
        return Err(Mistake::about("requestedSchema", "it needs a property for each proposed value"));
    }
    let mut schema = form.schema().clone();
    let is_lost =
        |field: &&Field| field.default.is_none() && !schema["properties"][&field.name]["default"].is_null();
    if let Some(field) = form.fields().iter().find(is_lost) {
        let fault = format!(
            "the default of `{}`, which is what you propose, does not fit its type or options",
            field.name
        );
        return Err(Mistake::about("requestedSchema", fault));
    }
    // A form fills in null for a required field that may be null. Here that would clear a field that was left out.
    if let Some(names) = schema.get_mut("required") {
        *names =
            form.fields().iter().filter(|field| field.required).map(|field| field.name.as_str()).collect();
    }
    own_form(&schema, arguments)
}

fn object<'a>(name: &str, value: &'a Value) -> Result<&'a Value, Mistake> {
    if value.is_object() || value.is_null() {
        Ok(value)
    } else {
        Err(Mistake::about(name, "it must be an object"))
    }
}

/// A misspelt key would show the reviewer a current value as empty.
fn only_keys(name: &str, object: &Value, known: &[&str]) -> Result<(), Mistake> {
    match members(object).find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => {
            Err(Mistake::about(&format!("{name}.{key}"), format!("use only {}", known.join(", "))))
        }
        None => Ok(()),
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn source_labels(columns: &Value) -> Result<BTreeMap<String, String>, Mistake> {
    if !(columns["sources"].is_array() || columns["sources"].is_null()) {
        return Err(Mistake::about("columns.sources", "it must be a list"));
    }
    let mut labels = BTreeMap::new();
    for (at, source) in columns["sources"].as_array().into_iter().flatten().enumerate() {
        let name = format!("columns.sources[{at}]");
        let key = source["key"].as_str().ok_or_else(|| Mistake::about(&name, "it needs a `key`"))?;
        let label = line(&format!("{name}.label"), source.get("label"), LONGEST_HEADING)?;
        labels.extend(label.map(|label| (key.into(), label)));
    }
    Ok(labels)
}

fn fields(
    given: &Value,
    labels: &BTreeMap<String, String>,
    form: &Form,
) -> Result<BTreeMap<String, Compared>, Mistake> {
    let compared = |(name, field): (&String, &Value)| {
        let place = format!("fields.{name}");
        if form.fields().iter().all(|field| field.name != *name) {
            return Err(Mistake::about(&place, "it is not a property of `requestedSchema`"));
        }
        only_keys(&place, object(&place, field)?, &["current", "sources"])?;
        let sources = object(&format!("{place}.sources"), &field["sources"])?;
        let sources =
            members(sources).map(|(key, value)| (labels.get(key).unwrap_or(key).clone(), value.clone()));
        Ok((name.clone(), Compared { current: field["current"].clone(), sources: sources.collect() }))
    };
    members(given).map(compared).collect()
}
