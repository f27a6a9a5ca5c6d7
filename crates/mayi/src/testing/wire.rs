//! One connection to a server, in raw JSON-RPC: rmcp's typed client would drop form keywords.

use std::fmt::{Display, Write as _};

use rmcp::{ServerHandler, ServiceExt as _};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, DuplexStream, Lines};
use tokio_util::task::AbortOnDropHandle;

/// So large that a write never waits for its reader. Only what is used is allocated.
const PIPE_BYTES: usize = usize::MAX;
const SHOWN_CHARS: usize = 1_000;

pub(super) struct Wire {
    from_server: Lines<BufReader<DuplexStream>>,
    to_server: DuplexStream,
    pub(super) received: Vec<Value>,
    pub(super) transcript: String,
    _server: AbortOnDropHandle<()>,
}

impl Wire {
    pub(super) fn to(server: impl ServerHandler) -> Self {
        let (to_server, input) = tokio::io::duplex(PIPE_BYTES);
        let (output, from_server) = tokio::io::duplex(PIPE_BYTES);
        let server = tokio::spawn(async move {
            // A failure shows as a closed connection.
            if let Ok(running) = server.serve((input, output)).await {
                let _ = running.waiting().await;
            }
        });
        Self {
            from_server: BufReader::new(from_server).lines(),
            to_server,
            received: Vec::new(),
            transcript: String::new(),
            _server: AbortOnDropHandle::new(server),
        }
    }

    pub(super) async fn send(&mut self, mut message: Value) {
        self.record("client", &message);
        message["jsonrpc"] = "2.0".into();
        // The next read reports a closed connection.
        let _ = self.to_server.write_all(format!("{message}\n").as_bytes()).await;
    }

    /// Cancel-safe.
    pub(super) async fn receive(&mut self) -> Result<Value, String> {
        let line = self.from_server.next_line().await.ok().flatten();
        let line = line.ok_or("the server closed the connection")?;
        let message: Value =
            serde_json::from_str(&line).map_err(|error| format!("the server sent {line}: {error}"))?;
        self.record("server", &message);
        self.received.push(message.clone());
        Ok(message)
    }

    /// Leaves out what is the same in every call, and what nobody can read.
    fn record(&mut self, speaker: &str, message: &Value) {
        let is_ping = message["id"].as_str().is_some_and(|id| id.starts_with("ping"));
        if is_ping || message["id"] == "initialize" && message.get("error").is_none() {
            return;
        }
        let mut message = message.clone();
        for part in ["params", "result"] {
            if let Some(body) = message.get_mut(part).and_then(Value::as_object_mut) {
                body.shift_remove("_meta");
                if let Some(Value::String(state)) = body.get_mut("requestState") {
                    *state = cut(&state, 12);
                }
            }
        }
        message.as_object_mut().map(|message| message.shift_remove("jsonrpc"));
        let _ = writeln!(self.transcript, "  {speaker}: {}", cut(&message, SHOWN_CHARS));
    }
}

fn cut(text: &impl Display, most: usize) -> String {
    let text = text.to_string();
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        None => text,
    }
}
