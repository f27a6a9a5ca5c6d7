//! A legacy stdio server that costs next to nothing, for a gateway to stand in front of.
//! `echo` and `write` return their `text`, repeated `times` times, and only the first is read-only. `ask` puts
//! its arguments to the client as a question, and never returns.

use std::io::{BufRead as _, Write as _};

use serde_json::{Value, json};

pub(crate) fn serve() -> anyhow::Result<()> {
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
        let params = &request["params"];
        let message = match result(method, params) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None if params["name"] == "ask" => {
                json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params["arguments"]})
            }
            None => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
            }
        };
        output.write_all(format!("{message}\n").as_bytes())?;
    }
    Ok(())
}

fn result(method: &str, params: &Value) -> Option<Value> {
    let tool = |name, read_only| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": read_only}});
    Some(match method {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "plain", "version": "1"},
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": [tool("echo", true), tool("write", false), tool("ask", true)]}),
        "tools/call" => {
            let times = usize::try_from(params["arguments"]["times"].as_u64().unwrap_or(1)).ok()?;
            json!({"content": [{"type": "text", "text": params["arguments"]["text"].as_str()?.repeat(times)}]})
        }
        _ => return None,
    })
}
