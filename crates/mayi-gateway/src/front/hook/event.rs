//! A hook's input, as each host writes it.

use std::path::PathBuf;
use std::time::Duration;

use mayi_core::Digest;
use mayi_core::json::{Exact, Object};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::serve::hooks::{APPROVE_PLAN, ASK_USER};

/// The hosts whose hooks mayi can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookHost {
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// Gemini CLI.
    GeminiCli,
}

impl HookHost {
    /// How long it waits for a hook, unless its config says otherwise.
    pub fn usual_timeout(self) -> Duration {
        Duration::from_secs(if self == Self::GeminiCli { 60 } else { 600 })
    }

    /// What it calls itself to an MCP server, so that the audit has one name for it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex-mcp-client",
            Self::GeminiCli => "gemini-cli-mcp-client",
        }
    }
}

/// What a host tells its hook.
#[derive(Clone, Debug)]
pub struct Event {
    pub(super) host: HookHost,
    pub(super) kind: Kind,
    pub(super) conversation: String,
    /// Empty, unless a subagent acts.
    agent: String,
    pub(super) folder: String,
    pub(super) permission_mode: String,
    pub(super) transcript: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// The host is about to decide on a call.
    Before(ToolUse),
    /// The host wants a person's answer about a call.
    Prompt(ToolUse),
    /// The host has run a call, whether or not that succeeded.
    After(ToolUse),
    /// A server asks, with these params of `elicitation/create`.
    Elicitation {
        server: String,
        params: Value,
    },
    TurnEnded,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct ToolUse {
    /// As the host gives it, such as `Bash` or `mcp__files__write_file`.
    pub(super) tool: String,
    pub(super) input: Box<RawValue>,
    pub(super) id: Option<String>,
    /// The exact name of its MCP server, if the host says.
    pub(super) server: Option<String>,
}

impl Event {
    /// Fails with what is wrong in `json`, in words that quote no value.
    pub fn read(host: HookHost, json: &str) -> Result<Self, String> {
        let input = Object::parse(json).map_err(|error| match error {
            mayi_core::json::Error::Syntax(error) => {
                format!("it is not a JSON object (line {}, column {})", error.line(), error.column())
            }
            other => other.to_string(),
        })?;
        input.unambiguous(&[]).map_err(|why| why.to_string())?;
        let kind = match (host, required(&input, "hook_event_name")?.as_str()) {
            // Whichever host it is, a call that mayi does not understand must not pass for no call.
            (_, "PreToolUse" | "BeforeTool") => Kind::Before(ToolUse::read(host, &input)?),
            (_, "PermissionRequest") => Kind::Prompt(ToolUse::read(host, &input)?),
            (_, "PostToolUse" | "PostToolUseFailure") => {
                ToolUse::read(host, &input).map_or(Kind::Other, Kind::After)
            }
            (_, "Stop" | "SubagentStop") => Kind::TurnEnded,
            (HookHost::ClaudeCode, "Elicitation") => {
                let value = |key| input.read::<Value>(key).unwrap_or_default();
                let params = json!({
                    "mode": value("mode"),
                    "message": value("message"),
                    "requestedSchema": value("requested_schema"),
                    "url": value("url"),
                });
                Kind::Elicitation { server: required(&input, "mcp_server_name")?, params }
            }
            _ => Kind::Other,
        };
        let text = |key| input.read::<String>(key).unwrap_or_default();
        Ok(Self {
            host,
            kind,
            conversation: text("session_id"),
            agent: text("agent_id"),
            folder: text("cwd"),
            permission_mode: text("permission_mode"),
            transcript: input.read("transcript_path"),
        })
    }

    /// Whether anything depends on the answer. Otherwise the host only reports what has happened.
    pub fn asks_for_a_decision(&self) -> bool {
        matches!(self.kind, Kind::Before(_) | Kind::Prompt(_) | Kind::Elicitation { .. })
    }

    /// Whether Claude Code bans changes until a plan is approved. A hook's `allow` would lift that ban.
    pub(super) fn is_planning(&self) -> bool {
        self.host == HookHost::ClaudeCode && self.permission_mode == "plan"
    }

    /// The same in all the events of one agent in one conversation.
    pub(super) fn agent_key(&self) -> Digest {
        Digest::of(&[&self.conversation, &self.agent])
    }
}

impl ToolUse {
    fn read(host: HookHost, input: &Object<'_>) -> Result<Self, String> {
        let tool = required(input, "tool_name")?;
        let arguments = input.get("tool_input").filter(|json| json.starts_with('{'));
        // A line break in JSON is only ever spacing, and mayi's processes exchange lines.
        let arguments =
            arguments.ok_or("`tool_input` is missing, or is not an object")?.replace(['\n', '\r'], " ");
        let server = match host {
            HookHost::GeminiCli => input.child("mcp_context").read("server_name"),
            _ => input.child("mcp_server").read("name"),
        };
        Ok(Self {
            tool,
            input: RawValue::from_string(arguments).map_err(|_| "`tool_input` is not JSON")?,
            id: input.read("tool_use_id"),
            server,
        })
    }

    /// The same in all the events about one call. Its id will not do, since the prompt's event has none.
    pub(super) fn key(&self, host: HookHost) -> Digest {
        // Claude Code changes the input of these two when they are answered.
        if [ASK_USER, APPROVE_PLAN].contains(&self.tool.as_str()) {
            return Digest::of(&[&self.tool]);
        }
        let mut input = Object::parse(self.input.get()).unwrap_or_default();
        // Codex adds its reason for asking to the input of its own tools.
        if host == HookHost::Codex && !self.tool.starts_with("mcp__") {
            input.remove("description");
        }
        let input = input.to_string();
        Digest::of(&[&self.tool, &Exact::parse(&input).map_or(input, |exact| exact.canonical())])
    }

    /// Each way to read the name as that of a server and one of its tools.
    pub(super) fn as_mcp_tool(&self, host: HookHost) -> Vec<(&str, &str)> {
        let (prefix, separator) = if host == HookHost::GeminiCli { ("mcp_", "_") } else { ("mcp__", "__") };
        let Some(name) = self.tool.strip_prefix(prefix) else { return Vec::new() };
        let splits = (0..name.len()).filter_map(|at| {
            let (server, rest) = name.split_at_checked(at)?;
            Some((server, rest.strip_prefix(separator)?))
        });
        splits.collect()
    }
}

fn required(input: &Object<'_>, key: &str) -> Result<String, String> {
    let text = input.read::<String>(key).filter(|text| !text.is_empty());
    text.ok_or_else(|| format!("`{key}` is missing, or is not text"))
}
