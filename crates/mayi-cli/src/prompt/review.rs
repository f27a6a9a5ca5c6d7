//! Reviews and displays at the terminal.

use inquire::error::InquireResult;
use inquire::{MultiSelect, Select};
use mayi_core::form::{Choice, Field, Kind};
use mayi_core::review::{Display, Panel, Proposal, Review, SELECTED, Selection, Subject};
use mayi_core::text::visible_line;
use mayi_core::{Content, Outcome};

use super::describe::{fields, quoted};
use super::field::{self, PAGE};
use super::{APPROVE, DECLINE, FILL, SKIP, Venue, fill};
use crate::inbox::terminal::note;

const CHOOSE: &str = "Choose";
const EDIT: &str = "Pick and edit the changes";
const SEND: &str = "Send";
const DISMISS: &str = "Dismiss";

pub(super) fn describe(review: &Review, server: &str) -> String {
    let mut lines = vec![format!("{} asks for a review:", visible_line(server)), quoted(&review.message)];
    lines.extend(review.panel.as_ref().map(panel));
    lines.extend(review.context.as_ref().map(|context| format!("\nThe data:{}", context.describe())));
    match &review.subject {
        Subject::Selection(selection) => lines.extend(options(review, selection)),
        Subject::Proposal(proposal) => {
            lines.extend(review.form.fields().iter().map(|field| change(proposal, field)));
        }
        _ => lines.extend(fields(&review.form)),
    }
    if review.is_relabelled() {
        let [yes, no] = review.labels.each_ref().map(|label| visible_line(label));
        lines.push(format!("\nThe agent calls a yes \"{yes}\", and a no \"{no}\"."));
    }
    lines.join("\n")
}

pub(super) fn describe_display(display: &Display, server: &str) -> String {
    let mut lines = vec![format!("{} shows: {}", visible_line(server), visible_line(display.heading()))];
    lines.extend(display.summary.as_deref().map(quoted));
    lines.push(panel(&display.panel));
    lines.join("\n")
}

fn panel(panel: &Panel) -> String {
    format!(
        "\nThe text of the agent's view (`mayi inbox open` shows it as drawn):\n{}",
        quoted(&panel.text())
    )
}

fn choices(review: &Review) -> &[Choice] {
    match review.form.fields().first().map(|field| &field.kind) {
        Some(Kind::Many(choices)) => choices,
        _ => &[],
    }
}

fn options(review: &Review, Selection { headings, rows, fewest, most, .. }: &Selection) -> Vec<String> {
    let count = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let mut lines = vec![format!("\nChoose {count} (key: {SELECTED}, a list of ids):")];
    lines.extend((!headings.is_empty()).then(|| format!("  id: {}", visible_line(&headings.join(" · ")))));
    for (choice, row) in choices(review).iter().zip(rows) {
        lines.push(visible_line(&format!("  {}: {}", choice.value, choice.label())).into());
        lines.extend(row.details.as_deref().map(quoted));
    }
    lines
}

fn change(proposal: &Proposal, field: &Field) -> String {
    let value = |name: &str, value: &serde_json::Value| {
        format!("\n    {}", visible_line(&format!("{name}: {value}")))
    };
    let (mark, state) = if proposal.changes(field) { ('*', "changed") } else { (' ', "unchanged") };
    let need = if field.required { ", required" } else { "" };
    let heading = format!("{mark} {} (key: {}, {state}{need})", field.label(), field.name);
    let mut text =
        format!("\n{}{}", visible_line(&heading), value(&proposal.current_label, proposal.current(field)));
    text.extend(field.default.iter().map(|proposed| value(&proposal.proposed_label, proposed)));
    text.extend(
        proposal.sources(field).iter().map(|(source, said)| value(&format!("Source {source}"), said)),
    );
    text
}

pub(super) fn dismiss(venue: Venue) -> InquireResult<Option<Outcome>> {
    Ok((venue.menu(vec![SKIP, DISMISS])? == DISMISS).then_some(Outcome::Cancelled))
}

pub(super) fn ask(review: &Review, venue: Venue) -> InquireResult<Option<Outcome>> {
    let proceed = match review.subject {
        Subject::Selection(_) => CHOOSE,
        Subject::Proposal(_) => EDIT,
        _ if review.form.fields().is_empty() => APPROVE,
        _ => FILL,
    };
    let mut offered = vec![SKIP, proceed, DECLINE];
    let mut ready = None;
    loop {
        let checked = match (venue.menu(offered)?, &review.subject) {
            (FILL, _) => return fill(&review.form, venue),
            (SEND, _) => return Ok(ready.map(Outcome::Accepted)),
            (CHOOSE, Subject::Selection(selection)) => review.form.check(&choose(review, selection)?),
            (EDIT, Subject::Proposal(proposal)) => {
                let (draft, included) = edit(review, proposal)?;
                review.form.check_changes(&draft, &included)
            }
            (choice, _) => return venue.outcome(choice),
        };
        note(&match &checked {
            Ok(content) => {
                format!("\nYour answer: {}", visible_line(&serde_json::json!(content).to_string()))
            }
            Err(problems) => format!("\nThis cannot be sent: {problems}."),
        });
        ready = checked.ok();
        offered = [SKIP].into_iter().chain(ready.as_ref().map(|_| SEND)).chain([proceed, DECLINE]).collect();
    }
}

fn choose(review: &Review, selection: &Selection) -> InquireResult<Content> {
    let choices = choices(review);
    let labels = choices.iter().map(|choice| visible_line(choice.label())).collect();
    let picked = if (selection.fewest, selection.most) == (1, 1) {
        vec![Select::new("Which one?", labels).with_page_size(PAGE).raw_prompt()?]
    } else {
        MultiSelect::new("Which ones?", labels).with_page_size(PAGE).raw_prompt()?
    };
    let ids = picked.iter().map(|option| choices[option.index].value.clone()).collect();
    Ok(Content::from_iter([(SELECTED.into(), ids)]))
}

type Draft = Vec<(String, String)>;

/// The draft, and the names of the fields that it includes.
fn edit<'a>(review: &'a Review, proposal: &Proposal) -> InquireResult<(Draft, Vec<&'a str>)> {
    let (mut included, optional): (Vec<_>, Vec<_>) =
        review.form.fields().iter().partition(|field| field.required);
    if !optional.is_empty() {
        let labels = optional.iter().map(|field| visible_line(field.label())).collect();
        let changed: Vec<_> = (0..optional.len()).filter(|at| proposal.changes(optional[*at])).collect();
        let picked = MultiSelect::new("Which fields are sent?", labels).with_default(&changed);
        included
            .extend(picked.with_page_size(PAGE).raw_prompt()?.iter().map(|option| optional[option.index]));
    }
    let mut draft = Draft::new();
    for field in &included {
        let entered = field::ask(field, &proposal.first_draft(field))?;
        draft.extend(entered.into_iter().map(|text| (field.name.clone(), text)));
    }
    Ok((draft, included.iter().map(|field| field.name.as_str()).collect()))
}
