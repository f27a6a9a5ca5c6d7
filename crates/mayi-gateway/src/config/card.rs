//! What a rule lets its card offer besides yes and no: an edit, a grant and a preview.

use std::collections::BTreeMap;

use mayi_core::extras::Span;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::expr::JsonTemplate;
use super::files::{Node, Problem, unknown};
use super::{Config, Seconds, check_reads};

/// `true` for all, `false` for none, or a list of names.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a list of names")]
#[schemars(inline)]
pub(crate) enum Which {
    All(bool),
    Only(Vec<String>),
}

impl Which {
    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Self::All(false)) || matches!(self, Self::Only(names) if names.is_empty())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Only(names) => names.iter().any(|it| it == name),
        }
    }
}

pub(super) fn validate_grants(spans: &Which, node: &Node) -> Result<(), Problem> {
    let Which::Only(names) = spans else { return Ok(()) };
    match names.iter().find(|name| Span::named(name).is_none()) {
        Some(name) => Err(node.problem(unknown("grant", name, Span::ALL.iter().map(|span| span.name())))),
        None => Ok(()),
    }
}

/// A call to the same server whose result the card shows. It is read-only, or a dry run.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Preview")]
pub(crate) struct PreviewCall {
    /// The tool to call. By default, the one that is asked about.
    pub(crate) tool: Option<String>,
    /// Its arguments, as templates. By default, the call's own.
    pub(crate) arguments: Option<BTreeMap<String, JsonTemplate>>,
    /// The fixed arguments that make it a dry run. They replace any others of the same name.
    #[serde(default)]
    pub(crate) dry_run: BTreeMap<String, Value>,
    /// How long it may take. The default is 5.
    pub(crate) timeout: Option<Seconds>,
}

impl PreviewCall {
    pub(super) fn validate(&self, config: &Config, node: &Node) -> Result<(), Problem> {
        if self.tool.is_none() && self.dry_run.is_empty() {
            let advice =
                "name a read-only `tool`, or the argument for a dry run: `dry_run = { dryRun = true }`";
            return Err(node.problem(format!("this preview would run the call itself: {advice}")));
        }
        for (name, value) in &self.dry_run {
            let is_fixed = !value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"));
            if !is_fixed || value.is_null() || value.is_array() || value.is_object() {
                return Err(
                    node.problem(format!("`{name}` of `dry_run` must be a fixed flag, number or text"))
                );
            }
            if *value == false && folded(name).contains("dry") {
                return Err(node.problem(format!("`{name} = false` turns the dry run off")));
            }
        }
        let reads = self.arguments.iter().flatten().flat_map(|(_, template)| template.reads());
        check_reads(reads, config, node.at("arguments"))
    }
}

/// An argument's name as a lenient server might read it.
pub(crate) fn folded(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
