//! A form's fields, each with the control that suits its kind.

use std::collections::HashSet;

use maud::{Markup, html};
use mayi_core::form::{Choice, Field, Form, Format, Kind};
use mayi_core::text::misleading;

use super::text;
use crate::page::draft::{Draft, control_name};

/// More options than this scroll, and get a filter.
pub(super) const FEW_OPTIONS: usize = 8;
/// A longer text gets a box that wraps, so that all of it is seen.
const SHORT_TEXT: usize = 60;

/// Every field of `form`. `scope` keeps its ids apart from those of other forms on the page.
pub(super) fn all(scope: &str, form: &Form, draft: &Draft) -> Markup {
    html! {
        .fields {
            @for (index, field) in form.fields().iter().enumerate() { (one(scope, index, field, draft)) }
        }
    }
}

/// The field at `index` of its form.
pub(super) fn one(scope: &str, index: usize, field: &Field, draft: &Draft) -> Markup {
    let (id, name) = (format!("field-{scope}-{index}"), control_name(index));
    Control { field, id, name, values: draft.values(field), problem: draft.problem(field) }.render()
}

struct Control<'a> {
    field: &'a Field,
    id: String,
    name: String,
    values: Vec<&'a str>,
    problem: Option<&'a str>,
}

/// A radio button or a checkbox.
struct Offer {
    value: String,
    label: Markup,
    chosen: bool,
}

impl Control<'_> {
    fn render(&self) -> Markup {
        match &self.field.kind {
            // Not a checkbox: an untouched one would send a "no" that nobody chose.
            Kind::Boolean => self.group("radio", self.yes_and_no()),
            Kind::One(choices) => self.group("radio", self.offers(choices)),
            Kind::Many(choices) => self.group("checkbox", self.offers(choices)),
            _ => html! {
                .field {
                    label.caption for=(self.id) { (self.caption()) }
                    (self.about())
                    .entry { (self.entry()) }
                    (self.problem())
                }
            },
        }
    }

    fn caption(&self) -> Markup {
        html! {
            (text::line(self.field.label())) " "
            @if self.field.required { span.need.required { "Required" } } @else { span.need { "Optional" } }
        }
    }

    fn about(&self) -> Markup {
        html! {
            .about id={ (self.id) "-about" } {
                @if let Some(description) = &self.field.description { p { (text::block(description.trim())) } }
                @if let Some(hint) = self.field.hint() { p.hint { (text::line(&hint)) } }
                @if matches!(self.field.kind, Kind::List) { p.hint { "One item on each line. An empty item is written as \"\"." } }
            }
        }
    }

    /// Always there, so that the script can fill it without touching what was typed.
    fn problem(&self) -> Markup {
        html! {
            p.problem id={ (self.id) "-problem" } {
                @if let Some(problem) = self.problem { "This field " (text::line(problem)) }
            }
        }
    }

    fn described_by(&self) -> String {
        format!("{0}-problem {0}-about", self.id)
    }

    fn invalid(&self) -> Option<&str> {
        self.problem.map(|_| "true")
    }

    fn entry(&self) -> Markup {
        let Field { kind, secret, required, .. } = self.field;
        // What cannot be read on screen is never filled in for the person, nor sent back to the browser.
        let value = if *secret { String::new() } else { self.values.join("\n") };
        let format = if let Kind::Text { format, .. } = kind { format.as_ref() } else { None };
        // A picker shows a value that it cannot hold as empty.
        let can_pick = value.is_empty() || self.field.check_draft(&[&value]).is_ok();
        // Browsers' other types change what is typed: `number` reads 12,50 as 1250, and `email` rewrites a domain.
        let (input, keys) = match (kind, format) {
            _ if *secret => ("password", None),
            (Kind::Number { .. }, _) => ("text", None),
            (_, Some(Format::Email)) => ("text", Some("email")),
            (_, Some(Format::Uri)) => ("text", Some("url")),
            (_, Some(Format::Date)) if can_pick => ("date", None),
            _ => ("text", None),
        };
        // The script turns it into a picker in local time. Without the script it is typed in RFC 3339.
        let moment = input == "text" && can_pick && matches!(format, Some(Format::DateTime));
        let is_number = matches!(kind, Kind::Number { .. });
        let is_roomy =
            (self.field.is_long_text() && !secret) || (!is_number && value.chars().count() > SHORT_TEXT);
        let long = value.contains(['\n', '\r']) || is_roomy;
        let required = required.then_some("true");
        html! {
            @if long || matches!(kind, Kind::List) {
                // A parser drops the first line break in a text area.
                textarea id=(self.id) name=(self.name) rows="3" autocomplete="off" spellcheck="false"
                    aria-required=[required] aria-invalid=[self.invalid()]
                    aria-describedby=(self.described_by()) { "\n" (value) }
            } @else {
                input.number[is_number] id=(self.id) name=(self.name) type=(input) inputmode=[keys] autocapitalize="off" value=(value) data-moment[moment]
                    autocomplete="off" spellcheck="false" aria-required=[required]
                    aria-invalid=[self.invalid()] aria-describedby=(self.described_by());
            }
            @if misleading(&value, false).next().is_some() {
                p.hint { "This was filled in with hidden characters: " (text::block(&value)) }
            }
        }
    }

    fn yes_and_no(&self) -> Vec<Offer> {
        let offer = |(value, label): (&str, &str)| Offer {
            value: value.into(),
            label: html! { (label) },
            chosen: self.values.contains(&value),
        };
        [("true", "Yes"), ("false", "No")].map(offer).into()
    }

    fn offers(&self, choices: &[Choice]) -> Vec<Offer> {
        let chosen: HashSet<_> = self.values.iter().copied().collect();
        let offer = |(place, choice): (usize, &Choice)| Offer {
            value: place.to_string(),
            label: text::line(choice.label()),
            chosen: chosen.contains(choice.text()),
        };
        choices.iter().enumerate().map(offer).collect()
    }

    fn group(&self, input: &str, mut offers: Vec<Offer>) -> Markup {
        let (long, single) = (offers.len() > FEW_OPTIONS, input == "radio");
        if single && !self.field.required && self.field.can_be_empty() {
            // A radio button cannot be switched off.
            let none = Offer { value: String::new(), label: html! { i { "No answer" } }, chosen: false };
            offers.insert(if long { 0 } else { offers.len() }, none);
        }
        if long {
            // What is chosen already must not lie out of sight.
            offers.sort_by_key(|offer| !offer.chosen);
        }
        html! {
            fieldset.field id=(self.id) role=[single.then_some("radiogroup")]
                aria-required=[(single && self.field.required).then_some("true")]
                aria-describedby=(self.described_by()) {
                legend.caption { (self.caption()) }
                (self.about())
                .options.long[long] {
                    @for Offer { value, label, chosen } in &offers {
                        label.option {
                            input type=(input) name=(self.name) value=(value) autocomplete="off"
                                checked[*chosen] aria-invalid=[self.invalid()];
                            (label)
                        }
                    }
                }
                (self.problem())
            }
        }
    }
}
