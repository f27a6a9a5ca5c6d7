//! A host whose server's questions are answered in the browser.
//!
//! ```sh
//! cargo run -p mayi --features inbox --example browser_app -- COMMAND [ARG...]
//! ```
//!
//! Open the link that it prints. Then type `TOOL [JSON]` to call a tool, or `cancel` to drop the calls.
//! `INBOX_DIR` keeps the store in a folder, `INBOX_PATH` moves the page, and `ANSWER_SECS` is the timeout.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use mayi::host::browser::{self, Home, Store, Visitor};
use mayi::host::{Connection, Host, Server};
use mayi_core::{Digest, random_id};
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = env::args().skip(1);
    let program = args.next().context("usage: browser_app COMMAND [ARG...]")?;
    let store = env::var_os("INBOX_DIR").map_or_else(Store::in_memory, |dir| Store::new(Home::new(dir)));
    let seconds = env::var("ANSWER_SECS").map_or(Ok(55), |text| text.parse()).context("ANSWER_SECS")?;
    let path = env::var("INBOX_PATH").unwrap_or_else(|_| "/inbox".into());
    anyhow::ensure!(path.starts_with('/') && path != "/", "INBOX_PATH must be a path such as /inbox");

    let handlers = browser::handlers(store.clone()).timeout(Duration::from_secs(seconds));
    let host = Host::new(()).with_handlers(handlers);
    host.add("server", Server::command(program, args));
    let connection = Arc::new(host.connect("server").await?);

    let door = Door { secret: random_id::<16>(), inside: path.clone() };
    let app = Router::new()
        .nest(&path, browser::router(store).layer(from_fn_with_state(door.clone(), admit)))
        .route("/sign-in/{secret}", get(sign_in).with_state(door.clone()));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("Sign in at http://{}/sign-in/{}", listener.local_addr()?, door.secret);
    tokio::spawn(axum::serve(listener, app).into_future());

    let mut calls = JoinSet::new();
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        match line.trim() {
            "" => {}
            "cancel" => calls.shutdown().await,
            _ => drop(calls.spawn(call(connection.clone(), line))),
        }
    }
    Ok(())
}

/// Prints the result as a line of JSON.
async fn call(connection: Arc<Connection>, line: String) {
    let (tool, arguments) = line.trim().split_once(' ').unwrap_or((line.trim(), "{}"));
    let result = async { anyhow::Ok(connection.call_tool(tool, serde_json::from_str(arguments)?).await?) };
    match result.await {
        Ok(result) => println!("{}", serde_json::json!(result)),
        Err(error) => eprintln!("{tool}: {error}"),
    }
}

/// Stands in for the app's own sign-in: whoever has the printed secret is the owner.
#[derive(Clone)]
struct Door {
    secret: String,
    inside: String,
}

impl Door {
    /// Digests are compared, so the time taken says nothing about the secret.
    fn opens_to(&self, offered: &str) -> bool {
        Digest::of(&[offered]) == Digest::of(&[&self.secret])
    }
}

async fn sign_in(State(door): State<Door>, Path(secret): Path<String>) -> Response {
    if !door.opens_to(&secret) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let cookie = format!("session={secret}; Path=/; HttpOnly; SameSite=Lax");
    ([(SET_COOKIE, cookie)], Redirect::to(&door.inside)).into_response()
}

/// The inbox itself refuses a request that names no visitor.
async fn admit(State(door): State<Door>, mut request: Request, next: Next) -> Response {
    let cookies = request.headers().get(COOKIE).map(|header| String::from_utf8_lossy(header.as_bytes()));
    let is_session = |pair: &str| pair.trim().strip_prefix("session=").is_some_and(|it| door.opens_to(it));
    if cookies.is_some_and(|cookies| cookies.split(';').any(is_session)) {
        request.extensions_mut().insert(Visitor::new("owner"));
    }
    next.run(request).await
}
