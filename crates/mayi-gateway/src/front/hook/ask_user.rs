//! Claude Code's `AskUserQuestion` as a form, and the answers in both directions.
//!
//! Each question becomes a choice, `q1`, and a text for an answer of one's own, `q1_other`.

use mayi_core::Content;
use mayi_core::json::Object;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The option that the host adds to every question.
const OTHER: &str = "Other";
/// What the host puts between the options that were picked.
const SEPARATOR: &str = ", ";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    question: String,
    /// Its topic, in a word or two.
    #[serde(default)]
    header: String,
    options: Vec<Choice>,
    #[serde(default)]
    multi_select: bool,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    #[serde(default)]
    description: String,
}

/// Each question, with the name of its field.
fn questions(input: &Object<'_>) -> Vec<(String, Asked)> {
    let asked: Vec<Asked> = input.read("questions").unwrap_or_default();
    asked.into_iter().enumerate().map(|(index, asked)| (format!("q{}", index + 1), asked)).collect()
}

/// The params of `elicitation/create`, unless the input holds no question.
pub(super) fn as_form(input: &str, place: &str) -> Option<Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    // A list and a notification show the message alone, so it starts with the topics.
    let mut message = Vec::new();
    for (name, asked) in questions(&Object::parse(input).ok()?) {
        if !asked.header.is_empty() {
            message.push(asked.header.clone());
        }
        let option = |Choice { label, description }: &Choice| {
            let title =
                if description.is_empty() { label.clone() } else { format!("{label}: {description}") };
            json!({"const": label, "title": title})
        };
        let mut options: Vec<_> = asked.options.iter().map(option).collect();
        if asked.options.iter().all(|choice| choice.label != OTHER) {
            options.push(json!({"const": OTHER, "title": OTHER}));
        }
        let choice = if asked.multi_select {
            json!({"type": "array", "title": asked.question, "minItems": 1, "items": {"anyOf": options}})
        } else {
            json!({"type": "string", "title": asked.question, "oneOf": options})
        };
        properties.insert(name.clone(), choice);
        properties.insert(format!("{name}_other"), json!({"type": "string", "title": "In your own words"}));
        required.push(name);
    }
    message.push(place.into());
    let schema = json!({"type": "object", "properties": properties, "required": required});
    (!required.is_empty()).then(|| json!({"message": message.join(" · "), "requestedSchema": schema}))
}

/// The tool's input, with the answers of the form's `content`.
pub(super) fn with_answers(input: &str, content: &Content) -> String {
    let mut input = Object::parse(input).unwrap_or_default();
    let mut answers = Map::new();
    for (name, asked) in questions(&input) {
        let mut parts: Vec<&str> = match content.get(&name) {
            Some(Value::Array(picked)) => picked.iter().filter_map(Value::as_str).collect(),
            picked => picked.and_then(Value::as_str).into_iter().collect(),
        };
        let own_words =
            content.get(&format!("{name}_other")).and_then(Value::as_str).unwrap_or_default().trim();
        if !own_words.is_empty() {
            parts.retain(|part| *part != OTHER);
            parts.push(own_words);
        }
        answers.insert(asked.question, parts.join(SEPARATOR).into());
    }
    input.set("answers", Value::from(answers));
    input.to_string()
}

/// The form's content for the answers that the host has put into the tool's input.
pub(super) fn answers_in(input: &str) -> Content {
    let input = Object::parse(input).unwrap_or_default();
    let answers = input.child("answers");
    let mut content = Content::new();
    for (name, asked) in questions(&input) {
        let answer: String = answers.read(&asked.question).unwrap_or_default();
        let is_option = |part: &&str| asked.options.iter().any(|choice| choice.label == *part);
        let parts =
            if asked.multi_select { answer.split(SEPARATOR).collect() } else { vec![answer.as_str()] };
        let (mut picked, own_words): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_option);
        if !own_words.is_empty() {
            picked.push(OTHER);
            content.insert(format!("{name}_other"), own_words.join(SEPARATOR).into());
        }
        content.insert(name, if asked.multi_select { json!(picked) } else { json!(picked.first()) });
    }
    content
}

#[cfg(test)]
mod tests {
    use mayi_core::{Limits, Question};

    use super::*;

    #[test]
    fn answers_fit_the_form_and_come_back_as_they_went() {
        let options = json!([{"label": "Red", "description": "Warm"}, {"label": "Blue"}]);
        let input = json!({"questions": [
            {"question": "One?", "options": options},
            {"question": "Several?", "options": options, "multiSelect": true},
        ]});
        let question =
            Question::read(&as_form(&input.to_string(), "Why").unwrap(), &Limits::default()).unwrap();
        for (one, several) in [("Red", "Red, Blue"), ("Green, I think", "Blue, and teal")] {
            let mut answered = input.clone();
            answered["answers"] = json!({"One?": one, "Several?": several});
            let content = question.form().unwrap().check(&answers_in(&answered.to_string())).unwrap();
            assert_eq!(with_answers(&input.to_string(), &content), answered.to_string());
        }
    }

    #[test]
    fn an_input_without_questions_is_no_form() {
        for input in ["{}", r#"{"questions": []}"#, r#"{"questions": [{"question": 1}]}"#] {
            assert_eq!(as_form(input, "Why"), None, "{input}");
        }
    }
}
