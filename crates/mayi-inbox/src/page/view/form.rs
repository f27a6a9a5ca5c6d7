//! The parts of a card that belong to a server's form.

use maud::{Markup, html};
use mayi_core::FormQuestion;

use super::{field, text};
use crate::page::draft::Draft;

pub(super) fn title(server: &str) -> Markup {
    html! { code { (text::line(server)) } " has a question" }
}

/// Once the form is closed, only what was asked is left to show.
pub(super) fn body(asked: &FormQuestion, decidable: bool) -> Markup {
    let fields = asked.form.fields();
    html! {
        (text::message(&asked.message))
        @if !decidable && !fields.is_empty() {
            p.description {
                b { "Fields: " }
                @for (index, field) in fields.iter().enumerate() {
                    @if index > 0 { ", " }
                    (text::line(field.label()))
                }
            }
        }
    }
}

pub(super) fn controls(id: &str, server: &str, asked: &FormQuestion, refused: Option<&Draft>) -> Markup {
    let defaults = Draft::of_defaults(&asked.form);
    let draft = refused.unwrap_or(&defaults);
    html! {
        @if let Some(secret) = asked.form.secret_field() {
            p.warning {
                b { "This form asks for a secret: " (text::line(secret.label())) ". " }
                "Servers are not meant to ask for one in a form. Enter it only if you trust " (text::line(server))
                ", which receives it as typed. mayi stores it encrypted, and erases it on delivery."
            }
        }
        @if !asked.form.fields().is_empty() { (field::all(id, &asked.form, draft)) }
        p.consequence {
            @if draft.is_refused() {
                b.problem { "Not sent. Correct the marked fields." }
            } @else {
                "Your answer goes to " b { (text::line(server)) } "."
            }
        }
        .choices {
            button.quiet name="decision" value="cancel" formnovalidate title="Dismiss without deciding." { "Cancel" }
            button name="decision" value="decline" formnovalidate { "Decline" }
            button.primary name="decision" value="approve" data-done="Answered." {
                @if asked.form.fields().is_empty() { "Accept" } @else { "Send" }
            }
        }
    }
}
