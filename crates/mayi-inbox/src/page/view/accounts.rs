//! A person's own accounts at servers.

use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::Tab;
use super::{View, notice, text};
use crate::PersonalServer;

impl View<'_> {
    /// Each server comes with whether it is connected.
    pub(in crate::page) fn accounts(
        &self,
        accounts: &[(PersonalServer, bool)],
        problem: Option<&str>,
    ) -> Markup {
        let content = html! {
            @if let Some(problem) = problem { p #problem .problem role="alert" { (problem) } }
            @for (server, is_connected) in accounts { (self.account(server, *is_connected)) }
            @if accounts.is_empty() {
                .empty { h2 { "No accounts" } p { "No server here takes your own credentials." } }
            }
        };
        self.frame("Your accounts", Some(Tab::Accounts), content)
    }

    fn account(&self, server: &PersonalServer, is_connected: bool) -> Markup {
        let id = format!("secret-{}", server.name);
        html! {
            section.card aria-label=(server.name) {
                .heading {
                    h2 { code { (text::line(&server.name)) } }
                    p.origin { "Only your own agents use it, and they act as you." }
                    span.badge.yes[is_connected] { @if is_connected { "Connected" } @else { "Not connected" } }
                }
                form method="post" action=(self.urls.to(&format!("accounts/{}", server.name))) {
                    input type="hidden" name="csrf" value=(self.visitor.csrf);
                    @if !server.signs_in {
                        .reason {
                            label for=(id) { "Secret" }
                            input id=(id) type="password" name="secret" autocomplete="off" placeholder="Your own key or token";
                        }
                    }
                    .choices {
                        button.primary[!is_connected] name="action" value="connect" {
                            @if is_connected { "Replace" } @else { "Connect" }
                        }
                        @if is_connected { button name="action" value="remove" { "Remove" } }
                    }
                }
            }
        }
    }

    /// Sends the browser on to a server's sign-in.
    pub(in crate::page) fn leaving_for(&self, server: &str, url: &str) -> Response {
        let content =
            html! { a.button.primary href=(url) rel="noreferrer" { "Go on to " (text::line(server)) } };
        let refresh = [(HeaderName::from_static("refresh"), format!("0; url={url}"))];
        (refresh, notice(self.urls, StatusCode::OK, "Signing in", content)).into_response()
    }
}
