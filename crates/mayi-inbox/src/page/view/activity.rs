//! What the agents did: a plot of their calls over time, and the calls themselves.

use std::time::SystemTime;

use maud::{Markup, html};

use super::card::moment;
use super::layout::Tab;
use super::{View, text};
use crate::page::activity::{Period, ROWS};
use crate::store::{Activity, CallPath, CallRow};

/// In the plot's own units. A bar is 10 wide.
const HEIGHT: f64 = 100.0;

fn label(path: CallPath) -> &'static str {
    match path {
        CallPath::Unasked => "ran unasked",
        CallPath::Approved => "approved",
        CallPath::Stopped => "stopped",
    }
}

impl View<'_> {
    pub(in crate::page) fn activity(&self, period: Period, start: SystemTime, activity: &Activity) -> Markup {
        let url = |period: Period| self.urls.to(&format!("activity?period={}", period.name()));
        let shown = &activity.rows[..activity.rows.len().min(ROWS)];
        let content = html! {
            .periods role="group" aria-label="Period" {
                @for choice in Period::ALL {
                    a.button href=(url(choice)) aria-current=[(choice == period).then_some("true")] {
                        "Last " (choice.name())
                    }
                }
            }
            @if shown.is_empty() {
                .empty { h2 { "No calls in the last " (period.name()) } }
            } @else {
                (plot(start, &activity.counts))
                ol.calls.card { @for row in shown { (self.call(row)) } }
            }
            @if let Some(last) = shown.last().filter(|_| activity.rows.len() > ROWS) {
                a.button href={ (url(period)) "&before=" (last.seq) } { "Older" }
            }
            p.hint {
                "Calls that a rule or a read-only hint lets through are listed only if the config has "
                code { "record = \"all\"" } " under " code { "[settings]" } "."
            }
        };
        self.frame("Activity", Some(Tab::Activity), html! { #live { (content) } })
    }

    pub(super) fn call(&self, row: &CallRow) -> Markup {
        let (tone, outcome) = match row.outcome.as_str() {
            "succeeded" => ("yes", "Succeeded"),
            "failed" => ("no", "Failed"),
            "unknown" => ("", "Result not seen"),
            "blocked" => ("no", "Blocked"),
            "declined" => ("no", "Declined"),
            "cancelled" => ("", "Cancelled"),
            _ => ("", "Unanswered"),
        };
        html! {
            li {
                p { code { (text::line(&row.tool)) } " on " (text::line(&row.server)) }
                span class={ "badge " (tone) } { (outcome) }
                @if !row.arguments.is_empty() { p.glimpse { (text::line(&row.arguments)) } }
                p.origin {
                    (moment(row.at)) " · "
                    @if row.question.is_empty() {
                        (text::line(&row.why))
                    } @else {
                        a href=(self.urls.question(&row.question)) { (text::line(&row.why)) }
                    }
                }
            }
        }
    }
}

/// Stacked bars. It is SVG since the page's policy allows no inline style.
fn plot(start: SystemTime, counts: &[[i64; 3]]) -> Markup {
    let tallest = counts.iter().map(|bar| bar.iter().sum::<i64>()).max().unwrap_or(0).max(1);
    let height = |count: i64| count as f64 * HEIGHT / tallest as f64;
    html! {
        figure.plot.card {
            figcaption {
                @for (column, path) in CallPath::ALL.into_iter().enumerate() {
                    span class=(path.name()) {
                        b { (counts.iter().map(|bar| bar[column]).sum::<i64>()) } " " (label(path))
                    }
                }
            }
            p.scale { (tallest) @if tallest == 1 { " call" } @else { " calls" } }
            svg viewBox={ "0 0 " (counts.len() * 10) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                aria-label="Calls over time" {
                @for (place, bar) in counts.iter().enumerate() {
                    @for (column, path) in CallPath::ALL.into_iter().enumerate().filter(|(it, _)| bar[*it] > 0) {
                        rect class=(path.name()) x=(place * 10 + 1) width="8" height=(height(bar[column]))
                            y=(HEIGHT - height(bar[..=column].iter().sum())) {
                            title { (bar[column]) " " (label(path)) }
                        }
                    }
                }
            }
            p.axis { (moment(start)) span { "now" } }
        }
    }
}
