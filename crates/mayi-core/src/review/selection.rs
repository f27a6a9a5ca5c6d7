//! A choice from a list. Its templates give text only, so that no markup comes near the controls.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::required;
use super::{Review, Setting, Subject, own_form};
use crate::html;
use crate::liquid::{Budget, Template};
use crate::{Arguments, Mistake};

/// The one field of a selection's form: the list of the ids that were chosen.
pub const SELECTED: &str = "selectedIds";
const LARGEST_OPTIONS: usize = 1 << 20;
const MOST_COLUMNS: usize = 32;

/// The options of a review, as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// The names of the columns, if they have any.
    pub headings: Vec<String>,
    /// One for each option, in the order of the form's.
    pub rows: Vec<Row>,
    /// How many must be chosen.
    pub fewest: usize,
    /// How many may be chosen.
    pub most: usize,
}

/// One option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The text in each column.
    pub cells: Vec<String>,
    /// More about it.
    pub details: Option<String>,
}

impl Review {
    /// Reads the arguments of `elicit_selection`.
    pub fn selection(arguments: &Arguments, setting: Setting<'_>) -> Result<Self, Mistake> {
        let options = options(arguments, arguments.limits.options)?;
        let (fewest, most) = bounds(arguments, options.len())?;
        let mut budget = Budget::new(setting.now);
        let mut render = |name, template: &Option<Template>, option: &Value| {
            let html = template.as_ref().map(|template| template.render("option", option, &mut budget));
            html.transpose().map_err(|error| Mistake::about(name, error))
        };
        let headings = render("headingTemplate", &arguments.template("headingTemplate")?, &Value::Null)?;
        let headings = cells("headingTemplate", headings)?;
        let (row, hover) = (arguments.template("rowTemplate")?, arguments.template("hoverTemplate")?);
        let (mut rows, mut choices) = (Vec::new(), Vec::new());
        for option in options {
            let mut cells = cells("rowTemplate", render("rowTemplate", &row, option)?)?;
            let mut details = render("hoverTemplate", &hover, option)?.map(|html| html::lines(&html));
            if cells.iter().all(String::is_empty) {
                let label = Some(&option["label"]).filter(|label| !label.is_null() && *label != "");
                cells = vec![text(label.unwrap_or(&option["id"]))];
                details = details.or_else(|| Some(other_keys(option)));
            }
            choices.push(json!({"const": option["id"], "title": cells.join(" · ").replace('\n', " ")}));
            rows.push(Row { cells, details: details.filter(|details| !details.is_empty()) });
        }
        let field = json!({
            "type": "array", "title": "Your choice", "items": {"anyOf": choices},
            "minItems": fewest, "maxItems": most, "uniqueItems": true,
        });
        let schema = json!({"type": "object", "properties": {SELECTED: field}, "required": [SELECTED]});
        let form = own_form(&schema, arguments)?;
        Self::read(arguments, setting, form, Subject::Selection(Selection { headings, rows, fewest, most }))
    }
}

fn options(arguments: &Arguments, most: usize) -> Result<&[Value], Mistake> {
    let given = arguments.get("options").ok_or_else(|| required("options"))?;
    let options = given.as_array().filter(|options| (1..=most).contains(&options.len()));
    let wrong = || {
        Mistake::about("options", format!("it must be a list of 1 to {most} objects (the limit `options`)"))
    };
    let options = options.ok_or_else(wrong)?;
    if given.to_string().len() > LARGEST_OPTIONS {
        return Err(Mistake::about("options", "it is over 1 MiB as JSON"));
    }
    let mut seen = HashSet::new();
    for (at, option) in options.iter().enumerate() {
        let (id, name) = (&option["id"], format!("options[{at}].id"));
        if !(id.is_string() || id.is_i64()) || id == "" {
            return Err(Mistake::about(&name, "it must be text that is not empty, or a whole number"));
        }
        if !seen.insert(text(id)) {
            return Err(Mistake::about(&name, "it is the id of an earlier option"));
        }
    }
    Ok(options)
}

fn bounds(arguments: &Arguments, options: usize) -> Result<(usize, usize), Mistake> {
    let fewest = arguments.count("minSelections")?.unwrap_or(1);
    let most = arguments.count("maxSelections")?.unwrap_or(fewest.max(1));
    if fewest > options {
        return Err(Mistake::about("minSelections", format!("it is more than the {options} options")));
    }
    if most < fewest.max(1) {
        return Err(Mistake::about("maxSelections", format!("it must be at least {}", fewest.max(1))));
    }
    Ok((fewest, most.min(options)))
}

fn cells(name: &str, html: Option<String>) -> Result<Vec<String>, Mistake> {
    let cells = html.as_deref().map(html::cells).unwrap_or_default();
    if cells.len() > MOST_COLUMNS {
        return Err(Mistake::about(name, format!("it makes more than {MOST_COLUMNS} columns")));
    }
    Ok(cells)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Without a template, nothing else would tell two options with one label apart.
fn other_keys(option: &Value) -> String {
    let members = option.as_object().into_iter().flatten().filter(|(key, _)| *key != "id" && *key != "label");
    members.map(|(key, value)| format!("{key}: {}", text(value))).collect::<Vec<_>>().join(" · ")
}
