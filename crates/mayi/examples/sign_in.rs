//! URL mode: a secret goes to the server's own page, and never through the client.
//! On stdio: `cargo run -p mayi --example sign_in`
//!
//! This server has one user, on this machine. One with many must also check that the person on the page is
//! the one who made the call, since a link can be passed on.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Form, Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use mayi::{Ask, AskingExt as _};
use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};
use tokio::sync::Mutex;

const PAGE: &str = r#"<!doctype html><html lang="en"><title>Sign in</title>
<form method="post"><label>API key <input name="key" type="password" required></label> <button>Sign in</button></form>"#;

/// Each open sign-in by its ticket, with the key once the page has sent it.
type Tickets = Arc<Mutex<HashMap<String, Option<String>>>>;

struct Calendar {
    page: SocketAddr,
    tickets: Tickets,
}

#[tool_router]
impl Calendar {
    #[tool(description = "Sign in to the calendar")]
    async fn sign_in(&self, ask: Ask) -> Result<String, mayi::Error> {
        // A new ticket on each run would be a new link, and so a new question.
        let ticket = ask.try_remember("ticket", || self.open_ticket()).await?;
        let link = format!("http://{}/sign-in/{ticket}", self.page);
        let Some(visit) = ask.url("Sign in to your calendar", link).await?.accepted() else {
            self.tickets.lock().await.remove(&ticket);
            return Ok("Not signed in.".into());
        };
        let done =
            visit.until(|| async { matches!(self.tickets.lock().await.get(&ticket), Some(Some(_))) }).await;
        let key = self.tickets.lock().await.remove(&ticket).flatten();
        done?;
        Ok(format!("Signed in with a key of {} characters.", key.unwrap_or_default().chars().count()))
    }

    async fn open_ticket(&self) -> Result<String, mayi::Error> {
        let random = || getrandom::u64().map_err(mayi::Error::new);
        let ticket = format!("{:016x}{:016x}", random()?, random()?);
        self.tickets.lock().await.insert(ticket.clone(), None);
        Ok(ticket)
    }
}

#[derive(serde::Deserialize)]
struct Credentials {
    key: String,
}

async fn receive(
    State(tickets): State<Tickets>,
    Path(ticket): Path<String>,
    Form(credentials): Form<Credentials>,
) -> (StatusCode, &'static str) {
    match tickets.lock().await.get_mut(&ticket) {
        Some(key @ None) => {
            *key = Some(credentials.key);
            (StatusCode::OK, "Signed in. You can close this tab.")
        }
        _ => (StatusCode::NOT_FOUND, "This link is no longer valid."),
    }
}

#[tool_handler]
impl ServerHandler for Calendar {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let calendar = Calendar { page: listener.local_addr()?, tickets: Tickets::default() };
    let page = axum::Router::new()
        .route("/sign-in/{ticket}", axum::routing::get(Html(PAGE)).post(receive))
        .with_state(calendar.tickets.clone());
    tokio::spawn(axum::serve(listener, page).into_future());
    calendar.asking().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
