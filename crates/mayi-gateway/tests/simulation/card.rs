//! What the tests of an approval's card share: a bank behind rules, and the inbox's documented API.

use std::sync::LazyLock;

use crate::support::*;

static OPENAPI: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../mayi-inbox/assets/openapi.json")).unwrap());

pub(crate) fn pay_tool() -> Value {
    let properties = json!({
        "to": {"type": "string", "minLength": 1},
        "amount": {"type": "integer", "minimum": 1},
        "memo": {"type": "string"},
        "dryRun": {"type": "boolean"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["to", "amount"]});
    json!({"name": "pay", "inputSchema": schema})
}

pub(crate) fn balance_tool() -> Value {
    json!({"name": "balance", "annotations": {"readOnlyHint": true}})
}

/// The arguments of a payment.
pub(crate) fn pay(amount: usize) -> Value {
    json!({"to": "ann", "amount": amount})
}

/// A risk check whose score is the amount, so that a test picks the verdict.
pub(crate) fn risk_by_amount() -> Value {
    json!({"scorer": "amount", "warn_threshold": 50, "block_threshold": 90})
}

/// A config with these rules, and that check's scorer.
pub(crate) fn with_rules(rules: Value) -> Value {
    json!({"scorers": {"amount": {"type": "expression", "score": "args.amount"}}, "rules": rules})
}

/// The server `bank`, behind these rules. Calls return *pending* at once.
pub(crate) async fn bank(era: Era, rules: Value) -> Rig {
    let tools = json!({"tools": [pay_tool(), {"name": "refund"}, balance_tool()]});
    rig(Setup::new(era).server_config(tools).config(with_rules(rules)).named("bank").no_wait()).await
}

/// The arguments of each call that reached the server.
pub(crate) fn sent(server: &Scripted) -> Value {
    each(&server.calls(), "arguments")
}

/// Makes a call that must be asked about, and returns its question's id and card.
pub(crate) async fn asked(inbox: &Inbox, host: &Host, tool: &str, arguments: Value) -> (String, Value) {
    let id = assert_outcome(&host.call(tool, arguments).await, "pending");
    let card = question(inbox, &id).await["card"].clone();
    (id, card)
}

pub(crate) async fn question(inbox: &Inbox, id: &str) -> Value {
    let (status, question) = api(inbox, "/questions/{id}", id, None).await;
    assert_eq!(status, 200, "{question}");
    question
}

/// Posts an answer that the API's document allows. Returns the status, and the body or null.
pub(crate) async fn post(inbox: &Inbox, id: &str, answer: Value) -> (u16, Value) {
    assert_fits(&OPENAPI["components"]["schemas"]["Answer"], &answer);
    api(inbox, "/questions/{id}/answer", id, Some(&answer.to_string())).await
}

/// A GET, or with a `body` a POST, whose response must be as the API's document says.
pub(crate) async fn api(inbox: &Inbox, path: &str, id: &str, body: Option<&str>) -> (u16, Value) {
    let method = if body.is_some() { "post" } else { "get" };
    let (status, text) = inbox.request(&path.replace("{id}", id), body.map(String::from)).await;
    let mut documented = &OPENAPI["paths"][path][method]["responses"][status.to_string()];
    assert!(documented.is_object(), "{method} {path} does not document the status {status}");
    if let Some(reference) = documented["$ref"].as_str() {
        documented = OPENAPI.pointer(reference.trim_start_matches('#')).unwrap();
    }
    let Some(content) = documented.get("content") else {
        assert_eq!(text, "");
        return (status, Value::Null);
    };
    let body = serde_json::from_str(&text).unwrap();
    assert_fits(&content["application/json"]["schema"], &body);
    (status, body)
}

fn assert_fits(schema: &Value, value: &Value) {
    let schema = merged(schema.clone(), json!({"components": OPENAPI["components"]}));
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    if let Err(error) = validator.validate(value) {
        panic!("{error}: {value}");
    }
}

/// The event and the arguments of each of the audit's records.
pub(crate) fn trail(records: &[Value]) -> Value {
    records.iter().map(|record| json!([record["event"], record["arguments"]])).collect()
}
