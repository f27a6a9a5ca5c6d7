//! The HTML of each page.

mod approval;
mod card;
mod ending;
mod extras;
mod field;
mod form;
mod grants;
mod history;
mod layout;
mod link;
mod proposal;
mod review;
mod selection;
mod tally;
mod text;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use mayi_core::Link;

use self::layout::Tab;
use super::Visitor;
use super::draft::Draft;
use super::urls::Urls;
use crate::Entry;

/// Renders for one visitor.
pub(super) struct View<'a> {
    pub(super) urls: &'a Urls,
    pub(super) visitor: &'a Visitor,
}

impl View<'_> {
    pub(super) fn waiting(&self, open: &[Entry]) -> Markup {
        let content = html! {
            #cards data-source=(self.urls.to("cards")) { @for entry in open { (self.card(entry, None)) } }
            .empty {
                h2 { "Nothing is waiting" }
                p { "When an agent needs your decision, it appears here." }
            }
        };
        self.frame("Waiting for you", Some(Tab::Waiting), content)
    }

    /// The cards past `after` and the votes on the others, with the ids of all that were open at the same moment.
    pub(super) fn update(&self, open: &[Entry], after: i64) -> Markup {
        let ids: Vec<_> = open.iter().map(|entry| entry.id.as_str()).collect();
        html! {
            div data-open=(ids.join(" ")) {
                @for entry in open.iter().filter(|entry| entry.seq > after) { (self.card(entry, None)) }
                @for entry in open.iter().filter(|entry| entry.seq <= after) {
                    (tally::of(entry, self.visitor.reader.person()))
                }
            }
        }
    }

    /// One question, with the draft of its form if that has just been refused.
    pub(super) fn question(&self, entry: &Entry, refused: Option<&Draft>) -> Markup {
        self.frame("Question", None, self.card(entry, refused))
    }

    /// Where a browser without the script lands after its consent: no redirect may leave the inbox.
    pub(super) fn agreed(&self, agreed: &Link) -> Response {
        let content = html! {
            p { "Your consent is recorded. The link opens in a new tab." }
            (link::anchor(agreed, "Go to the link")) " "
            a.button href=(self.urls.waiting()) { "Back to the inbox" }
        };
        notice(self.urls, StatusCode::OK, "Agreed", content)
    }
}

/// A page that only says something.
pub(super) fn notice(urls: &Urls, status: StatusCode, title: &str, content: Markup) -> Response {
    let body = html! { main.notice { h1 { (title) } (content) } };
    (status, Html(layout::document(urls, title, html! {}, body).into_string())).into_response()
}

pub(super) fn problem(urls: &Urls, status: StatusCode, title: &str, detail: &str) -> Response {
    let content = html! { p #problem { (detail) } a.button href=(urls.waiting()) { "Back to the inbox" } };
    notice(urls, status, title, content)
}
