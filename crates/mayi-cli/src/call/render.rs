//! A result as text for a person.

use mayi_core::text::{visible, visible_line};
use serde_json::Value;

use crate::inbox::terminal::printable_json;
use crate::prompt::quoted;

/// Any result of [`Wanted`](super::request::Wanted), safe to print.
pub(super) fn text(result: &Value) -> String {
    let mut blocks: Vec<_> = items(&result["content"]).chain(items(&result["contents"])).map(block).collect();
    if blocks.is_empty() {
        blocks.extend(result.get("structuredContent").map(|value| printable_json(&format!("{value:#}"))));
    }
    let message =
        |message: &Value| format!("{}:\n{}", line(&message["role"]), quoted(&block(&message["content"])));
    blocks.extend(items(&result["messages"]).map(message));
    blocks.extend(items(&result["tools"]).map(tool));
    blocks.extend(items(&result["prompts"]).map(prompt));
    for (list, key) in [("resources", "uri"), ("resourceTemplates", "uriTemplate")] {
        let resource = |it: &Value| entry(format!("{} ({})", line(&it[key]), line(&it["name"])), it);
        blocks.extend(items(&result[list]).map(resource));
    }
    blocks.iter().map(|block| format!("{}\n", block.strip_suffix('\n').unwrap_or(block))).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn line(text: &Value) -> String {
    visible_line(text.as_str().unwrap_or_default()).into_owned()
}

/// A content block, or a resource's contents.
fn block(content: &Value) -> String {
    let content = content.get("resource").unwrap_or(content);
    if let Some(text) = content["text"].as_str() {
        return visible(text).into_owned();
    }
    let mut facts: Vec<_> =
        ["type", "uri", "mimeType"].iter().filter_map(|key| content.get(key)).map(line).collect();
    if let Some(base64) = content["data"].as_str().or(content["blob"].as_str()) {
        facts.push(format!("{} bytes; --json prints them", base64.trim_end_matches('=').len() * 3 / 4));
    }
    format!("[{}]", facts.join(", "))
}

fn tool(tool: &Value) -> String {
    let schema = &tool["inputSchema"];
    let parameters = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
        let mark = if items(&schema["required"]).any(|required| required == name) { "" } else { "?" };
        let kind = property["type"].as_str().map(|kind| format!(": {kind}")).unwrap_or_default();
        format!("{name}{mark}{kind}")
    });
    signature(tool, parameters)
}

fn prompt(prompt: &Value) -> String {
    let parameter = |it: &Value| line(&it["name"]) + if it["required"] == true { "" } else { "?" };
    signature(prompt, items(&prompt["arguments"]).map(parameter))
}

fn signature(item: &Value, parameters: impl Iterator<Item = String>) -> String {
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    entry(format!("{}({})", line(&item["name"]), visible_line(&parameters)), item)
}

fn entry(heading: String, item: &Value) -> String {
    match item["description"].as_str().map(str::trim) {
        None | Some("") => heading,
        Some(description) => format!("{heading}\n{}", quoted(description)),
    }
}
