//! What is refused when a flow is loaded, so that it does not fail in front of a person.

use mayi_core::Limits;
use mayi_core::form::Form;
use serde_json::{Value, json};

use super::File;
use super::ask::{STATUS_KEYS, read_form};
use super::block::{Block, ElicitInput};
use crate::config::Config;
use crate::config::expr::Reference;
use crate::config::files::{Node, Problem, unknown};
use crate::serve::tools;

pub(super) const INPUT: &str = "tool_input";
/// The variables that every block can read.
const GIVEN: [&str; 3] = [INPUT, "vars", "caller"];
/// Jinja reads these as something else.
const KEYWORDS: [&str; 13] =
    ["and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "null", "loop", "under"];
const LONGEST_NAME: usize = 64;

/// An earlier block, with the keys of its value where the file tells them.
struct Known<'a> {
    id: &'a str,
    line: usize,
    /// An object with those keys, and null for what is known only at run time.
    shape: Value,
}

pub(super) fn all(file: &File, node: &Node, config: &Config) -> Result<(), Problem> {
    check_name(&file.name, config).map_err(|why| node.at("name").problem(why))?;
    if file.blocks.is_empty() {
        return Err(node.at("blocks").problem("a flow needs at least one block"));
    }
    let properties = file.input_schema.as_ref().and_then(|schema| schema.get("properties")?.as_object());
    let mut known = vec![
        Known { id: INPUT, line: 0, shape: properties.map_or(Value::Null, |it| shape_of(it.keys())) },
        Known { id: "vars", line: 0, shape: shape_of(config.vars.keys()) },
        Known { id: "caller", line: 0, shape: Value::Null },
    ];
    for (index, block) in file.blocks.iter().enumerate() {
        let node = node.at("blocks").nth(index);
        check_id(block.id(), &known).map_err(|why| node.at("id").problem(why))?;
        if let Some(end) =
            file.blocks[..index].iter().find(|it| matches!(it, Block::Return(_)) && it.when().is_none())
        {
            return Err(node
                .problem(format!("it can never run: give the return `{}` a `when`, or move it", end.id())));
        }
        for (key, reads) in block.reads() {
            let check = |read| check_read(read, &known, &file.blocks[index..]);
            reads.into_iter().try_for_each(check).map_err(|why| node.at(key).problem(why))?;
        }
        known.push(Known {
            id: block.id(),
            line: node.at("id").line(),
            shape: check_block(block, node, config)?,
        });
    }
    Ok(())
}

fn shape_of<S: ToString>(keys: impl IntoIterator<Item = S>) -> Value {
    keys.into_iter().map(|key| (key.to_string(), Value::Null)).collect()
}

fn check_name(name: &str, config: &Config) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if !is_plain || !(1..=LONGEST_NAME).contains(&name.len()) {
        return Err(format!("a tool's name has 1 to {LONGEST_NAME} letters, digits, `_` and `-`"));
    }
    if tools::is_own(name) {
        return Err(format!("`{name}` is one of mayi's own tools: choose another name"));
    }
    match config.servers.iter().find(|server| !server.prefix.is_empty() && name.starts_with(&server.prefix)) {
        Some(server) => {
            Err(format!("names that start with `{}` belong to a server: choose another", server.prefix))
        }
        None => Ok(()),
    }
}

fn check_id(id: &str, known: &[Known<'_>]) -> Result<(), String> {
    if !id.starts_with(|c: char| c.is_ascii_alphabetic())
        || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(format!(
            "templates could not read `{id}`: an id is a letter, then letters, digits and `_`"
        ));
    }
    if GIVEN.contains(&id) || KEYWORDS.contains(&id) {
        return Err(format!("`{id}` has a meaning in templates: choose another id, such as `{id}_1`"));
    }
    match known.iter().find(|earlier| earlier.id == id) {
        Some(twin) => {
            Err(format!("the id `{id}` is already on line {}: rename one, say to `{id}_2`", twin.line))
        }
        None => Ok(()),
    }
}

