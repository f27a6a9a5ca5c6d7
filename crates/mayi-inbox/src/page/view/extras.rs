//! The parts of an approval's card besides yes and no: the preview, the editor and the grants on offer.

use maud::{Markup, html};
use mayi_core::Approval;
use mayi_core::extras::{DiffLine, GrantOffer, Preview, Span, changed};

use super::{approval, fold, text};
use crate::Entry;
use crate::page::draft::control_name;
use crate::page::edit::Editor;

/// What follows the arguments: the preview and, once there is one, the edit.
pub(super) fn body(call: &Approval) -> Markup {
    html! {
        @if let Some(change) = &call.extras.redefinition {
            p.warning { b { (change.headline()) } }
            @if let Some(lines) = Preview::new(&call.tool, Ok(change.diff.clone())).diff() {
                (diff(html! { b { "What the server says of it" } }, &lines))
            }
        }
        @if let Some(edited) = call.extras.edited() {
            @let names = changed(&call.arguments, edited).join(", ");
            p.description {
                b { "Approved with these arguments instead" }
                @if !names.is_empty() { " (changed: " (text::line(&names)) ")" }
            }
            (approval::values(edited))
        } @else if let Some(shown) = &call.extras.preview {
            (preview(shown))
        }
    }
}

fn preview(preview: &Preview) -> Markup {
    let tool = html! { code { (text::line(&preview.tool)) } };
    if preview.failed {
        return html! { p.warning { b { "No preview from " (tool) ": " } (text::block(&preview.text)) } };
    }
    let caption = html! { b { "Preview" } " from " (tool) ", when the call was made" };
    if let Some(lines) = preview.diff() {
        return diff(caption, &lines);
    }
    html! {
        figure.preview {
            figcaption { span { (caption) } }
            .lines {
                @if preview.text.trim().is_empty() {
                    .aside { "The result has no text." }
                } @else {
                    div { (fold::block(&preview.text)) }
                }
            }
        }
    }
}

pub(super) fn diff(caption: Markup, lines: &[(DiffLine, &str)]) -> Markup {
    let count = |wanted| lines.iter().filter(|(kind, _)| *kind == wanted).count();
    html! {
        figure.preview {
            figcaption {
                span { (caption) }
                span {
                    span.badge.yes { "+" (count(DiffLine::Added)) } " "
                    span.badge.no { "−" (count(DiffLine::Removed)) }
                }
            }
            (fold::list(lines, "lines", diff_lines))
        }
    }
}

fn diff_lines(lines: &[(DiffLine, &str)]) -> Markup {
    html! {
        .lines {
            @for (kind, line) in lines {
                @match kind {
                    DiffLine::Added => ins { (text::block(line)) },
                    DiffLine::Removed => del { (text::block(line)) },
                    DiffLine::Kept => div { (text::block(line)) },
                    _ => .aside { (text::block(line)) },
                }
            }
        }
    }
}

/// Each has buttons of its own, behind a disclosure, so that Approve means one thing only.
pub(super) fn controls(entry: &Entry, call: &Approval, editor: &Editor<'_>) -> Markup {
    html! {
        @if call.extras.edit.is_some() {
            details.extra open[editor.boxes.iter().any(|slot| !slot.problem.is_empty())] {
                summary { "Edit the arguments" }
                .fields { @for index in 0..editor.boxes.len() { (slot(&entry.id, editor, index)) } }
                .offer {
                    p.consequence {
                        "The rules are applied to your version too, and the agent is told what you changed."
                        @if call.extras.preview.is_some() { " The preview does not show your changes." }
                        @if !editor.too_long.is_empty() {
                            " Too long to edit here: " (text::line(&editor.too_long.join(", "))) "."
                        }
                    }
                    button.primary name="decision" value="edit" data-done="Approved as edited." {
                        "Approve as edited"
                    }
                }
            }
        }
        @if let Some(offer) = &call.extras.grant { (grants(offer)) }
    }
}

fn grants(offer: &GrantOffer) -> Markup {
    let is_lasting = offer.spans.contains(&Span::Always);
    html! {
        details.extra.granting {
            summary { @if is_lasting { "Always allow calls like this" } @else { "Stop asking for a while" } }
            fieldset.field {
                legend.caption { "Run this call, and allow" }
                .options {
                    @for scope in offer.choices() {
                        label.option {
                            input type="radio" name="scope" value=(scope.name) autocomplete="off"
                                checked[scope.is_default];
                            (text::line(&scope.sentence()))
                        }
                    }
                }
            }
            .offer {
                p.consequence.whole { "Denials and risk checks still apply. Revoke it under Grants." }
                @for span in &offer.spans {
                    @if *span == Span::Always {
                        button.primary name="decision" value="always" data-done="Always allowed." { "Always allow" }
                    } @else {
                        button name="decision" value=(span.name()) data-done={ "Granted " (span) "." } {
                            "Grant " (span)
                        }
                    }
                }
            }
        }
    }
}

fn slot(question: &str, editor: &Editor<'_>, index: usize) -> Markup {
    let (slot, control) = (&editor.boxes[index], control_name(index));
    let id = format!("{question}-{control}");
    html! {
        .field {
            label.caption for=(id) {
                (text::line(slot.name)) " "
                span.need { @if slot.is_text { "text" } @else { "JSON" } @if !slot.is_given { ", not given" } }
            }
            .entry {
                textarea id=(id) name=(control) spellcheck="false" autocomplete="off" dir="ltr"
                    data-line[slot.is_text && !slot.text.contains('\n')]
                    aria-describedby={ (id) "-problem" } aria-invalid=[(!slot.problem.is_empty()).then_some("true")] {
                    // HTML drops a first line break.
                    "\n" (slot.text)
                }
            }
            p.problem id={ (id) "-problem" } { @if !slot.problem.is_empty() { (text::line(&slot.problem)) } }
        }
    }
}
