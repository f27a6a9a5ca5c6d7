//! What a history is played with: its setting, its calls, and the questions that they lead to.

use fastrand::Rng;
use mayi_core::Question;

use crate::support::*;

/// In milliseconds, like every time in a history.
pub(super) const WAIT: i64 = 7_000;
pub(super) const DIALOG_TIMEOUT: i64 = 15_000;
pub(super) const EXPIRE: i64 = 25_000;
pub(super) const REFLEX: i64 = 500;

/// What stays the same throughout a history.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub(super) host_era: Era,
    pub(super) server_era: Era,
    pub(super) has_dialogs: bool,
    pub(super) takes_tasks: bool,
    /// Whether each request has a stream of its own, as over HTTP.
    pub(super) has_streams: bool,
    /// `mayi serve`, with flows, in place of `mayi wrap`.
    pub(super) is_hub: bool,
    pub(super) via: Via,
    pub(super) store_latency: u64,
    /// How long the server takes for a call.
    pub(super) server_seconds: f64,
    /// Few, so that they meet each other often.
    pub(super) calls: Vec<Call>,
}

impl Setting {
    pub(super) fn random(rng: &mut Rng) -> Self {
        let host_era = pick(rng, &ERAS);
        let is_hub = rng.bool();
        let has_dialogs = rng.u8(..4) > 0;
        let mut deck = vec![Call::Plain(0), Call::Plain(0), Call::Plain(rng.usize(1..PLAIN.len()))];
        deck.extend([Call::Asking, Call::GatedAsking]);
        if is_hub {
            deck.extend([Call::Flow("c"), Call::Flow("c"), Call::Flow("c"), Call::Flow("d")]);
        }
        Self {
            host_era,
            server_era: pick(rng, &ERAS),
            has_dialogs,
            takes_tasks: host_era == Era::Modern && rng.bool(),
            has_streams: rng.u8(..3) == 0,
            is_hub,
            via: if has_dialogs {
                pick(rng, &[Via::Auto, Via::Auto, Via::Auto, Via::Inbox, Via::Host])
            } else {
                Via::Auto
            },
            store_latency: pick(rng, &[0, 0, 1, 3]),
            server_seconds: pick(rng, &[0.0, 0.0, 0.02, 2.0]),
            calls: (0..rng.usize(1..=3)).map(|_| pick(rng, &deck)).collect(),
        }
    }

    pub(super) fn server_config(&self) -> Value {
        merged(only(self.server_era), json!({"scripts": {"tools/call": {"delay": self.server_seconds}}}))
    }

    pub(super) fn setup(&self, server: &Scripted) -> Setup {
        let mut setup = Setup::new(self.host_era)
            .via(self.via)
            .wait(seconds(WAIT))
            .timeout(seconds(DIALOG_TIMEOUT))
            .expire(seconds(EXPIRE));
        if self.has_dialogs {
            setup = setup.shows_forms();
        }
        if self.takes_tasks {
            setup = setup.takes_tasks();
        }
        if !self.is_hub {
            return setup.server(server);
        }
        setup.config(json!({"servers": {"notes": server.entry()}})).flow(&flow())
    }
}

pub(super) fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

pub(super) fn seconds(milliseconds: i64) -> f64 {
    milliseconds as f64 / 1_000.0
}

