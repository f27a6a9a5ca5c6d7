//! Tool search as a client sees it on the wire, with a log of every side effect.

use std::sync::{Arc, Mutex};

use mayi::server::{Asking, Settings, ToolSearch};
use mayi::testing::{Call, Client};
use mayi::{Ask, AskingExt as _, Limits};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, Tool, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

type Era = fn(Asking<Shop>) -> Client;
const LEGACY: Era = Client::legacy;
const MODERN: Era = Client::modern;

#[derive(Clone, Default)]
struct Shop(Arc<Mutex<Vec<String>>>);

impl Shop {
    fn log(&self, effect: &str) -> usize {
        let mut log = self.0.lock().expect("log");
        log.push(effect.into());
        log.len()
    }

    fn effects(&self) -> String {
        self.0.lock().expect("log").join(" ")
    }
}

impl ServerHandler for Shop {
    /// One tool to a page.
    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = [
            ("ship", "Send a parcel with its invoice", "postalCode"),
            ("listInvoices", "Show what is owed", "year"),
            ("pay", "Settle a debt", "invoice_id"),
            ("status", "Opening hours 営業時間", "city"),
        ];
        let page = request.and_then(|it| it.cursor).map_or(0, |cursor| cursor.parse().expect("cursor"));
        let (name, description, field) = tools[page];
        let schema = object(json!({"type": "object", "properties": {field: {"type": "string"}}}));
        let mut list = ListToolsResult::with_all_items(vec![Tool::new(name, description, schema)]);
        list.next_cursor = (page + 1 < tools.len()).then(|| (page + 1).to_string());
        Ok(list)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = match &*request.name {
            "ship" => format!("parcel {} {}", self.log("ship"), json!(request.arguments)),
            "big" => format!("{}{}", self.log("big"), "x".repeat(5000)),
            "pay" => {
                let ask = Ask::from_context(&context)?;
                let quote = ask.remember("quote", || async { self.log("quote") }).await?;
                let is_yes = ask.confirm("Pay?").await?.is_yes();
                self.log(if is_yes { "pay" } else { "keep" });
                format!("quote {quote}")
            }
            "spawn" => {
                let ask = Ask::from_context(&context)?;
                let task = tokio::spawn(async move { ask.confirm("Sure?").await });
                format!("sure: {}", task.await.expect("task")?.is_yes())
            }
            "fail" => return Ok(CallToolResult::error(vec![ContentBlock::text("sold out")]).into()),
            "manual" => return Ok(InputRequiredResult::new(None, Some("mine".into())).into()),
            _ => return Err(ErrorData::invalid_params("tool not found", None)),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

/// A client that says yes to the first question of a call, and no to the second.
struct Customer {
    shop: Shop,
    client: Client,
}

impl Customer {
    fn new(era: Era) -> Self {
        Self::with(era, ToolSearch::default().keep_listed(["status"]), Settings::default())
    }

    fn with(era: Era, search: ToolSearch, settings: Settings) -> Self {
        let shop = Shop::default();
        Self { client: era(shop.clone().asking_with(settings).with_tool_search(search)), shop }
    }

    /// The result or the error, without answering anything.
    async fn request(&self, method: &str, params: Value) -> Value {
        reply(&self.client.request(method, params).await)
    }

    async fn call(&self, name: &str, arguments: Value) -> Value {
        let (mut call, mut answers) = (self.client.tool(name, arguments).await, ["yes", "no"].into_iter());
        while !call.questions().is_empty() {
            call = call.respond(json!({"confirm": answers.next().expect("too many questions")})).await;
        }
        reply(&call)
    }

    async fn search(&self, arguments: Value) -> Value {
        serde_json::from_str(&text(&self.call("search_tools", arguments).await)).expect("JSON")
    }

    async fn run(&self, names: &[&str]) -> Value {
        self.call("execute_tools", batch(names)).await
    }
}

fn reply(call: &Call) -> Value {
    if call.error().is_null() { call.result() } else { call.error() }.clone()
}

fn batch(names: &[&str]) -> Value {
    json!({"calls": names.iter().map(|name| json!({"name": name})).collect::<Value>()})
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().expect("a list").iter().filter_map(|item| item[key].as_str()).collect()
}

fn text(result: &Value) -> String {
    column(&result["content"], "text").join("\n")
}

#[track_caller]
fn assert_fails(result: &Value, parts: &[&str]) {
    assert_eq!(result["isError"], true, "{result}");
    parts.iter().for_each(|part| assert!(text(result).contains(part), "no {part:?} in {result}"));
}

#[tokio::test]
async fn lists_the_pair_and_ranks_every_page() {
    for era in [LEGACY, MODERN] {
        let customer = Customer::new(era);
        let list = customer.request("tools/list", json!({})).await;
        assert_eq!(column(&list["tools"], "name"), ["search_tools", "execute_tools", "status"]);
        assert_eq!(customer.request("tools/list", json!({"cursor": "1"})).await["code"], -32602);
        for (query, names) in [
            ("INVOICE", "listInvoices ship pay"),
            ("", "listInvoices pay ship status"),
            ("postal codes", "ship"),
            ("cities", "status"),
            ("parc", "ship"),
            ("時間", "status"),
            ("string", ""),
        ] {
            let found = customer.search(json!({"query": query})).await;
            assert_eq!(column(&found["tools"], "name").join(" "), names, "{query}");
        }
        let page = customer.search(json!({"limit": 2, "offset": 1})).await;
        assert_eq!(column(&page["tools"], "name"), ["pay", "ship"]);
        assert_eq!((&page["total"], &page["nextOffset"]), (&json!(4), &json!(3)));
        assert_eq!(customer.search(json!({"offset": u64::MAX})).await, json!({"tools": [], "total": 4}));
        assert_fails(&customer.call("search_tools", json!({"q": "x"})).await, &["unknown field `q`"]);
        assert_eq!(text(&customer.call("ship", json!({})).await), "parcel 1 {}");
    }
}

#[tokio::test]
async fn each_call_runs_once_with_its_own_answers_and_memos() {
    for era in [LEGACY, MODERN] {
        let customer = Customer::new(era);
        let mut calls = batch(&["ship", "pay", "ship", "pay"]);
        calls["calls"][2]["arguments"] = json!({"to": "Oslo"});
        let result = customer.call("execute_tools", calls).await;
        assert_eq!(customer.shop.effects(), "ship quote pay ship quote keep");
        assert_eq!(result["isError"], false);
        assert_eq!(
            text(&result),
            "Result of call 1 (`ship`): done\nparcel 1 null\nResult of call 2 (`pay`): done\nquote 2\n\
             Result of call 3 (`ship`): done\nparcel 4 {\"to\":\"Oslo\"}\nResult of call 4 (`pay`): done\nquote 5"
        );
        assert!(text(&Customer::new(era).run(&["ship", "spawn"]).await).ends_with("sure: true"));
    }
}

#[tokio::test]
async fn stops_at_the_first_error_and_says_what_ran() {
    for era in [LEGACY, MODERN] {
        for (tool, why) in [("fail", "sold out"), ("nope", "tool not found"), ("manual", "input_required")] {
            let customer = Customer::new(era);
            let account = "do not repeat: call 1 (`ship`). Not started: call 3 (`big`).";
            assert_fails(&customer.run(&["ship", tool, "big"]).await, &["parcel 1", why, account]);
            assert_eq!(customer.shop.effects(), "ship");
        }
    }
}

#[tokio::test]
async fn keeps_to_its_bounds() {
    for era in [LEGACY, MODERN] {
        let search = ToolSearch::default().max_calls(3).max_results(1).max_output_bytes(6000);
        let customer = Customer::with(era, search, Settings::default());
        for (calls, why) in [
            (batch(&[]), "1 to 3 calls"),
            (batch(&["ship"; 4]), "1 to 3 calls"),
            (batch(&["ship", "execute_tools"]), "Call 2 is to `execute_tools`"),
            (json!({"calls": [{"name": "ship"}, {"name": "ship", "args": {}}]}), "Call 2 is not valid"),
            (json!({}), "missing field `calls`"),
        ] {
            assert_fails(&customer.call("execute_tools", calls).await, &[why, "Nothing ran."]);
        }
        let result = customer.run(&["big", "big", "ship"]).await;
        assert_fails(
            &result,
            &["over 6000 bytes", "repeat: call 1 (`big`), call 2 (`big`). Not started: call 3"],
        );
        assert!(text(&result).len() < 6000);
        assert_eq!(customer.shop.effects(), "big big");
        assert_eq!(customer.search(json!({"limit": 9})).await["nextOffset"], 1);
    }
}

#[tokio::test]
async fn state_that_does_not_fit_names_the_tool_and_what_ran() {
    let mut limits = Limits::default();
    limits.state_bytes = 2000;
    let settings = Settings::default().limits(limits);
    let customer = Customer::with(MODERN, ToolSearch::default(), settings.clone());
    let parts =
        ["state-bytes", "call 2 (`pay`) asks", "repeat: call 1 (`big`). Not started: call 3 (`ship`)"];
    assert_fails(&customer.run(&["big", "pay", "ship"]).await, &parts);
    assert_eq!(customer.shop.effects(), "big quote");

    let customer = Customer::with(LEGACY, ToolSearch::default(), settings);
    customer.run(&["big", "pay", "ship"]).await;
    assert_eq!(customer.shop.effects(), "big quote pay ship", "a legacy call has no state");
}

#[tokio::test]
async fn a_missing_capability_invites_a_retry_only_if_nothing_ran() {
    let mut customer = Customer::new(MODERN);
    customer.client = customer.client.with_capabilities(json!({}));
    assert_eq!(customer.run(&["pay", "ship"]).await["code"], -32021);
    assert_fails(
        &customer.run(&["ship", "pay"]).await,
        &["-32021", "elicitation", "repeat: call 1 (`ship`)."],
    );
    assert_eq!(customer.shop.effects(), "quote ship quote");
}

#[tokio::test]
async fn bad_state_runs_nothing() {
    let customer = Customer::new(MODERN);
    let call = json!({"name": "execute_tools", "arguments": batch(&["ship", "pay"])});
    let mut retry = call.clone();
    retry["requestState"] = customer.request("tools/call", call).await["requestState"].take();
    assert_eq!(customer.request("tools/call", retry.clone()).await["resultType"], "input_required");
    let (mut tampered, mut foreign) = (retry.clone(), retry.clone());
    tampered["requestState"] = "nonsense".into();
    foreign["arguments"] = batch(&["ship", "ship"]);
    for bad in [retry, tampered, foreign] {
        assert_eq!(customer.request("tools/call", bad).await["code"], -32602);
    }
    assert_eq!(customer.shop.effects(), "ship quote");
}
