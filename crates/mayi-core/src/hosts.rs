//! What is known about particular hosts, by the name that each gives itself. It is shared by mayi's own
//! crates, and is no part of the API. `docs/reference/compatibility.md` has the versions that were seen.

use std::time::Duration;

/// How one host behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostFacts {
    /// How long it waits for a call, unless its user has set another limit.
    pub call_limit: Option<Duration>,
    /// Where its user sets that limit.
    pub limit_setting: LimitSetting,
    /// Its `notifications/cancelled` reads the same after a timeout as after a person's interrupt.
    pub hides_timeouts: bool,
    /// It speaks both eras, and a dialog in the modern one holds its agent until somebody answers there.
    pub needs_legacy_dialogs: bool,
    /// What its dialog can show, and how.
    pub dialog: DialogFacts,
    /// Which forms it takes.
    pub forms: FormQuirks,
}

/// Where a host's user says how long it waits for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitSetting {
    /// This key of the server's entry in the host's config, in seconds.
    Seconds(&'static str),
    /// The same, in milliseconds.
    Milliseconds(&'static str),
    /// Somewhere that mayi cannot edit, in words.
    Elsewhere(&'static str),
}

/// How a host shows `elicitation/create`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialogFacts {
    /// How much of the message is in sight.
    pub room: Room,
    /// The message is rendered as Markdown.
    pub renders_markdown: bool,
    /// A field's first option is selected from the start, so that Enter sends it.
    pub preselects: bool,
    /// The dialog stays up when it is withdrawn, and the call's clock stands still while it is.
    pub is_modal: bool,
    /// It shows no progress, so only a dialog can tell a person why a call waits.
    pub hides_progress: bool,
}

/// How much of a message a dialog shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// All of it, as far as is known.
    Unlimited,
    /// In a terminal: a few lines, each cut at the edge.
    Lines {
        /// How many.
        lines: usize,
        /// The columns that the dialog keeps for itself.
        margin: usize,
    },
    /// In a terminal: lines wrap, and what does not fit on the screen is lost.
    Screen {
        /// The rows that the dialog keeps for itself.
        frame: usize,
        /// The columns that the dialog keeps for itself.
        margin: usize,
    },
}

/// Where a host takes less than its revision defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormQuirks {
    pub(crate) no_numbers: bool,
    pub(crate) no_multi_select: bool,
    /// It hangs on a form without fields, or accepts it unseen.
    pub(crate) no_empty_form: bool,
    /// It refuses keywords that the specification does not list.
    pub(crate) no_extra_keywords: bool,
    pub(crate) wants_elicitation_id: bool,
}

const UNKNOWN: HostFacts = HostFacts {
    call_limit: None,
    limit_setting: LimitSetting::Elsewhere("its timeout for a tool call"),
    hides_timeouts: false,
    needs_legacy_dialogs: false,
    dialog: DialogFacts {
        room: Room::Unlimited,
        renders_markdown: false,
        preselects: false,
        is_modal: false,
        hides_progress: false,
    },
    forms: FormQuirks {
        no_numbers: false,
        no_multi_select: false,
        no_empty_form: false,
        no_extra_keywords: false,
        wants_elicitation_id: false,
    },
};

/// Claude Code.
pub const CLAUDE_CODE: HostFacts = HostFacts {
    call_limit: Some(Duration::from_secs(100_000)),
    limit_setting: LimitSetting::Milliseconds("timeout"),
    needs_legacy_dialogs: true,
    dialog: DialogFacts { room: Room::Lines { lines: 4, margin: 7 }, ..UNKNOWN.dialog },
    ..UNKNOWN
};

/// Codex.
pub const CODEX: HostFacts = HostFacts {
    call_limit: Some(Duration::from_secs(300)),
    limit_setting: LimitSetting::Seconds("tool_timeout_sec"),
    hides_timeouts: true,
    needs_legacy_dialogs: true,
    dialog: DialogFacts {
        room: Room::Screen { frame: 11, margin: 4 },
        renders_markdown: false,
        preselects: true,
        is_modal: true,
        hides_progress: true,
    },
    forms: FormQuirks {
        no_numbers: true,
        no_multi_select: true,
        no_empty_form: true,
        no_extra_keywords: true,
        wants_elicitation_id: true,
    },
};

/// Gemini CLI.
pub const GEMINI_CLI: HostFacts = HostFacts {
    call_limit: Some(Duration::from_secs(600)),
    limit_setting: LimitSetting::Milliseconds("timeout"),
    ..UNKNOWN
};

const VS_CODE: HostFacts = HostFacts {
    dialog: DialogFacts { renders_markdown: true, preselects: true, ..UNKNOWN.dialog },
    forms: FormQuirks { no_empty_form: true, ..UNKNOWN.forms },
    ..UNKNOWN
};

/// FastMCP's client, which pydantic-ai uses. The limit is pydantic-ai's.
const FASTMCP: HostFacts = HostFacts {
    call_limit: Some(Duration::from_secs(300)),
    limit_setting: LimitSetting::Elsewhere("`read_timeout` in pydantic-ai, or `timeout` in FastMCP"),
    ..UNKNOWN
};

/// The Python SDK's own name, which openai-agents keeps. Its limit is whatever the program chose.
const PYTHON_SDK: HostFacts = HostFacts {
    limit_setting: LimitSetting::Elsewhere(
        "`client_session_timeout_seconds` in openai-agents, or `read_timeout_seconds` in the Python SDK",
    ),
    ..UNKNOWN
};

impl HostFacts {
    /// The facts about the host with this `clientInfo.name`. A stranger is taken to follow the specification.
    pub fn of(name: &str) -> &'static Self {
        let name = name.to_lowercase();
        match name.as_str() {
            "claude-code" => &CLAUDE_CODE,
            "gemini-cli-mcp-client" => &GEMINI_CLI,
            "fastmcp" => &FASTMCP,
            "mcp" => &PYTHON_SDK,
            _ if name.starts_with("codex") => &CODEX,
            _ if name.starts_with("visual studio code") || name == "code - oss" => &VS_CODE,
            _ => &UNKNOWN,
        }
    }
}
