//! The parts of a card that belong to a server's form.

use maud::{Markup, html};
use mayi_core::FormQuestion;
use mayi_core::form::{Field, Form, Kind, PlainAnswer};
use serde_json::Value;

use super::{field, text};
use crate::page::draft::Draft;

/// A longer message would not read as a title.
const LONGEST_TITLE: usize = 120;

/// The two answers of a question that needs one of them.
fn two_answers(form: &Form) -> Option<Vec<PlainAnswer>> {
    form.plain_answers()
        .filter(|answers| answers.len() == 2 && form.fields().iter().all(|field| field.required))
}

/// Whether the form is that of `elicit_confirm`, whose field says nothing more than its buttons.
fn is_own_confirmation(form: &Form) -> bool {
    two_answers(form).is_some_and(|answers| {
        answers
            .iter()
            .map(|it| it.content.get("value").and_then(Value::as_str))
            .eq([Some("ok"), Some("cancel")])
    })
}

pub(super) fn is_titled_by_its_message(asked: &FormQuestion) -> bool {
    let message = asked.message.trim();
    is_own_confirmation(&asked.form)
        && !message.contains('\n')
        && (1..=LONGEST_TITLE).contains(&message.chars().count())
}

pub(super) fn title(asked: &FormQuestion, server: &str) -> Markup {
    html! {
        @if is_titled_by_its_message(asked) { (text::line(asked.message.trim())) }
        @else { code { (text::line(server)) } " has a question" }
    }
}

/// Once the form is closed, only what was asked is left to show.
pub(super) fn body(asked: &FormQuestion, decidable: bool) -> Markup {
    let fields = asked.form.fields();
    html! {
        @if !is_titled_by_its_message(asked) { (text::message(&asked.message)) }
        @if !decidable && !fields.is_empty() && !is_own_confirmation(&asked.form) {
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
    if let (Some(answers), [field]) = (two_answers(&asked.form), asked.form.fields()) {
        return buttons(server, field, &answers, is_own_confirmation(&asked.form));
    }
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

/// One button for each answer. Only a true yes is drawn as the main one.
fn buttons(server: &str, field: &Field, answers: &[PlainAnswer], is_own: bool) -> Markup {
    let is_yes_or_no = is_own || field.kind == Kind::Boolean;
    let mut answers: Vec<_> = answers.iter().enumerate().collect();
    let meaning =
        answers.first().filter(|(_, yes)| is_own && yes.label != "OK").map(|(_, yes)| yes.label.clone());
    if is_yes_or_no {
        answers.reverse();
    }
    html! {
        @if !is_own {
            .field.asked {
                p.caption { (text::line(field.label())) }
                @if let Some(description) = &field.description { p.about { (text::block(description.trim())) } }
            }
        }
        p.consequence {
            @if !is_own { "Your answer goes to " b { (text::line(server)) } "." }
            // The agent words the buttons, and could word them the wrong way round.
            @if let Some(yes) = meaning { q { (text::line(&yes)) } " tells the agent yes." }
        }
        .choices {
            button.quiet name="decision" value="cancel" title="Close it without an answer." data-done="Dismissed." { "Dismiss" }
            @for (index, answer) in answers {
                button.primary[is_yes_or_no && index == 0] name="decision" value={ "answer-" (index) } data-done="Answered." {
                    (text::line(&answer.label))
                }
            }
        }
    }
}
