//! What Claude Code's own files show of a prompt's end, where its hooks say too little.
//!
//! It sends a hook the same signal for a no, for an interrupt after a yes, and for its own end. And it reports a
//! yes only when the call has finished. These files have no documented format, so whatever cannot be read in
//! them is taken for no answer. They decide what is recorded, and never what runs.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use mayi_core::Digest;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::sleep;

use super::event::{Event, HookHost, ToolUse};
use crate::serve::hooks::ASK_USER;

/// How much of the transcript's end is read.
const TAIL: u64 = 8 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How often the transcript is read before it counts as silent. It is written a moment after the fact.
const LOOKS: usize = 8;

pub(super) struct Traces {
    transcript: Option<PathBuf>,
    host_pid: u32,
    call: Digest,
    is_question: bool,
}

/// What the transcript says of a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Unknown,
    /// It has no result yet.
    Open,
    RefusedByPerson,
    StoppedWhileRunning,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    message: RowMessage,
    #[serde(default)]
    tool_denial_by_person: bool,
    #[serde(default)]
    tool_denial_before_run: bool,
    tool_call_ended: Option<String>,
}

#[derive(Deserialize)]
struct RowMessage {
    content: Vec<Block>,
}

/// A call has the first three, and a result the last.
#[derive(Deserialize)]
struct Block {
    id: Option<String>,
    name: Option<String>,
    input: Option<Box<RawValue>>,
    tool_use_id: Option<String>,
}

impl Traces {
    pub(super) fn of(event: &Event, call: &ToolUse, host_pid: u32) -> Self {
        let is_question = call.tool == ASK_USER;
        Self { transcript: event.transcript.clone(), host_pid, call: call.key(event.host), is_question }
    }

    /// How the call has ended, once the host has had time to write that down.
    pub(super) async fn settled_fate(&self) -> Fate {
        for _ in 0..LOOKS {
            match self.fate() {
                Fate::Open => sleep(LOOK_EVERY).await,
                fate => return fate,
            }
        }
        self.fate()
    }

    /// Completes when the prompt has gone, and its call is still running well after that.
    pub(super) async fn until_call_runs(&self) {
        let mut was_waiting = false;
        // A question takes no time to run, and its answer comes only with the hook that follows.
        while !self.is_question && self.transcript.is_some() {
            sleep(LOOK_EVERY).await;
            match self.status().as_deref() {
                Some("waiting") => was_waiting = true,
                Some("busy") if was_waiting => {
                    if self.settled_fate().await == Fate::Open && self.status().as_deref() == Some("busy") {
                        return;
                    }
                    was_waiting = false;
                }
                _ => {}
            }
        }
        std::future::pending().await
    }

    /// The transcript is `projects/PROJECT/ID.jsonl` in the host's folder.
    fn status(&self) -> Option<String> {
        let folder = self.transcript.as_ref()?.ancestors().nth(3)?;
        let text = std::fs::read(folder.join("sessions").join(format!("{}.json", self.host_pid))).ok()?;
        Some(serde_json::from_slice::<Value>(&text).ok()?["status"].as_str()?.into())
    }

    fn fate(&self) -> Fate {
        let read = || {
            let (mut file, mut tail) = (File::open(self.transcript.as_ref()?).ok()?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
            file.take(TAIL).read_to_end(&mut tail).ok()?;
            Some(tail)
        };
        read().map_or(Fate::Unknown, |tail| fate_in(&tail, self.call))
    }
}

/// The fate of the latest call with this key.
fn fate_in(transcript: &[u8], key: Digest) -> Fate {
    let (mut id, mut fate) = (None, Fate::Unknown);
    let rows =
        transcript.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Row>(line).ok());
    for row in rows {
        for block in row.message.content {
            if let (Some(tool), Some(input)) = (block.name, block.input) {
                if (ToolUse { tool, input, id: None, server: None }).key(HookHost::ClaudeCode) == key {
                    (id, fate) = (block.id, Fate::Open);
                }
            } else if id.is_some() && block.tool_use_id == id {
                fate = match row.tool_call_ended.as_deref() {
                    Some("stopped_during_run") => Fate::StoppedWhileRunning,
                    _ if row.tool_denial_by_person && row.tool_denial_before_run => Fate::RefusedByPerson,
                    _ => Fate::Unknown,
                };
            }
        }
    }
    fate
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(id: &str, command: &str) -> Value {
        json!({"message": {"content": [{"id": id, "name": "Bash", "input": {"command": command}}]}})
    }

    fn result(id: &str, mut row: Value) -> Value {
        row["message"] = json!({"content": [{"tool_use_id": id}]});
        row
    }

    #[test]
    fn only_the_latest_such_call_and_its_own_result_count() {
        let input = RawValue::from_string(r#"{"command": "make"}"#.into()).unwrap();
        let key = ToolUse { tool: "Bash".into(), input, id: None, server: None }.key(HookHost::ClaudeCode);
        let refused = |id| result(id, json!({"toolDenialByPerson": true, "toolDenialBeforeRun": true}));
        let stopped = result("a", json!({"toolCallEnded": "stopped_during_run"}));
        for (rows, expected) in [
            (vec![json!("half a line"), call("a", "make"), refused("a")], Fate::RefusedByPerson),
            (vec![call("a", "make"), stopped], Fate::StoppedWhileRunning),
            (vec![call("a", "make"), refused("a"), call("b", "make")], Fate::Open),
            (vec![call("a", "make"), call("b", "ls"), refused("b")], Fate::Open),
            (vec![call("a", "make"), result("a", json!({"toolDenialBeforeRun": true}))], Fate::Unknown),
            (vec![call("b", "ls"), refused("b")], Fate::Unknown),
        ] {
            let transcript = rows.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
            assert_eq!(fate_in(transcript.as_bytes(), key), expected, "{transcript}");
        }
    }
}
