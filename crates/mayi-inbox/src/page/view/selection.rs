//! The options of a selection, as a table.

use std::collections::HashSet;

use maud::{Markup, html};
use mayi_core::Content;
use mayi_core::form::{Form, Kind};
use mayi_core::review::{SELECTED, Selection};

use super::field::FEW_OPTIONS;
use super::text;
use crate::page::draft::{Draft, control_name};

pub(super) fn table(id: &str, form: &Form, selection: &Selection, draft: &Draft) -> Markup {
    let [field] = form.fields() else { return html! {} };
    let Kind::Many(choices) = &field.kind else { return html! {} };
    let Selection { headings, rows, fewest, most, .. } = selection;
    let chosen: HashSet<_> = draft.values(field).into_iter().collect();
    let input = if (*fewest, *most) == (1, 1) { "radio" } else { "checkbox" };
    let problem_id = format!("field-{id}-problem");
    html! {
        .fields {
            fieldset.field aria-describedby=(problem_id) {
                legend.caption {
                    bdi {
                        @match (fewest, most) {
                            (1, 1) => "Choose one",
                            (0, _) => { "Choose up to " (most) }
                            _ if fewest == most => { "Choose " (most) }
                            _ => { "Choose " (fewest) " to " (most) }
                        }
                    }
                }
                .rows.searchable[rows.len() > FEW_OPTIONS] {
                    table {
                        @if !headings.is_empty() {
                            thead { tr { td {} @for heading in headings { th scope="col" { (text::block(heading)) } } } }
                        }
                        tbody {
                            @for (place, (row, choice)) in rows.iter().zip(choices).enumerate() {
                                tr {
                                    td {
                                        input type=(input) name=(control_name(0)) value=(place) autocomplete="off"
                                            aria-label=(choice.label()) checked[chosen.contains(choice.text())];
                                    }
                                    @for (column, cell) in row.cells.iter().enumerate() {
                                        td {
                                            (text::block(cell))
                                            @if let (0, Some(details)) = (column, &row.details) {
                                                p.hint { (text::block(details)) }
                                            }
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
                p.problem id=(problem_id) {
                    @if let Some(problem) = draft.problem(field) { "Your choice " (text::line(problem)) }
                }
            }
        }
    }
}

/// The options, once none can be chosen any more, with a mark on those that were `sent`.
pub(super) fn offered(
    form: &Form,
    Selection { headings, rows, .. }: &Selection,
    sent: Option<&Content>,
) -> Markup {
    let Some(Kind::Many(choices)) = form.fields().first().map(|field| &field.kind) else { return html! {} };
    let chosen = sent.and_then(|sent| sent.get(SELECTED)?.as_array());
    html! {
        .rows.offered tabindex="0" role="group" aria-label="The options that were offered" {
            table {
                @if !headings.is_empty() {
                    thead { tr { @for heading in headings { th scope="col" { (text::block(heading)) } } @if chosen.is_some() { td {} } } }
                }
                tbody {
                    @for (row, choice) in rows.iter().zip(choices) {
                        @let is_chosen = chosen.is_some_and(|chosen| chosen.contains(&choice.value));
                        tr.chosen[is_chosen] {
                            @for cell in &row.cells { td { (text::block(cell)) } }
                            @if chosen.is_some() { td { @if is_chosen { b { "✓ Chosen" } } } }
                        }
                    }
                }
            }
        }
    }
}
