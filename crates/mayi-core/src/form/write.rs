//! A form as one host can show it, and that host's answer converted back.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::draft::chosen;
use super::rule::Rule;
use super::{Choice, Dialect, Field, Form, Format, Kind, Problems};
use crate::Content;

type Keywords = Map<String, Value>;

/// The most checkboxes that stand in for one multi-select.
const MAX_CHECKBOXES: usize = 12;
/// The field that an empty form gets, and its only option.
const CONFIRM: (&str, &str) = ("confirm", "yes");

/// A form written for one host.
#[derive(Clone, Debug)]
pub struct Written {
    form: Form,
    schema: Arc<Value>,
    dialect: Dialect,
}

impl Form {
    /// The form as `host` can show it. A field that it can show already is left as it is.
    ///
    /// `None` if its dialog cannot hold the form, or must not because the form asks for a secret.
    pub fn write(&self, host: &Dialect) -> Option<Written> {
        if self.secret_field().is_some() {
            return None;
        }
        let mut properties = Keywords::new();
        let mut required = Vec::new();
        for field in self.fields() {
            if let (Kind::Many(choices), false) = (&field.kind, host.has_multi_select()) {
                properties.extend(self.checkboxes(field, choices)?);
                continue;
            }
            let original = &self.schema["properties"][&field.name];
            let fits = original.as_object().is_some_and(|original| can_show(original, field, host));
            properties
                .insert(field.name.clone(), if fits { original.clone() } else { rewrite(field, host)? });
            required.extend(field.required.then_some(field.name.as_str()));
        }
        if properties.is_empty() && host.quirks.no_empty_form {
            properties
                .insert(CONFIRM.0.into(), json!({"type": "string", "title": "Confirm", "enum": [CONFIRM.1]}));
            required.push(CONFIRM.0);
        }
        let mut schema = json!({"type": "object", "properties": properties});
        let listed = self.schema["required"].as_array();
        if let Some(listed) = listed {
            required.sort_by_key(|name| listed.iter().position(|listed| listed == name));
        }
        if listed.is_some() || !required.is_empty() {
            schema["required"] = required.into();
        }
        if let Some(draft @ Value::String(_)) = self.schema.get("$schema") {
            schema["$schema"] = draft.clone();
        }
        // Thousands may wait at once, and most forms need no change.
        let schema = if schema == *self.schema { self.schema.clone() } else { schema.into() };
        Some(Written { form: self.clone(), schema, dialect: *host })
    }

    fn checkboxes(&self, field: &Field, choices: &[Choice]) -> Option<Keywords> {
        let is_taken = |choice| self.fields().iter().any(|other| other.name == checkbox_name(field, choice));
        if choices.len() > MAX_CHECKBOXES || (0..choices.len()).any(is_taken) {
            return None;
        }
        let ticked = field.default_draft();
        let checkbox = |(at, choice): (usize, &Choice)| {
            let mut schema =
                json!({"type": "boolean", "title": format!("{}: {}", field.label(), choice.label())});
            if let Some(description) = describe(field, field.hint()) {
                schema["description"] = description.into();
            }
            schema["default"] = ticked.iter().any(|text| text == choice.text()).into();
            (checkbox_name(field, at), schema)
        };
        Some(choices.iter().enumerate().map(checkbox).collect())
    }
}

impl Written {
    /// The `requestedSchema` for the host.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Converts the host's answer back, then does what [`Form::check`] does.
    pub fn read(&self, content: &Content) -> Result<Content, Problems> {
        let mut content = content.clone();
        let needs_confirming = self.form.fields().is_empty() && self.dialect.quirks.no_empty_form;
        if needs_confirming && content.shift_remove(CONFIRM.0).is_none_or(|answer| answer != CONFIRM.1) {
            return Err(Problems::one(CONFIRM.0, "is required"));
        }
        for field in self.form.fields() {
            let value = match (&field.kind, content.shift_remove(&field.name)) {
                (Kind::Many(choices), _) if !self.dialect.has_multi_select() => {
                    ticked(field, choices, &mut content)?
                }
                (Kind::Many(choices), Some(Value::Array(items))) => {
                    let back = |item: Value| item.as_str().map(|text| chosen(choices, text)).unwrap_or(item);
                    Some(items.into_iter().map(back).collect())
                }
                (Kind::List, Some(Value::String(text))) => match serde_json::from_str(&text) {
                    Ok(list @ Value::Array(_)) => Some(list),
                    _ => field.parse(text.split(',').map(str::trim)),
                },
                (Kind::Text { .. }, value) => value,
                (_, Some(Value::String(text))) if !text.is_empty() => {
                    field.parse([text.as_str()].into_iter())
                }
                (_, value) => value,
            };
            content.extend(value.map(|value| (field.name.clone(), value)));
        }
        self.form.check(&content)
    }
}

fn checkbox_name(field: &Field, at: usize) -> String {
    format!("{}_{}", field.name, at + 1)
}

/// Takes a field's checkboxes out of `content`. If the host sent none of them, it gave no answer.
fn ticked(field: &Field, choices: &[Choice], content: &mut Content) -> Result<Option<Value>, Problems> {
    let mut items = Vec::new();
    let mut answered = false;
    for (at, choice) in choices.iter().enumerate() {
        let name = checkbox_name(field, at);
        match content.shift_remove(&name) {
            None | Some(Value::Null) => continue,
            Some(Value::Bool(ticked)) => items.extend(ticked.then(|| choice.value.clone())),
            Some(_) => return Err(Problems::one(&name, "must be true or false")),
        }
        answered = true;
    }
    Ok(field.list(items).filter(|_| answered))
}

