//! What surrounds the cards.

use maud::{DOCTYPE, Markup, html};

use super::{View, text};
use crate::page::urls::Urls;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    Waiting,
    History,
    Activity,
    Grants,
    Accounts,
}

impl View<'_> {
    pub(super) fn frame(&self, title: &str, tab: Option<Tab>, content: Markup) -> Markup {
        let urls = self.urls;
        let current = |this| (tab == Some(this)).then_some("page");
        let bar = html! {
            nav aria-label="Inbox" {
                a href=(urls.waiting()) aria-current=[current(Tab::Waiting)] { "Waiting" span #count {} }
                a href=(urls.to("history")) aria-current=[current(Tab::History)] { "History" }
                a href=(urls.to("activity")) aria-current=[current(Tab::Activity)] { "Activity" }
                a href=(urls.to("grants")) aria-current=[current(Tab::Grants)] { "Grants" }
                @if self.visitor.has_accounts {
                    a href=(urls.to("accounts")) aria-current=[current(Tab::Accounts)] { "Accounts" }
                }
            }
            span #connection role="status" data-source=(urls.to("events")) data-viewer=(self.visitor.mark()) {}
            @if let Some(name) = self.visitor.reader.person() {
                form.plain.account method="post" action=(urls.to("sign-out")) {
                    (text::line(name))
                    button.quiet { "Sign out" }
                }
            }
        };
        let body = html! {
            p #stale role="alert" {}
            main {
                h1 tabindex="-1" { (title) }
                (content)
                p #toast role="status" {}
            }
            script type="module" src=(urls.to("assets/inbox.js")) {}
        };
        document(urls, title, bar, body)
    }
}

pub(super) fn document(urls: &Urls, title: &str, bar: Markup, body: Markup) -> Markup {
    let icon = urls.to("assets/icon.svg");
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · mayi" }
                link rel="icon" href=(icon);
                link rel="stylesheet" href=(urls.to("assets/inbox.css"));
            }
            body {
                header.top { .bar { span.brand { img src=(icon) alt="" width="26" height="26"; "mayi" } (bar) } }
                (body)
            }
        }
    }
}
