//! One prompt for each kind of field. Values are drafts: the text that `Field::check_draft` takes.

use inquire::error::InquireResult;
use inquire::{MultiSelect, Password, PasswordDisplayMode, Select, Text};
use mayi_core::form::{Choice, Field, Kind};
use mayi_core::text::visible_line;

use super::describe::{heading, quoted};
use crate::inbox::terminal::note;

/// With the prompt and its help, this many options fit a terminal of ten rows.
pub(super) const PAGE: usize = 6;
const TYPING: &str = "Enter to go on, Esc to review, decline or cancel";
const CHOOSING: &str = "↑↓ and Enter; Esc to review, decline or cancel";
const TICKING: &str = "Space ticks; Enter; Esc to review, decline or cancel";
const BOOLEANS: [(&str, &str); 2] = [("true", "Yes"), ("false", "No")];

/// Asks until the value is valid, starting from `draft`.
pub(super) fn ask(field: &Field, draft: &[String]) -> InquireResult<Vec<String>> {
    note(&format!("\n{}", heading(field)));
    let mut draft = draft.to_vec();
    loop {
        let current = draft.first().map_or("", String::as_str);
        draft = match &field.kind {
            Kind::Boolean => vec![one(field, BOOLEANS.into(), current)?],
            Kind::One(choices) => {
                vec![one(
                    field,
                    choices.iter().map(|choice| (choice.text(), choice.label())).collect(),
                    current,
                )?]
            }
            Kind::Many(choices) => many(field, choices, &draft)?,
            Kind::List => list(field, &draft)?,
            _ => vec![text(field, &label(field), current)?],
        };
        match field.check_draft(&draft.iter().map(String::as_str).collect::<Vec<_>>()) {
            Ok(_) => return Ok(draft),
            Err(problem) => note(&format!("✗ {} {problem}.", visible_line(field.label()))),
        }
        if field.secret {
            draft.clear();
        }
    }
}

/// A draft as the review shows it.
pub(super) fn shown(field: &Field, draft: &[String]) -> String {
    let label = |text: &str| match &field.kind {
        Kind::Boolean => BOOLEANS.iter().find(|(value, _)| *value == text).map(|(_, label)| *label),
        Kind::One(choices) | Kind::Many(choices) => {
            choices.iter().find(|choice| choice.text() == text).map(Choice::label)
        }
        _ => field.secret.then_some("(hidden)"),
    };
    let values = draft.iter().filter(|text| !text.is_empty());
    let values: Vec<_> = values.map(|text| visible_line(label(text).unwrap_or(text))).collect();
    if values.is_empty() { "(none)".into() } else { values.join(", ") }
}

fn label(field: &Field) -> String {
    format!("{}:", visible_line(field.label()))
}

fn text(field: &Field, label: &str, current: &str) -> InquireResult<String> {
    // The line editor can neither hide a value that it starts with, nor hold control characters.
    let is_editable = !field.secret && visible_line(current) == current;
    if !current.is_empty() && !is_editable {
        if !field.secret {
            note(&quoted(current));
        }
        let keep = Select::new(label, vec!["Keep this value", "Enter another"]).without_filtering();
        if keep.with_help_message(CHOOSING).raw_prompt()?.index == 0 {
            return Ok(current.into());
        }
    }
    if field.secret {
        let hidden =
            Password::new(label).without_confirmation().with_display_mode(PasswordDisplayMode::Hidden);
        return hidden.with_help_message(TYPING).prompt();
    }
    Text::new(label)
        .with_initial_value(if is_editable { current } else { "" })
        .with_help_message(TYPING)
        .prompt()
}

/// Without a default the cursor starts on no answer, so that Enter alone chooses nothing.
fn one<'a>(field: &Field, mut options: Vec<(&'a str, &'a str)>, current: &str) -> InquireResult<String> {
    if !field.required || current.is_empty() {
        options.insert(0, ("", "(no answer)"));
    }
    let label = label(field);
    let select = Select::new(&label, options.iter().map(|(_, label)| visible_line(label)).collect())
        .with_starting_cursor(options.iter().position(|(text, _)| *text == current).unwrap_or(0))
        .with_page_size(PAGE)
        .with_help_message(CHOOSING);
    let chosen = if options.len() > PAGE { select } else { select.without_filtering() }.raw_prompt()?;
    Ok(options[chosen.index].0.into())
}

fn many(field: &Field, choices: &[Choice], draft: &[String]) -> InquireResult<Vec<String>> {
    let ticked: Vec<_> =
        (0..choices.len()).filter(|&at| draft.iter().any(|text| text == choices[at].text())).collect();
    let label = label(field);
    let select =
        MultiSelect::new(&label, choices.iter().map(|choice| visible_line(choice.label())).collect())
            .with_default(&ticked)
            .with_page_size(PAGE)
            .with_help_message(TICKING);
    let chosen = if choices.len() > PAGE { select } else { select.without_filtering() }.raw_prompt()?;
    Ok(chosen.iter().map(|option| choices[option.index].text().into()).collect())
}

fn list(field: &Field, draft: &[String]) -> InquireResult<Vec<String>> {
    note("  One item at a time. An empty item ends the list.");
    let mut earlier = draft.iter();
    let mut items = Vec::new();
    loop {
        let current = earlier.next();
        match text(field, &format!("Item {}:", items.len() + 1), current.map_or("", String::as_str))? {
            item if !item.trim().is_empty() => items.push(item),
            _ if current.is_none() => return Ok(items),
            _ => {}
        }
    }
}
