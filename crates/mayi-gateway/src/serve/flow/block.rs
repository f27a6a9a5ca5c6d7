//! The blocks of a flow, as they are written.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::http::{Address, HeaderText, Method};
use crate::config::Seconds;
use crate::config::expr::{Condition, JsonTemplate, Reference, Template};
use crate::config::{Check, OnFailure};

const USUAL_TIMEOUT: Duration = Duration::from_secs(60);

/// serde's `flatten` would lose the lines, so each block repeats the keys that all have.
macro_rules! blocks {
    ($($(#[$doc:meta])* $kind:ident { $($(#[$note:meta])* $key:ident: $type:ty,)* })*) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[schemars(tag = "type")]
        pub(super) enum Block {
            $($(#[$doc])* $kind(Box<$kind>),)*
        }

        $(
            #[derive(Deserialize, JsonSchema)]
            #[schemars(inline)]
            pub(super) struct $kind {
                /// Later blocks read this one's value under this name.
                pub(super) id: String,
                /// The block is skipped unless this holds.
                when: Option<Condition>,
                $($(#[$note])* pub(super) $key: $type,)*
            }
        )*

        impl Block {
            pub(super) fn id(&self) -> &str {
                match self { $(Self::$kind(block) => &block.id,)* }
            }

            pub(super) fn when(&self) -> Option<&Condition> {
                match self { $(Self::$kind(block) => block.when.as_ref(),)* }
            }
        }
    };
}

blocks! {
    /// Names values for later blocks.
    Set {
        values: BTreeMap<String, JsonTemplate>,
    }
    /// Asks a person to fill in a form.
    ElicitInput {
        title: Option<Template>,
        message: Template,
        /// A flat JSON Schema. Its strings are templates, so choices can come from an earlier block.
        requested_schema: JsonTemplate,
        /// The key under which the answer is kept. Without it, the answer's fields are the block's own.
        output_field: Option<String>,
        /// The yes-or-no fields that are only data. A no to any other ends the flow.
        #[serde(default)]
        data_fields: Vec<String>,
        #[serde(default)]
        on_decline: OnDecline,
        /// How long the question stays open. The default is 60.
        #[serde(alias = "timeout")]
        timeout_seconds: Option<Seconds>,
    }
    /// Asks a person to open a link.
    ElicitUrl {
        title: Option<Template>,
        message: Template,
        url: Template,
        #[serde(default)]
        on_decline: OnDecline,
        /// How long the question stays open. The default is 60.
        #[serde(alias = "timeout")]
        timeout_seconds: Option<Seconds>,
    }
    /// Calls a tool of one of the config's servers, through the rules.
    CallTool {
        server: String,
        tool: String,
        arguments: Option<JsonTemplate>,
    }
    /// Makes an HTTP request to a host that is fixed here.
    HttpRequest {
        #[serde(default)]
        method: Method,
        url: Address,
        #[serde(default)]
        headers: BTreeMap<String, HeaderText>,
        /// Sent as JSON.
        body: Option<JsonTemplate>,
        /// How long the whole exchange may take. The default is 60.
        #[serde(alias = "timeout")]
        timeout_seconds: Option<Seconds>,
        /// The largest response. The default is 1 MiB.
        max_bytes: Option<usize>,
    }
    /// Has a scorer judge what is about to happen, and asks or blocks as its score says.
    RiskCheck {
        /// The name of one of the config's `scorers`.
        scorer: String,
        /// From this score on, a person must confirm.
        warn_threshold: f64,
        /// From this score on, the flow is blocked.
        block_threshold: f64,
        /// What is scored and shown. The default is the tool's input.
        input: Option<JsonTemplate>,
        #[serde(default)]
        on_failure: OnFailure,
        /// How long the confirmation stays open. The default is 60.
        #[serde(alias = "timeout")]
        timeout_seconds: Option<Seconds>,
    }
    /// Ends the flow with a result.
    Return {
        value: JsonTemplate,
    }
}

/// What a person's no does.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnDecline {
    /// The call fails, and no later block runs.
    #[default]
    Fail,
    /// The flow goes on, and can branch on the block's `accepted` or `action`.
    Continue,
}

impl RiskCheck {
    pub(super) fn check(&self) -> Check {
        Check {
            scorer: self.scorer.clone(),
            warn_threshold: self.warn_threshold,
            block_threshold: self.block_threshold,
            input: None,
            on_failure: self.on_failure,
        }
    }
}

impl Block {
    pub(super) fn timeout(&self) -> Duration {
        let seconds = match self {
            Self::ElicitInput(block) => block.timeout_seconds,
            Self::ElicitUrl(block) => block.timeout_seconds,
            Self::HttpRequest(block) => block.timeout_seconds,
            Self::RiskCheck(block) => block.timeout_seconds,
            Self::Set(_) | Self::CallTool(_) | Self::Return(_) => None,
        };
        seconds.map_or(USUAL_TIMEOUT, |seconds| seconds.0)
    }

    /// The variables that it reads, by the key that reads them.
    pub(super) fn reads(&self) -> Vec<(&'static str, Vec<&Reference>)> {
        fn texts<'a>(templates: impl IntoIterator<Item = &'a Template>) -> Vec<&'a Reference> {
            templates.into_iter().flat_map(Template::reads).collect()
        }
        fn trees<'a>(templates: impl IntoIterator<Item = &'a JsonTemplate>) -> Vec<&'a Reference> {
            templates.into_iter().flat_map(JsonTemplate::reads).collect()
        }
        let mut reads = match self {
            Self::Set(block) => vec![("values", trees(block.values.values()))],
            Self::ElicitInput(block) => vec![
                ("title", texts(&block.title)),
                ("message", texts([&block.message])),
                ("requested_schema", block.requested_schema.reads()),
            ],
            Self::ElicitUrl(block) => {
                vec![
                    ("title", texts(&block.title)),
                    ("message", texts([&block.message])),
                    ("url", texts([&block.url])),
                ]
            }
            Self::CallTool(block) => vec![("arguments", trees(&block.arguments))],
            Self::HttpRequest(block) => vec![
                ("url", texts(block.url.template())),
                ("headers", texts(block.headers.values().filter_map(HeaderText::template))),
                ("body", trees(&block.body)),
            ],
            Self::RiskCheck(block) => vec![("input", trees(&block.input))],
            Self::Return(block) => vec![("value", block.value.reads())],
        };
        reads.push(("when", self.when().into_iter().flat_map(Condition::reads).collect()));
        reads
    }
}
