//! The demo's agent: a host that cannot show questions.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context as _, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::{Args, server};

pub(super) struct Agent {
    wrap: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Agent {
    pub(super) fn start(args: &Args, folder: &Path) -> anyhow::Result<Self> {
        let mayi = std::env::current_exe().context("cannot find mayi's own binary")?;
        let mut wrap = Command::new(&mayi)
            .args(["wrap", "--name", "demo"])
            .args(args.no_open.then_some("--no-open"))
            .args(args.allow_scripts.then_some("--allow-scripts"))
            .arg("--")
            .arg(&mayi)
            .args(["demo", "--server"])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start `mayi wrap`")?;
        let (input, output) =
            wrap.stdin.take().zip(wrap.stdout.take()).context("`mayi wrap` has no pipes")?;
        Ok(Self { wrap, input, output: BufReader::new(output).lines(), requests: 0 })
    }

    pub(super) async fn initialize(&mut self) -> anyhow::Result<()> {
        let info = json!({ "name": "demo-agent", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({ "protocolVersion": server::REVISION, "capabilities": {}, "clientInfo": info });
        self.request("initialize", params).await?;
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await
    }

    /// Calls a tool, and again for as long as the result is *pending*, as a model is told to.
    pub(super) async fn call(&mut self, tool: &str, arguments: &Value) -> anyhow::Result<Value> {
        loop {
            let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await?;
            if result["_meta"]["mayi/outcome"]["status"] != "pending" {
                return Ok(result);
            }
        }
    }

    /// Closes the connection, which withdraws an open question and ends the server.
    pub(super) async fn leave(mut self) {
        drop(self.input);
        let _ = self.wrap.wait().await;
    }

    async fn request(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.requests += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }))
            .await?;
        while let Some(line) = self.output.next_line().await? {
            let mut message: Value = serde_json::from_str(&line)?;
            if message["id"] == self.requests && message["method"].is_null() {
                let result = message.get_mut("result").map(Value::take);
                return result.with_context(|| format!("{method} failed: {}", message["error"]["message"]));
            }
        }
        bail!("`mayi wrap` ended before it answered {method}")
    }

    async fn send(&mut self, message: Value) -> anyhow::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await.context("`mayi wrap` has ended")
    }
}
