//! The history: its search form, its figures and its cards.

use maud::{Markup, html};

use super::View;
use super::layout::Tab;
use crate::page::search::{Found, OUTCOMES, Search};
use crate::page::urls::escape;
use crate::store::Summary;

impl View<'_> {
    pub(in crate::page) fn history(&self, found: &Found) -> Markup {
        let is_search = found.search.given().next().is_some();
        let kept: String =
            found.search.given().map(|(name, value)| format!("{name}={}&", escape(value))).collect();
        let content = html! {
            (self.search_form(&found.search))
            #live {
                @if found.summary.total > 0 { (figures(&found.summary)) }
                @for entry in &found.entries { (self.folded(entry, &found.search.text)) }
                @if found.entries.is_empty() {
                    .empty {
                        @if is_search {
                            h2 { "Nothing matches" }
                            p { "Words and names must match whole. Punctuation is not searched." }
                        } @else {
                            h2 { "No history yet" }
                            p { "Questions are kept here once they are decided or have lapsed." }
                        }
                    }
                }
                @if let Some(seq) = found.older {
                    a.button href=(self.urls.to(&format!("history?{kept}before={seq}"))) { "Older" }
                }
            }
        };
        self.frame("History", Some(Tab::History), content)
    }

    fn search_form(&self, search: &Search) -> Markup {
        let field = |label: &str, kind: &str, name: &str, value: &str| {
            html! { label { (label) input type=(kind) name=(name) value=(value) autocomplete="off"; } }
        };
        html! {
            form.plain.search role="search" action=(self.urls.to("history")) {
                .words {
                    input type="search" name="text" value=(search.text) aria-label="Words" maxlength="200"
                        placeholder="Words in a question, its arguments or a reason";
                    button { "Search" }
                }
                details open[search.given().any(|(name, _)| name != "text")] {
                    summary { "Filters" }
                    .filters {
                        (field("Server", "text", "server", &search.server))
                        (field("Tool", "text", "tool", &search.tool))
                        (field("Caller", "text", "caller", &search.caller))
                        (field("Person", "text", "person", &search.person))
                        label {
                            "Outcome"
                            select name="outcome" {
                                option value="" { "any" }
                                @for outcome in OUTCOMES { option value=(outcome) selected[search.outcome == outcome] { @if outcome == "accepted" { "approved or answered" } @else { (outcome) } } }
                            }
                        }
                        (field("From (UTC)", "date", "from", &search.from))
                        (field("To (UTC)", "date", "to", &search.to))
                    }
                }
            }
        }
    }
}

fn figures(summary: &Summary) -> Markup {
    let all = [
        (if summary.partial { "Newest matches" } else { "Questions" }, summary.total.to_string()),
        ("Approved or answered", summary.accepted.to_string()),
        ("Declined", summary.declined.to_string()),
        ("Cancelled", summary.cancelled.to_string()),
        ("Unanswered", summary.unanswered.to_string()),
        ("Median time", span(summary.median_ms)),
        ("90% within", span(summary.p90_ms)),
    ];
    html! {
        ul.figures aria-label="Counts and time to decision" {
            @for (name, value) in all { li { b { (value) } " " (name) } }
        }
    }
}

fn span(ms: Option<i64>) -> String {
    match ms.map(|ms| (ms + 999) / 1_000) {
        None => "–".into(),
        Some(seconds @ ..120) => format!("{seconds} s"),
        Some(seconds @ ..7_200) => format!("{} min", seconds / 60),
        Some(seconds) => format!("{} h", seconds / 3_600),
    }
}