fn check_read(read: &Reference, known: &[Known<'_>], later: &[Block]) -> Result<(), String> {
    let Some(source) = known.iter().find(|earlier| earlier.id == read.name) else {
        if later.iter().any(|block| block.id() == read.name) {
            return Err(format!(
                "the block `{}` has not run by then: read it only in a later block",
                read.name
            ));
        }
        if ["args", "arguments", "input", "params"].contains(&read.name.as_str()) {
            return Err(format!("a flow reads its arguments as `{INPUT}`, not `{}`", read.name));
        }
        return Err(unknown("block", &read.name, known.iter().map(|earlier| earlier.id)));
    };
    let mut shape = &source.shape;
    for key in &read.keys {
        let Some(keys) = shape.as_object() else { break };
        shape =
            keys.get(key).ok_or_else(|| unknown(&format!("field of `{}`,", read.name), key, keys.keys()))?;
    }
    Ok(())
}

/// Returns the shape of the block's value.
fn check_block(block: &Block, node: &Node, config: &Config) -> Result<Value, Problem> {
    Ok(match block {
        Block::Set(block) => shape_of(block.values.keys()),
        Block::ElicitInput(block) => check_form(block, node)?,
        Block::ElicitUrl(_) => shape_of(STATUS_KEYS),
        Block::CallTool(block) => {
            let names = config.servers.iter().map(|server| &server.name);
            if !names.clone().any(|name| *name == block.server) {
                return Err(node.at("server").problem(unknown("server", &block.server, names)));
            }
            Value::Null
        }
        Block::HttpRequest(block) => {
            block.check().map_err(|why| node.at("headers").problem(why))?;
            Value::Null
        }
        Block::RiskCheck(block) => {
            block.check().validate(&config.scorers, node)?;
            shape_of(["score", "reasons"])
        }
        Block::Return(_) => json!({}),
    })
}

fn check_form(block: &ElicitInput, node: &Node) -> Result<Value, Problem> {
    let written = node.at("requested_schema");
    let mut schema: Value = written.read()?;
    let fields = if schema.is_string() || schema["properties"].is_string() {
        // The whole form comes from an earlier block.
        Value::Null
    } else {
        stand_in_for_templates(&mut schema);
        let form: Form = read_form(&schema, &Limits::default()).map_err(|why| written.problem(why))?;
        let names = || form.fields().iter().map(|field| &field.name);
        if let Some(stray) = block.data_fields.iter().find(|name| !names().any(|known| known == *name)) {
            return Err(node.at("data_fields").problem(unknown("field", stray, names())));
        }
        shape_of(names())
    };
    let mut shape = match &block.output_field {
        Some(key) => json!({key: fields}),
        None => fields,
    };
    for key in STATUS_KEYS {
        if shape.as_object_mut().is_some_and(|keys| keys.insert(key.into(), Value::Null).is_some()) {
            let why = format!("the block has its own `{key}`: keep the answer under another `outputField`");
            return Err(node.at("output_field").problem(why));
        }
    }
    Ok(shape)
}

/// Makes a schema readable before its templates have values: choices get a sample, and the rest goes.
fn stand_in_for_templates(schema: &mut Value) {
    let is_template =
        |value: &Value| value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"));
    match schema {
        Value::Array(items) => items.iter_mut().for_each(stand_in_for_templates),
        Value::Object(members) => members.retain(|key, value| {
            if !is_template(value) {
                stand_in_for_templates(value);
                return true;
            }
            match key.as_str() {
                "enum" => *value = json!(["sample"]),
                "oneOf" | "anyOf" => *value = json!([{"const": "sample"}]),
                kept => return kept == "const",
            }
            true
        }),
        _ => {}
    }
    if let Some(sample) = schema.get_mut("enum").filter(|it| **it == json!(["sample"])).map(Value::take) {
        let is_number = matches!(schema["type"].as_str(), Some("integer" | "number"));
        schema["enum"] = if is_number { json!([1]) } else { sample };
    }
}
