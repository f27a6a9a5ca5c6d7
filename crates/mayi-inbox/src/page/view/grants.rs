//! The page of grants.

use maud::{Markup, html};
use mayi_core::extras::Span;

use super::card::{moment, time_left};
use super::layout::Tab;
use super::{View, text};
use crate::Grant;

impl View<'_> {
    pub(in crate::page) fn grants(&self, grants: &[Grant]) -> Markup {
        let content = html! {
            @for grant in grants { (self.grant(grant)) }
            @if grants.is_empty() {
                .empty {
                    h2 { "No grants" }
                    p { "A grant lets calls run unasked. Give one with “Always allow calls like this” on a call's card." }
                }
            }
        };
        self.frame("Grants", Some(Tab::Grants), html! { #live { (content) } })
    }

    fn grant(&self, grant: &Grant) -> Markup {
        html! {
            article.card aria-labelledby={ "title-" (grant.id) } {
                .heading {
                    h2 id={ "title-" (grant.id) } {
                        code { (text::line(&grant.tool)) } " on " (text::line(&grant.server))
                    }
                    p.origin {
                        "Granted by " b { (text::line(&grant.granted_by)) } " · " (moment(grant.granted_at)) " · "
                        a.id href=(self.urls.question(&grant.id)) { (grant.id) }
                    }
                    @match grant.expires_at {
                        Some(end) => (time_left(end)),
                        None if grant.span == Span::Always => span.badge { "Always" },
                        None => span.badge { "One connection" },
                    }
                }
                p.message { "Allows " (text::line(&grant.scope)) "." }
                form method="post" action=(self.urls.to(&format!("grants/{}/revoke", grant.id))) {
                    input type="hidden" name="csrf" value=(self.visitor.csrf);
                    p.consequence {
                        "Covers calls by " b { (text::line(&grant.caller)) }
                        @if grant.span == Span::Connection { " through " b { (text::line(&grant.host)) } }
                        ". Used " @if grant.uses == 1 { "once." } @else { (grant.uses) " times." }
                    }
                    button { "Revoke" }
                }
            }
        }
    }
}
