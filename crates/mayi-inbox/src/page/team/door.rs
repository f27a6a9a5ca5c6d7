//! The checks on every request, and the session's cookie.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use maud::html;
use mayi_core::Digest;
use mayi_core::http::is_loopback;
use url::Url;

use super::Team;
use crate::Error;
use crate::page::refusal::{Refusal, Voice};
use crate::page::urls::Urls;
use crate::page::{Visitor, cookie, view};
use crate::store::Credential;

const SESSION: &str = "session";
/// Remembers where a browser was going, while its person looks for their invitation.
const WANTED: &str = "wanted";
const WANTED_LASTS: Duration = Duration::from_hours(1);

/// A foreign Host is DNS rebinding, and a foreign Origin a forged request.
pub(super) async fn guard(State(team): State<Team>, request: Request, next: Next) -> Response {
    let (scheme, ours) = team.origin.split_once("://").unwrap_or_default();
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    let host = host.map(|host| host.strip_suffix(default_port).unwrap_or(host));
    // This machine has several names, and cookies count for only one.
    let is_local =
        |authority: &str| Url::parse(&format!("http://{authority}")).is_ok_and(|url| is_loopback(&url));
    if request.method().is_safe()
        && host.is_some_and(|host| {
            !host.eq_ignore_ascii_case(ours)
                && is_local(host)
                && is_local(ours)
                && port_of(host) == port_of(ours)
        })
    {
        let path = request.uri().path_and_query().map_or("/", |it| it.as_str());
        return Redirect::temporary(&format!("{}{path}", team.origin)).into_response();
    }
    let header = match request.headers().get(ORIGIN) {
        _ if !host.is_some_and(|host| host.eq_ignore_ascii_case(ours)) => "Host",
        Some(origin) if *origin != *team.origin => "Origin",
        None if !request.method().is_safe() => "Origin",
        _ => return next.run(request).await,
    };
    let why = format!("The {header} header does not name this inbox, which is at {}.", team.origin);
    Refusal::new(StatusCode::FORBIDDEN, why).tell(Voice::of(request.uri()), &Urls::under(&team.origin))
}

fn port_of(authority: &str) -> &str {
    authority.rsplit(':').next().unwrap_or_default()
}

