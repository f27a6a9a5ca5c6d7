//! The loopback address to which the browser brings the authorization server's answer.

use std::net::Ipv4Addr;

use axum::Router;
use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::routing::get;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const PATH: &str = "/callback";

#[derive(Deserialize)]
pub(super) struct Answer {
    state: Option<String>,
    pub(super) code: Option<String>,
    pub(super) iss: Option<String>,
    pub(super) error: Option<String>,
    pub(super) error_description: Option<String>,
}

pub(super) struct Redirect {
    listener: TcpListener,
    pub(super) uri: String,
}

impl Redirect {
    pub(super) async fn bind(port: u16) -> Result<Self, String> {
        let failed = |error| format!("could not listen on 127.0.0.1:{port} for the redirect: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let uri = format!("http://{}{PATH}", listener.local_addr().map_err(failed)?);
        Ok(Self { listener, uri })
    }

    /// Waits for the answer that carries `state`. Any web page can call this port, so others end nothing.
    pub(super) async fn answer(self, state: String) -> Option<Answer> {
        let (answers, mut answered) = mpsc::channel(1);
        let page = move |Query(answer): Query<Answer>| async move {
            let (status, text) = if answer.state.as_ref() != Some(&state) {
                (StatusCode::BAD_REQUEST, "This is not the sign-in that mayi is waiting for.")
            } else {
                let text = match (&answer.code, &answer.error) {
                    (Some(_), None) => "mayi has received your sign-in. You can close this tab.",
                    _ => "mayi was not given access. You can close this tab.",
                };
                let _ = answers.try_send(answer);
                (StatusCode::OK, text)
            };
            (status, [(header::CACHE_CONTROL, "no-store"), (header::CONNECTION, "close")], text)
        };
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let server = axum::serve(self.listener, Router::new().route(PATH, get(page)));
        tokio::spawn(server.with_graceful_shutdown(stop.cancelled_owned()).into_future());
        answered.recv().await
    }
}
