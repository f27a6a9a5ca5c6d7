//! The demo's MCP server. It knows nothing of approvals, and writes whenever it is called.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};

use crate::inbox::terminal::print;

pub(super) const REVISION: &str = "2025-11-25";
/// The one file that it will write.
pub(super) const FILE: &str = "hello.txt";

pub(super) fn run(folder: &Path) -> io::Result<()> {
    for line in io::stdin().lines() {
        let message: Value = serde_json::from_str(&line?).unwrap_or_default();
        let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else { continue };
        let reply = match answer(folder, method, &message["params"]) {
            Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            None => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "No such method" } })
            }
        };
        print(&format!("{reply}\n"))?;
    }
    Ok(())
}

fn answer(folder: &Path, method: &str, params: &Value) -> Option<Value> {
    Some(match method {
        "initialize" => json!({
            "protocolVersion": REVISION,
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "demo", "version": env!("CARGO_PKG_VERSION") },
        }),
        "ping" => json!({}),
        "tools/list" => tools(),
        "tools/call" => {
            let done = call(folder, params);
            let failed = done.is_err();
            let text = done.unwrap_or_else(|error| error.to_string());
            json!({ "content": [{ "type": "text", "text": text }], "isError": failed })
        }
        _ => return None,
    })
}

fn tools() -> Value {
    json!({ "tools": [
        {
            "name": "list_files",
            "description": "Lists the files in the demo's folder.",
            "inputSchema": { "type": "object" },
            "annotations": { "readOnlyHint": true },
        },
        {
            "name": "write_file",
            "description": "Writes a text file in the demo's temporary folder.",
            "inputSchema": {
                "type": "object",
                "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
                "required": ["path", "content"],
            },
        },
    ] })
}

fn call(folder: &Path, params: &Value) -> io::Result<String> {
    let (arguments, file) = (&params["arguments"], folder.join(FILE));
    match (params["name"].as_str(), arguments["content"].as_str()) {
        (Some("list_files"), _) => {
            let names =
                fs::read_dir(folder)?.map(|file| Ok(file?.file_name().to_string_lossy().into_owned()));
            let names = names.collect::<io::Result<Vec<_>>>()?;
            Ok(if names.is_empty() { "The folder is empty.".into() } else { names.join("\n") })
        }
        (Some("write_file"), Some(content)) if arguments["path"] == *file.to_string_lossy() => {
            fs::write(&file, content)?;
            Ok(format!("Wrote {} bytes to {FILE}.", content.len()))
        }
        _ => {
            Err(io::Error::other(format!("The demo can only list its folder and write {}.", file.display())))
        }
    }
}
