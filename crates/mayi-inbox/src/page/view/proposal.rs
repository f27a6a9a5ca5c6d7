//! A proposal: for each field, what it is now beside what it would become.

use maud::{Markup, html};
use mayi_core::Content;
use mayi_core::form::{Field, Form, Kind};
use mayi_core::review::Proposal;
use serde_json::Value;

use super::{field, text};
use crate::page::draft::{Draft, INCLUDE};

pub(super) fn grid(id: &str, form: &Form, proposal: &Proposal, draft: &Draft) -> Markup {
    html! {
        .changes {
            p.hint { "Only the ticked fields are sent. You can edit any value." }
            @for (index, field) in form.fields().iter().enumerate() {
                @let current = proposal.current(field);
                .change.differs[proposal.changes(field)] data-current=(posted(field, current)) {
                    label.include {
                        input type="checkbox" name=(INCLUDE) value=(index) autocomplete="off"
                            checked[draft.includes(field)] disabled[field.required];
                        b { (text::line(field.label())) }
                        @if field.required { span.need.required { "Required" } }
                        span.badge { @if current.is_null() { "New" } @else { "Changed" } }
                    }
                    .now { p.column { (text::line(&proposal.current_label)) } p.value { (shown(field, current)) } }
                    .next {
                        p.column { (text::line(&proposal.proposed_label)) }
                        (field::one(id, index, field, draft))
                        @for (source, value) in proposal.sources(field) {
                            p.source data-posted=(posted(field, value)) {
                                span { b { (text::line(source)) } ": " (shown(field, value)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// What was proposed and, for as long as that is kept, what was `sent`.
pub(super) fn offered(form: &Form, proposal: &Proposal, sent: Option<&Content>) -> Markup {
    html! {
        .rows.offered tabindex="0" role="group" aria-label="What was proposed" {
            table {
                thead {
                    tr {
                        td {}
                        th scope="col" { (text::line(&proposal.current_label)) }
                        th scope="col" { (text::line(&proposal.proposed_label)) }
                        @if sent.is_some() { th scope="col" { "Sent" } }
                    }
                }
                tbody {
                    @for field in form.fields() {
                        tr {
                            th scope="row" { (text::line(field.label())) }
                            td { (shown(field, proposal.current(field))) }
                            td { (shown(field, proposal.proposed(field))) }
                            @match sent.map(|sent| sent.get(&field.name)) {
                                Some(Some(value)) => td.chosen { (shown(field, value)) },
                                Some(None) => td { i { "Left out" } },
                                None => {},
                            }
                        }
                    }
                }
            }
        }
    }
}

fn shown(field: &Field, value: &Value) -> Markup {
    let words = field.words_for(value);
    html! { @if words.is_empty() { i { "Empty" } } @else { (text::block(&words)) } }
}

/// What the field's controls post when they hold `value`, as a JSON list, for the script.
fn posted(field: &Field, value: &Value) -> String {
    let texts = field.draft_of(value);
    match &field.kind {
        Kind::One(choices) | Kind::Many(choices) => {
            let place = |text: &String| choices.iter().position(|choice| choice.text() == text);
            Value::from_iter(texts.iter().map(|text| place(text).map_or("none".into(), |at| at.to_string())))
        }
        _ => texts.into(),
    }
    .to_string()
}