/// Whether the server's own schema for `field` is one that `host` takes.
fn can_show(original: &Keywords, field: &Field, host: &Dialect) -> bool {
    let is_texts = |list: &Value| list.as_array().is_some_and(|list| list.iter().all(Value::is_string));
    let is_titled = |list: &Value| {
        let is_option = |option: &Value| option["const"].is_string() && option["title"].is_string();
        list.as_array().is_some_and(|list| list.iter().all(is_option))
    };
    let ty = original.get("type").and_then(Value::as_str);
    let has_type = match field.kind {
        Kind::Text { .. } => ty == Some("string"),
        Kind::One(_) => {
            ty == Some("string") && ["enum", "oneOf"].iter().any(|key| original.contains_key(*key))
        }
        Kind::Number { .. } => matches!(ty, Some("number" | "integer")) && !host.quirks.no_numbers,
        Kind::Boolean => ty == Some("boolean"),
        Kind::Many(_) => ty == Some("array"),
        Kind::List | Kind::Any => false,
    };
    let fits = |(key, value): (&String, &Value)| match key.as_str() {
        "type" => true,
        "title" | "description" => value.is_string(),
        "default" => field.default.is_some() && (host.rich || value.is_boolean()),
        "format" => ty == Some("string") && value.as_str().and_then(Format::named).is_some(),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minimum" | "maximum" => value.is_number(),
        "enum" | "enumNames" => is_texts(value),
        "oneOf" => host.rich && is_titled(value),
        "items" => (value["type"] == "string" && is_texts(&value["enum"])) || is_titled(&value["anyOf"]),
        "$ref" | "anyOf" | "allOf" => false,
        _ => !host.quirks.no_extra_keywords,
    };
    has_type && original.iter().all(fits)
}

/// `field` in the specification's own words. What those cannot say goes into the description.
fn rewrite(field: &Field, host: &Dialect) -> Option<Value> {
    let texts = |choices: &[Choice]| choices.iter().map(|choice| json!(choice.text())).collect::<Value>();
    let titled = |choices: &[Choice]| {
        let option = |choice: &Choice| json!({"const": choice.text(), "title": choice.label()});
        choices
            .iter()
            .any(|choice| choice.title.is_some())
            .then(|| choices.iter().map(option).collect::<Value>())
    };
    let draft = field.default_draft();
    let mut default = draft.first().map(|text| json!(text));
    let mut advice = None;
    let mut keeps_rules = true;
    let mut schema = match &field.kind {
        Kind::Text { .. } => json!({"type": "string"}),
        Kind::Boolean => {
            default.clone_from(&field.default);
            json!({"type": "boolean"})
        }
        Kind::Number { integer } if !host.quirks.no_numbers => {
            default.clone_from(&field.default);
            json!({"type": if *integer { "integer" } else { "number" }})
        }
        Kind::One(choices) => {
            keeps_rules = false;
            match titled(choices) {
                Some(options) if host.rich => json!({"type": "string", "oneOf": options}),
                Some(_) => {
                    let names: Vec<_> = choices.iter().map(Choice::label).collect();
                    json!({"type": "string", "enum": texts(choices), "enumNames": names})
                }
                None => json!({"type": "string", "enum": texts(choices)}),
            }
        }
        Kind::Many(choices) => {
            default = field.default.as_ref().map(|_| json!(draft));
            let plain = || json!({"type": "string", "enum": texts(choices)});
            json!({"type": "array", "items": titled(choices).map_or_else(plain, |options| json!({"anyOf": options}))})
        }
        Kind::List => {
            // Split at commas again, such a default would come back as other items than it went out.
            if draft.iter().any(|item| item.contains([',', '\n']) || item.trim() != item || item.is_empty()) {
                return None;
            }
            default = default.map(|_| draft.join(", ").into());
            advice = Some("Separate items with commas".to_owned());
            keeps_rules = false;
            json!({"type": "string"})
        }
        Kind::Number { .. } | Kind::Any => {
            keeps_rules = false;
            json!({"type": "string"})
        }
    };
    let mut hint = field.hint();
    if let ([shape], true) = (&field.shapes[..], keeps_rules) {
        let keywords: Vec<_> = shape.rules.iter().filter_map(Rule::keyword).collect();
        hint = hint.filter(|_| keywords.len() < shape.rules.len());
        keywords.into_iter().for_each(|(key, value)| schema[key] = value);
    }
    if let Some(title) = &field.title {
        schema["title"] = title.as_str().into();
    }
    let unshown = default.take_if(|default| !host.rich && !default.is_boolean());
    let suggestion = unshown.map(|default| format!("Default: {}", super::field::as_text(&default)));
    if let Some(description) = describe(field, [hint, advice, suggestion].into_iter().flatten()) {
        schema["description"] = description.into();
    }
    if let Some(default) = default {
        schema["default"] = default;
    }
    Some(schema)
}

/// The field's description, with `notes` after it.
fn describe(field: &Field, notes: impl IntoIterator<Item = String>) -> Option<String> {
    let notes = notes.into_iter().collect::<Vec<_>>().join(". ");
    match &field.description {
        description if notes.is_empty() => description.clone(),
        Some(description) => Some(format!("{description} ({notes})")),
        None => Some(notes),
    }
}
