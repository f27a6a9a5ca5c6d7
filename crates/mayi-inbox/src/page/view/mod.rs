//! The HTML of each page.

mod accounts;
mod activity;
mod approval;
mod card;
mod ending;
mod extras;
mod field;
mod fold;
mod form;
mod grants;
mod history;
mod host_call;
mod layout;
mod link;
mod proposal;
mod recent;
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
use super::viewer::{Page, Waiting};
use crate::Entry;

/// Renders for one visitor.
pub(super) struct View<'a> {
    pub(super) urls: &'a Urls,
    pub(super) visitor: &'a Visitor,
}

impl View<'_> {
    pub(super) fn waiting(&self, waiting: &Waiting) -> Markup {
        let open = &waiting.page;
        let content = html! {
            #cards data-source=(self.urls.to(&format!("cards?after={}", open.after))) {
                @for entry in &open.entries { (self.card(entry, None)) }
            }
            .empty {
                h2 { @if open.after > 0 { "No later questions" } @else { "Nothing is waiting" } }
                p { "When an agent needs your decision, it appears here." }
            }
            (self.pages(open))
            (self.recent(waiting))
        };
        self.frame("Waiting for you", Some(Tab::Waiting), content)
    }

    fn pages(&self, open: &Page) -> Markup {
        html! {
            #pages {
                @if open.after > 0 { a.button href=(self.urls.waiting()) { "Oldest questions" } }
                @if let Some(seq) = open.next {
                    a.button href={ (self.urls.waiting()) "?after=" (seq) } { "Later questions" }
                }
            }
        }
    }

    /// The cards that a tab lacks, with the ids of all that were open at the same moment.
    pub(super) fn update(&self, waiting: &Waiting) -> Markup {
        html! {
            div data-open=(waiting.ids) {
                @for entry in &waiting.page.entries { (self.card(entry, None)) }
                (self.pages(&waiting.page))
                (self.recent(waiting))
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