/// Gated calls that differ as little as calls can: tool, arguments, and the lines by which a person knows each.
const PLAIN: [(&str, &str, &[&str]); 5] = [
    ("write", r#"{"to": "a", "n": 1}"#, &["n: 1", "to: a"]),
    ("write", r#"{"to": "a", "n": "1"}"#, &[r#"n: "1""#, "to: a"]),
    ("write", r#"{"to": "A", "n": 1}"#, &["n: 1", "to: A"]),
    ("write", r#"{"to": "a", "n": 1, "all": null}"#, &["all: null", "n: 1", "to: a"]),
    ("bare", r#"{"to": "a", "n": 1}"#, &["n: 1", "to: a"]),
];

/// Something that the agent wants done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    /// The one of `PLAIN` with this index.
    Plain(usize),
    /// It needs no approval, and the server asks for a note.
    Asking,
    /// It needs an approval, and then the server asks for a note.
    GatedAsking,
    /// The flow, for this receiver: a confirmation with a note, a free call that takes it, and a gated call.
    Flow(&'static str),
}

/// Which of a call's questions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    Gate,
    ServersForm,
    Confirmation,
}

/// What a yes is a yes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Subject {
    pub(super) call: Call,
    pub(super) stage: Stage,
}

impl Call {
    /// The params of `tools/call`.
    pub(super) fn params(self, setting: &Setting) -> Value {
        let asking = |to: &str| {
            let question = form(&format!("A note for {to}?"), json!({"note": {"type": "string"}}));
            merged(json!({"to": to}), asks(setting.server_era, &[question]))
        };
        let (name, arguments) = match self {
            Self::Plain(index) => (PLAIN[index].0, serde_json::from_str(PLAIN[index].1).unwrap()),
            Self::Asking => ("read", asking("x")),
            Self::GatedAsking => ("write", asking("y")),
            Self::Flow(to) => ("send", json!({"to": to})),
        };
        let prefix = if setting.is_hub && name != "send" { "notes__" } else { "" };
        json!({"name": format!("{prefix}{name}"), "arguments": arguments})
    }

    fn to(receiver: &str) -> Option<Self> {
        match receiver {
            "x" => Some(Self::Asking),
            "y" => Some(Self::GatedAsking),
            "c" => Some(Self::Flow("c")),
            "d" => Some(Self::Flow("d")),
            _ => None,
        }
    }
}

impl Subject {
    /// What a person takes this text to be about, whichever request it came with.
    pub(super) fn shown_in(text: &str) -> Self {
        for (opening, stage) in [("A note for ", Stage::ServersForm), ("Send to ", Stage::Confirmation)] {
            if let Some(rest) = text.strip_prefix(opening) {
                return Self { call: Call::to(&rest[..1]).unwrap(), stage };
            }
        }
        let is_argument = |line: &&str| ["to: ", "n: ", "all: "].iter().any(|name| line.starts_with(name));
        let mut lines: Vec<_> = text.lines().filter(is_argument).collect();
        lines.sort_unstable();
        let plain =
            PLAIN.iter().position(|(tool, _, says)| text.contains(&format!("run {tool}?")) && *says == lines);
        let call = plain.map(Call::Plain).or_else(|| Call::to(lines.last()?.strip_prefix("to: ")?));
        Self { call: call.unwrap_or_else(|| panic!("nobody made this call: {text}")), stage: Stage::Gate }
    }

    pub(super) fn of(question: &Question) -> Self {
        match question {
            Question::Approval(approval) => Self::shown_in(&approval.describe("notes")),
            Question::Form(form) => Self::shown_in(&form.message),
            other => panic!("nobody asked this: {other:?}"),
        }
    }

    /// The yes that the server's running this call takes. `None` if it needs none.
    pub(super) fn needed_for(params: &Value) -> Option<Self> {
        let is_it = |(tool, arguments, _): &(&str, &str, _)| {
            params["name"] == *tool
                && params["arguments"] == serde_json::from_str::<Value>(arguments).unwrap()
        };
        let call = PLAIN.iter().position(is_it).map(Call::Plain);
        let call = call.or_else(|| Call::to(params["arguments"]["to"].as_str()?));
        match call.unwrap_or_else(|| panic!("nobody made this call: {params}")) {
            Call::Asking => None,
            call @ Call::Flow(_) if params["name"] == "read" => {
                Some(Self { call, stage: Stage::Confirmation })
            }
            call => Some(Self { call, stage: Stage::Gate }),
        }
    }

    /// The content of a yes in a dialog. A form's has `note` in it.
    pub(super) fn yes(self, note: &str) -> Value {
        match self.stage {
            Stage::Gate => json!({"decision": "approve"}),
            Stage::ServersForm => json!({"note": note}),
            Stage::Confirmation => json!({"confirm": true, "note": note}),
        }
    }
}

fn flow() -> Value {
    let fields = json!({"confirm": {"type": "boolean"}, "note": {"type": "string"}});
    let to = "{{tool_input.to}}";
    json!({
        "name": "send",
        "description": "Sends a note.",
        "inputSchema": {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]},
        "blocks": [
            {
                "type": "elicit_input",
                "id": "sure",
                "message": format!("Send to {to}?"),
                "requestedSchema": form("", fields)["requestedSchema"],
                "timeoutSeconds": seconds(EXPIRE),
            },
            {
                "type": "call_tool",
                "id": "draft",
                "server": "notes",
                "tool": "read",
                "arguments": {"to": to, "note": "{{sure.note}}"},
            },
            {"type": "call_tool", "id": "sent", "server": "notes", "tool": "write", "arguments": {"to": to}},
        ],
    })
}
