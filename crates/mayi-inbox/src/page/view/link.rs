//! The parts of a card that belong to a link. Before consent its URL is only text, so nothing fetches it.

use maud::{Markup, html};
use mayi_core::{Link, Stage};

use super::text;

pub(super) fn title(link: &Link, server: &str) -> Markup {
    html! {
        code { (text::line(server)) }
        @match link.stage {
            Stage::Retry => " says the step is not finished",
            Stage::Waiting => " is waiting for you to finish",
            _ => " asks you to open a link",
        }
    }
}

pub(super) fn body(link: &Link, live: bool) -> Markup {
    let [before, domain, after] = link.parts();
    html! {
        (text::message(&link.message))
        .destination {
            p.site { "Goes to " b { (text::line(domain)) } }
            // One run from left to right, so that no part can change places with another.
            p.address { bdo dir="ltr" { (text::line(before)) strong { (text::line(domain)) } (text::line(after)) } }
        }
        @for warning in link.warnings() { p.warning { (text::line(&warning.to_string())) } }
        @if !live { p.description { "Any query, fragment or user name in the link was not kept." } }
    }
}

pub(super) fn controls(link: &Link) -> Markup {
    html! {
        @match link.stage {
            Stage::Retry => {
                p.consequence { "Finish on that page, then retry." }
                .choices {
                    button.quiet name="decision" value="cancel" { "Cancel" }
                    (anchor(link, "Open again"))
                    button.primary name="decision" value="approve" data-done="Retrying." { "Retry" }
                }
            }
            Stage::Waiting => {
                p.consequence { "This card closes when the server goes on. Cancel ends the call." }
                .choices {
                    button.quiet name="decision" value="cancel" { "Cancel" }
                    (anchor(link, "Open again"))
                }
            }
            _ => {
                p.consequence { "It opens in a new tab. mayi does not see what you enter there." }
                .choices {
                    button.quiet name="decision" value="cancel" title="Dismiss without deciding." { "Cancel" }
                    button name="decision" value="decline" { "Decline" }
                    button.primary name="decision" value="approve" data-opens=(link.url) data-done="Agreed." { "Open link" }
                }
            }
        }
    }
}

/// Only for a link that the person has agreed to open.
pub(super) fn anchor(link: &Link, label: &str) -> Markup {
    html! { a.button href=(link.url) target="_blank" rel="noopener noreferrer" { (label) } }
}
