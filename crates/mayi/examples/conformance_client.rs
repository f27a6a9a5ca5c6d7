//! The client that the official conformance suite drives, and a small host to read.
//!
//! ```sh
//! cargo run -p mayi --example conformance_client -- URL [TOOL JSON]
//! ```
//!
//! It calls the tool, or else every tool at once, and prints each result as a line of JSON. It plays a person
//! who leaves a form as it comes, ticks what is still empty and sends it. A real host shows the form instead.

use anyhow::Context as _;
use futures_util::future::try_join_all;
use mayi::host::form::{Field, Kind};
use mayi::host::{Handlers, Host, Outcome, Server};
use serde_json::{Map, Value};

fn on_screen(field: &Field) -> Option<(String, Value)> {
    let ticked = (field.kind == Kind::Boolean).then_some(Value::Bool(true));
    Some((field.name.clone(), field.default.clone().or(ticked)?))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let url = args.next().context("usage: conformance_client URL [TOOL JSON]")?;

    let handlers = Handlers::new().form(async |request| {
        Ok(Outcome::Accepted(request.question.form.fields().iter().filter_map(on_screen).collect()))
    });
    let host = Host::new(()).with_handlers(handlers);
    host.add("server", Server::url(url));
    let server = host.connect("server").await?;

    let calls: Vec<(String, Map<String, Value>)> = match args.next() {
        Some(tool) => vec![(tool, serde_json::from_str(args.next().as_deref().unwrap_or("{}"))?)],
        None => {
            let tools = server.peer().list_all_tools().await?;
            tools.into_iter().map(|tool| (tool.name.into(), Map::new())).collect()
        }
    };
    let results =
        try_join_all(calls.into_iter().map(|(tool, arguments)| server.call_tool(tool, arguments))).await;
    server.close().await;
    for result in results? {
        println!("{}", serde_json::to_string(&result)?);
    }
    Ok(())
}