pub(super) async fn admit(State(team): State<Team>, mut request: Request, next: Next) -> Response {
    let voice = Voice::of(request.uri());
    match team.visitor(request.headers()).await {
        Ok(Some(mut visitor)) => {
            visitor.has_accounts = !team.personal_servers().is_empty();
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Ok(None) if voice == Voice::Api => Refusal::signed_out().tell(voice, &Urls::default()),
        Ok(None) => {
            let path = request.uri().path();
            let wanted = path
                .strip_prefix("/q/")
                .or(path.starts_with("/accounts").then_some(ACCOUNTS))
                .filter(|it| is_id(it));
            let cookie = AppendHeaders(wanted.map(|it| team.set_cookie(WANTED, it, WANTED_LASTS)));
            (cookie, team.signed_out(StatusCode::UNAUTHORIZED, "This browser is not signed in.", wanted))
                .into_response()
        }
        Err(error) => Refusal::of(&error).tell(voice, &Urls::default()),
    }
}

pub(super) async fn sign_out(State(team): State<Team>, headers: HeaderMap) -> Result<Response, Response> {
    if let Some(secret) = team.cookie(&headers, SESSION) {
        team.store.sign_out(&secret).await.map_err(failed)?;
    }
    Ok(([team.set_cookie(SESSION, "", Duration::ZERO)], Redirect::to("/")).into_response())
}

pub(super) fn failed(error: Error) -> Response {
    Refusal::of(&error).tell(Voice::Page, &Urls::default())
}

/// In the place of a question's id, this stands for the page of accounts.
const ACCOUNTS: &str = "accounts";

/// Only a question's id survives the sign-in, so nobody is led to another site.
pub(super) fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

impl Team {
    async fn visitor(&self, headers: &HeaderMap) -> Result<Option<Visitor>, Error> {
        let Some(secret) = self.cookie(headers, SESSION) else { return Ok(None) };
        let member = self.store.member(&secret).await?;
        Ok(member.map(|(person, until)| Visitor::member(person, secret).until(until)))
    }

    /// Gives the browser its new session, and ends the one that it had.
    pub(super) async fn enter(
        &self,
        headers: &HeaderMap,
        (kind, secret): (Credential, &str),
        question: Option<&str>,
    ) -> Result<Response, Response> {
        if let Some(former) = self.cookie(headers, SESSION).filter(|former| former != secret) {
            self.store.sign_out(&former).await.map_err(failed)?;
        }
        let to = match question.filter(|id| is_id(id)) {
            Some(ACCOUNTS) => "/accounts".into(),
            Some(id) => Urls::default().question(id),
            None => "/".into(),
        };
        let forgotten = self.wanted(headers).map(|_| self.set_cookie(WANTED, "", Duration::ZERO));
        let cookies = [self.set_cookie(SESSION, secret, kind.lifetime())].into_iter().chain(forgotten);
        Ok((AppendHeaders(cookies.collect::<Vec<_>>()), Redirect::to(&to)).into_response())
    }

    /// The question that this browser asked for before it was signed in.
    pub(super) fn wanted(&self, headers: &HeaderMap) -> Option<String> {
        self.cookie(headers, WANTED)
    }

    /// For a step of a sign-in that is no good any more. The browser may be signed in all the same.
    pub(super) async fn leading_on(
        &self,
        headers: &HeaderMap,
        status: StatusCode,
        why: &str,
    ) -> Result<Response, Response> {
        let Some(visitor) = self.visitor(headers).await.map_err(failed)? else {
            return Err(self.signed_out(status, why, self.wanted(headers).as_deref()));
        };
        let content = html! {
            p #problem { (why) }
            p { "This browser is signed in as " b { bdi { (visitor.name) } } "." }
            a.button.primary href="/" { "Go to your inbox" }
        };
        Err(view::notice(&Urls::default(), status, "You are signed in", content))
    }

    /// A model can fetch this page, so it tells nothing of any question.
    pub(super) fn signed_out(&self, status: StatusCode, why: &str, question: Option<&str>) -> Response {
        let question = question.filter(|id| is_id(id)).map(|id| format!("question={id}"));
        // The provider would send a refused account back at once.
        let is_refused = status == StatusCode::FORBIDDEN;
        let query: Vec<_> = question.into_iter().chain(is_refused.then(|| "another=true".into())).collect();
        let query = if query.is_empty() { String::new() } else { format!("?{}", query.join("&")) };
        let content = html! {
            p #problem { (why) }
            @if let Some(provider) = &self.provider {
                a.button.primary href={ "/sign-in" (query) } {
                    "Sign in with " (provider.label()) @if is_refused { ", as someone else" }
                }
            } @else {
                p { "Ask whoever runs this server for an invitation link." }
            }
        };
        view::notice(&Urls::default(), status, "Sign in to your inbox", content)
    }

    pub(super) fn cookie(&self, headers: &HeaderMap, purpose: &str) -> Option<String> {
        cookie::read(headers, &self.cookie_name(purpose))
    }

    pub(super) fn set_cookie(&self, purpose: &str, value: &str, lifetime: Duration) -> (HeaderName, String) {
        let (name, age) = (self.cookie_name(purpose), lifetime.as_secs());
        let secure = if self.is_secure() { "; Secure" } else { "" };
        (SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}"))
    }

    /// The prefix keeps a sibling domain from planting one. The digest tells two ports of a host apart.
    fn cookie_name(&self, purpose: &str) -> String {
        let prefix = if self.is_secure() { "__Host-" } else { "" };
        format!("{prefix}mayi-{purpose}-{:.8}", Digest::of(&[&self.origin]).to_string())
    }

    fn is_secure(&self) -> bool {
        self.origin.starts_with("https://")
    }
}
