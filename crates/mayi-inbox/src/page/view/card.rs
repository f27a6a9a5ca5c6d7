//! One question: who asks, what, and then the controls or how it ended.

use std::time::SystemTime;

use jiff::Timestamp;
use maud::{Markup, html};
use mayi_core::{Approval, Question};

use super::ending::{self, is_uncollected};
use super::{View, approval, extras, form, host_call, link, review, tally, text};
use crate::Entry;
use crate::page::draft::Draft;
use crate::page::edit::Editor;

impl View<'_> {
    pub(super) fn card(&self, entry: &Entry, refused: Option<&Draft>) -> Markup {
        self.card_with(entry, || controls(entry, refused))
    }

    /// A call's page, with the edit that has just been refused.
    pub(in crate::page) fn refused_edit(
        &self,
        entry: &Entry,
        call: &Approval,
        editor: &Editor<'_>,
    ) -> Markup {
        self.frame("Question", None, self.card_with(entry, || call_controls(entry, call, editor)))
    }

    fn card_with(&self, entry: &Entry, controls: impl FnOnce() -> Markup) -> Markup {
        let decidable = entry.settlement.is_none() && !entry.host_only;
        html! {
            article.card.open[decidable].uncollected[is_uncollected(entry)]
                data-id=(entry.id) data-seq=(entry.seq) data-kind=(entry.question.kind())
                aria-labelledby={ "title-" (entry.id) } {
                (heading(entry))
                (self.body(entry, decidable))
                (tally::of(entry, self.visitor.reader.person()))
                @if let Some(settlement) = &entry.settlement {
                    (ending::sentence(entry, settlement))
                } @else if decidable {
                    form method="post" action=(self.urls.question(&entry.id)) {
                        input type="hidden" name="csrf" value=(self.visitor.csrf);
                        // Enter in a field presses the form's first button, and this one does nothing.
                        button type="submit" disabled hidden {}
                        (controls())
                    }
                } @else {
                    p.ending { "This question can only be answered in the host's dialog." }
                }
            }
        }
    }

    /// A card of the history, with its body behind a disclosure.
    pub(super) fn folded(&self, entry: &Entry) -> Markup {
        html! {
            article.card.past data-id=(entry.id) aria-labelledby={ "title-" (entry.id) } {
                (heading(entry))
                details { summary { "Details" } (self.body(entry, false)) }
                (tally::of(entry, None))
                @if let Some(settlement) = &entry.settlement { (ending::sentence(entry, settlement)) }
            }
        }
    }

    fn body(&self, entry: &Entry, decidable: bool) -> Markup {
        let panel_url = || self.urls.question(&entry.id) + "/view";
        match &entry.question {
            Question::Approval(call) => html! { (approval::body(call)) (extras::body(call)) },
            Question::Form(asked) => form::body(asked, decidable),
            Question::Link(asked) => link::body(asked, entry.is_live()),
            Question::Review(asked) => review::body(asked, &panel_url(), decidable),
            Question::Display(shown) => review::display(shown, &panel_url()),
            _ => html! {},
        }
    }
}

fn heading(entry: &Entry) -> Markup {
    html! {
        .heading {
            h2 id={ "title-" (entry.id) } {
                @match &entry.question {
                    Question::Approval(call) => (approval::title(call, &entry.server)),
                    Question::Form(_) => (form::title(&entry.server)),
                    Question::Link(asked) => (link::title(asked, &entry.server)),
                    Question::Review(asked) => (review::title(asked)),
                    Question::Display(shown) => (text::line(shown.heading())),
                    other => (other.summary(&entry.server)),
                }
            }
            p.origin {
                @if !entry.host.is_empty() {
                    // A call is the host's own request. A form or a link is the server's.
                    @match entry.question {
                        Question::Approval(_) | Question::Review(_) => "Asked by ",
                        Question::Display(_) => "Shown by ",
                        _ => "While serving ",
                    }
                    b { (text::line(&entry.host)) } " · "
                }
                @if entry.caller != "local" { "Caller " b { (text::line(&entry.caller)) } " · " }
                @if let Some(person) = &entry.person { "For " b { (text::line(person)) } " · " }
                (moment(entry.asked_at)) " · " span.id { (entry.id) }
            }
            @match &entry.settlement {
                Some(settlement) => (ending::badge(entry, &settlement.outcome)),
                None => (time_left(entry.expires_at)),
            }
        }
    }
}

fn controls(entry: &Entry, refused: Option<&Draft>) -> Markup {
    match &entry.question {
        Question::Approval(call) => call_controls(entry, call, &Editor::of(call)),
        Question::Form(asked) => form::controls(&entry.id, &entry.server, asked, refused),
        Question::Link(asked) => link::controls(asked),
        Question::Review(asked) => review::controls(&entry.id, asked, refused),
        Question::Display(_) => review::dismiss(),
        _ => html! {},
    }
}

fn call_controls(entry: &Entry, call: &Approval, editor: &Editor<'_>) -> Markup {
    html! {
        @if let Some(own) = &call.extras.host_call { (host_call::note(own)) }
        (approval::controls(&entry.id))
        (extras::controls(entry, call, editor))
    }
}

/// The script counts it down.
pub(super) fn time_left(end: SystemTime) -> Markup {
    let end = timestamp(end);
    html! { time.badge.left datetime=(format!("{end:.3}")) { "until " (end.strftime("%H:%M UTC")) } }
}

/// The script rewrites it in the visitor's time zone.
pub(super) fn moment(time: SystemTime) -> Markup {
    let time = timestamp(time);
    html! { time.moment datetime=(format!("{time:.3}")) { (time.strftime("%Y-%m-%d %H:%M UTC")) } }
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or(Timestamp::MAX)
}
