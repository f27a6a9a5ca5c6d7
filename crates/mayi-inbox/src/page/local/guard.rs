//! Keeps other sites out: a foreign Host is DNS rebinding, and a foreign Origin a forged request.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::page::refusal::{Refusal, Voice};
use crate::page::urls::Urls;

/// What the page is reached as.
#[derive(Clone)]
pub(super) struct Names {
    pub(super) addr: SocketAddr,
    /// The origin of a proxy in front of it.
    pub(super) public: Option<Arc<str>>,
}

pub(super) async fn check(State(names): State<Names>, request: Request, next: Next) -> Response {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    let public = names.public.as_deref();
    let is_public = |host| public.and_then(|public| public.split_once("://")).is_some_and(|it| it.1 == host);
    let Some(host) = host.filter(|host| is_ours(host, names.addr) || is_public(*host)) else {
        return refuse(&request, "Host");
    };
    let same_origin = match request.headers().get(ORIGIN) {
        Some(origin) => {
            public.is_some_and(|public| origin == public)
                || (!is_public(host) && *origin == format!("http://{host}"))
        }
        None => request.method().is_safe(),
    };
    if !same_origin {
        return refuse(&request, "Origin");
    }
    next.run(request).await
}

fn refuse(request: &Request, header: &str) -> Response {
    let why = format!("The {header} header does not name this inbox.");
    match Voice::of(request.uri()) {
        Voice::Api => Refusal::new(StatusCode::FORBIDDEN, why).tell(Voice::Api, &Urls::default()),
        Voice::Page => (StatusCode::FORBIDDEN, why + "\n").into_response(),
    }
}

fn is_ours(host: &str, addr: SocketAddr) -> bool {
    [addr.to_string(), format!("localhost:{}", addr.port())]
        .iter()
        // Browsers leave the default port out.
        .any(|ours| host == ours || Some(host) == ours.strip_suffix(":80"))
}
