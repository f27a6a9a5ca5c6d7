//! One question: who asks, what, and then the controls or how it ended.

use std::time::SystemTime;

use jiff::Timestamp;
use maud::{Markup, html};
use mayi_core::text::visible_line;
use mayi_core::{Approval, Question};

use super::{View, approval, ending, extras, form, host_call, link, review, tally, text};
use crate::page::draft::Draft;
use crate::page::edit::Editor;
use crate::store::what_matches;
use crate::{Entry, State};

/// In characters.
const SUMMARY: usize = 120;

impl View<'_> {
    pub(super) fn card(&self, entry: &Entry, refused: Option<&Draft>) -> Markup {
        if entry.is_abridged {
            // A yes is offered only where the whole call is.
            return self.card_with(entry, || approval::refusals(&entry.id));
        }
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
        let is_theirs = self.visitor.reader.may_act_on(entry);
        let decidable = entry.settlement.is_none() && !entry.host_only && is_theirs;
        html! {
            article.card.open[decidable].uncollected[entry.status().state == State::Uncollected]
                data-id=(entry.id) data-seq=(entry.seq) data-kind=(entry.question.kind()) data-group=(group(entry))
                aria-labelledby={ "title-" (entry.id) } {
                (heading(entry))
                (self.body(entry, decidable))
                (tally::of(entry, self.visitor.reader.person()))
                @if entry.settlement.is_some() {
                    (ending::sentence(entry))
                    (self.take_back(entry))
                } @else if decidable {
                    form method="post" action=(self.urls.question(&entry.id)) {
                        input type="hidden" name="csrf" value=(self.visitor.csrf);
                        // Enter in a field presses the form's first button, and this one does nothing.
                        button type="submit" disabled hidden {}
                        (controls())
                    }
                } @else if !is_theirs {
                    p.ending { "You can follow this question. Others decide it." }
                } @else {
                    p.ending { "This question can only be answered in the host's dialog." }
                }
            }
        }
    }

    /// A card of the history, with its body behind a disclosure.
    pub(super) fn folded(&self, entry: &Entry, search: &str) -> Markup {
        html! {
            article.card.past data-id=(entry.id) aria-labelledby={ "title-" (entry.id) } {
                (heading(entry))
                @if let Some(found) = what_matches(entry, search) { p.match { b { "Matches " } (text::line(&found)) } }
                details { summary { "Details" } (self.body(entry, false)) }
                (tally::of(entry, None))
                (ending::sentence(entry))
            }
        }
    }

    fn body(&self, entry: &Entry, decidable: bool) -> Markup {
        let panel_url = || self.urls.question(&entry.id) + "/view";
        match &entry.question {
            _ if entry.is_abridged => html! {
                p.warning {
                    "This call is too long for a list. "
                    a href=(self.urls.question(&entry.id)) { @if decidable { "Read it whole, and decide" } @else { "Read it whole" } }
                }
            },
            Question::Approval(call) => html! { (approval::body(call)) (extras::body(call)) },
            Question::Form(asked) => form::body(asked, decidable),
            Question::Link(asked) => link::body(asked, entry.is_live()),
            Question::Review(asked) => review::body(asked, &panel_url(), decidable, entry.sent.as_ref()),
            Question::Display(shown) => review::display(shown, &panel_url()),
            _ => html! {},
        }
    }
}

pub(super) fn title(entry: &Entry) -> Markup {
    html! {
        @match &entry.question {
            Question::Approval(call) => (approval::title(call, &entry.server)),
            Question::Form(asked) => (form::title(asked, &entry.server)),
            Question::Link(asked) => (link::title(asked, &entry.server)),
            Question::Review(asked) => (review::title(asked)),
            Question::Display(shown) => (text::line(shown.heading())),
            other => (other.summary(&entry.server)),
        }
    }
}

/// What it is about, in one line. The styles draw it, so that a card's text has each value once.
pub(super) fn summary(entry: &Entry) -> Markup {
    let first_line = |text: &str| {
        visible_line(text.trim().lines().next().unwrap_or_default()).chars().take(SUMMARY).collect()
    };
    let line: String = match &entry.question {
        Question::Approval(call) => call.extras.edited().unwrap_or(&call.arguments).glimpse(SUMMARY),
        // An open card starts with its message.
        _ if entry.settlement.is_none() => String::new(),
        Question::Form(asked) if !form::is_titled_by_its_message(asked) => first_line(&asked.message),
        Question::Link(link) => link.parts()[1].into(),
        Question::Review(review) => first_line(&review.message),
        _ => String::new(),
    };
    html! { @if !line.is_empty() { p.summary dir="ltr" data-text=(line) {} } }
}

/// Cards of one server, caller and project stand together.
fn group(entry: &Entry) -> String {
    let extras = if let Question::Approval(call) = &entry.question { Some(&call.extras) } else { None };
    let name = match extras.and_then(|extras| extras.host_call.as_ref()) {
        Some(own) => format!("{} in {}", entry.host, own.project),
        None => match extras.and_then(|extras| extras.server_hint.as_ref()) {
            Some(hint) => format!("{} in {hint}", entry.server),
            None => entry.server.clone(),
        },
    };
    let caller = if entry.caller == "local" { String::new() } else { format!(", for {}", entry.caller) };
    visible_line(&(name + &caller)).into()
}

fn heading(entry: &Entry) -> Markup {
    html! {
        .heading {
            h2 id={ "title-" (entry.id) } { (title(entry)) }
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
                Some(_) => (ending::badge(entry)),
                None => (time_left(entry.expires_at)),
            }
            (summary(entry))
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
