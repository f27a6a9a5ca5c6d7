//! A form from a type, with a rule of its own. On stdio: `cargo run -p mayi --example sign_up`

use mayi::{Answer, Ask, AskingExt as _};
use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Account {
    /// The name that others see
    name: String,
    /// Where receipts go
    #[schemars(email)]
    email: String,
    plan: Plan,
    /// Send me the newsletter
    newsletter: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Plan {
    Free,
    Team,
}

struct Accounts;

#[tool_router]
impl Accounts {
    #[tool(description = "Create an account")]
    async fn sign_up(&self, ask: Ask) -> Result<String, mayi::Error> {
        let question = ask
            .form::<Account>("Create your account")
            .validate(|account| if account.name == "admin" { Err("that name is taken") } else { Ok(()) });
        let Answer::Accepted(Account { name, email, plan, newsletter }) = question.await? else {
            return Ok("No account was created.".into());
        };
        let news = if newsletter == Some(true) { "with" } else { "without" };
        Ok(format!("{name} <{email}> is on the {plan:?} plan, {news} the newsletter."))
    }
}

#[tool_handler]
impl ServerHandler for Accounts {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    Accounts.asking().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
