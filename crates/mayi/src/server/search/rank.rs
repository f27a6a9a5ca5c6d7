//! Orders tools by how well they match a query. No I/O.

use std::collections::BTreeSet;

use rmcp::model::{JsonObject, Tool};
use serde_json::Value;

type Words = BTreeSet<String>;

/// What a word counts for in a tool's name or title, its description, and its input schema.
const WEIGHTS: [f64; 3] = [4.0, 2.0, 1.0];

/// The tools that match: the one of that name, then by score, then by name. Without words, all match.
pub(super) fn best_first(tools: Vec<Tool>, query: &str) -> Vec<Tool> {
    let terms = words(query);
    let mut scores = vec![0.0; tools.len()];
    let texts: Vec<_> = tools.iter().map(fields).collect();
    for term in &terms {
        let hits: Vec<f64> = texts
            .iter()
            .map(|fields| fields.iter().zip(WEIGHTS).map(|(words, weight)| weight * hit(words, term)).sum())
            .collect();
        // BM25's inverse frequency: a word that most tools have says little.
        let having = hits.iter().filter(|hit| **hit > 0.0).count() as f64;
        let rarity = ((tools.len() as f64 + 1.0) / (having + 0.5)).ln();
        scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * rarity);
    }
    let mut ranked: Vec<_> = std::iter::zip(scores, tools)
        .map(|(score, tool)| {
            (if tool.name.eq_ignore_ascii_case(query.trim()) { f64::MAX } else { score }, tool)
        })
        .filter(|(score, _)| *score > 0.0 || terms.is_empty())
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.name.cmp(&b.1.name)));
    ranked.into_iter().map(|(_, tool)| tool).collect()
}

/// A whole word counts fully, and its start half. So does any part, for scripts that have no spaces.
fn hit(words: &Words, term: &str) -> f64 {
    let is_part = |word: &String| {
        if term.is_ascii() { term.len() >= 3 && word.starts_with(term) } else { word.contains(term) }
    };
    match words.contains(term) {
        true => 1.0,
        false if words.iter().any(is_part) => 0.5,
        false => 0.0,
    }
}

fn fields(tool: &Tool) -> [Words; 3] {
    let (mut name, mut schema) = (words(&tool.name), Words::new());
    name.extend(words(tool.title.as_deref().unwrap_or_default()));
    schema_words(&tool.input_schema, &mut schema);
    [name, words(tool.description.as_deref().unwrap_or_default()), schema]
}

/// The author's words. JSON Schema's own, such as `type` and `string`, would match every tool.
fn schema_words(schema: &JsonObject, found: &mut Words) {
    for (keyword, value) in schema {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        match keyword.as_str() {
            "title" | "description" | "enum" | "const" => {
                found.extend(items.iter().filter_map(Value::as_str).flat_map(words));
            }
            "properties" | "$defs" | "definitions" => {
                for (name, inner) in value.as_object().into_iter().flatten() {
                    found.extend(words(name));
                    inner.as_object().inspect(|inner| schema_words(inner, found));
                }
            }
            _ => items.iter().filter_map(Value::as_object).for_each(|inner| schema_words(inner, found)),
        }
    }
}

/// Splits at punctuation, and in `camelCase` too. The whole stays, so that `github` finds `GitHub`.
fn words(text: &str) -> Words {
    let mut found = Words::new();
    for run in text.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (letters, mut start) = (run.char_indices().collect::<Vec<_>>(), 0);
        for (index, &(at, letter)) in letters.iter().enumerate().skip(1) {
            let is_lower = |index: usize| letters.get(index).is_some_and(|(_, it)| it.is_lowercase());
            if letter.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
                found.insert(stem(&run[start..at]));
                start = at;
            }
        }
        found.extend([stem(&run[start..]), stem(run)]);
    }
    found
}

/// Gives an English singular and its plural the same spelling, which need not be a word.
fn stem(word: &str) -> String {
    let mut word = word.to_lowercase();
    for ending in ['s', 'e', 's'] {
        if word.len() > 3 && word.ends_with(ending) && !word.ends_with("ss") {
            word.pop();
        }
    }
    if word.len() > 3 && word.ends_with('y') {
        word.pop();
        word.push('i');
    }
    word
}
