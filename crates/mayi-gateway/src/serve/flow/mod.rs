//! Flows: tools that an operator writes as a list of blocks, and that can pause for a person.

mod ask;
mod block;
mod check;
mod folder;
mod http;
mod journal;
mod run;
#[cfg(test)]
mod tests;
mod tool;
mod value;

use std::fmt;

use mayi_core::Digest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::block::Block;
pub(crate) use self::folder::Flows;
pub(crate) use self::journal::discard;
pub(crate) use self::run::run;
use crate::config::Config;
use crate::config::files::{Node, Problem};

/// One tool of `mayi serve`.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "mayi flow")]
struct File {
    /// The tool's name.
    name: String,
    /// Tells the model when to use it.
    description: String,
    /// A JSON Schema for its arguments, which blocks read as `tool_input`.
    input_schema: Option<Map<String, Value>>,
    /// They run in order.
    blocks: Vec<Block>,
}

pub(crate) struct Flow {
    pub(crate) name: String,
    description: String,
    input_schema: Value,
    validator: jsonschema::Validator,
    blocks: Vec<Block>,
    /// Changes with any edit that matters to a run.
    digest: Digest,
}

impl Flow {
    pub(crate) fn read(node: &Node, config: &Config) -> Result<Self, Problem> {
        let file: File = node.read()?;
        check::all(&file, node, config)?;
        let mut input_schema = file.input_schema.unwrap_or_default();
        if *input_schema.entry("type").or_insert("object".into()) != "object" {
            return Err(node
                .at("input_schema")
                .at("type")
                .problem("a tool's arguments must have the type `object`"));
        }
        let input_schema = Value::Object(input_schema);
        let validator = jsonschema::validator_for(&input_schema).map_err(|error| {
            node.at("input_schema").problem(format!("this is not a usable JSON Schema: {error}"))
        })?;
        let digest = Digest::of(&[&node.at("blocks").read::<Value>()?.to_string()]);
        Ok(Self {
            name: file.name,
            description: file.description,
            input_schema,
            validator,
            blocks: file.blocks,
            digest,
        })
    }

    /// Its entry in `tools/list`.
    pub(crate) fn definition(&self) -> Value {
        json!({"name": self.name, "description": self.description, "inputSchema": self.input_schema})
    }

    /// `arguments` with the schema's defaults, or what is wrong with them.
    fn input(&self, mut arguments: Value) -> Result<Value, String> {
        if arguments.is_null() {
            arguments = json!({});
        }
        if let Err(error) = self.validator.validate(&arguments) {
            let place = error.instance_path().to_string();
            return Err(format!(
                "Invalid argument `{}`: {error}.",
                place.strip_prefix('/').unwrap_or("arguments")
            ));
        }
        let properties = self.input_schema["properties"].as_object().into_iter().flatten();
        for (name, default) in properties.filter_map(|(name, schema)| Some((name, schema.get("default")?))) {
            arguments.as_object_mut().map(|given| given.entry(name).or_insert_with(|| default.clone()));
        }
        Ok(arguments)
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flow").field("name", &self.name).finish_non_exhaustive()
    }
}
