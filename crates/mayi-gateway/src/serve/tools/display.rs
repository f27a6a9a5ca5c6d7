//! `elicit_display`: a rendered template, as an MCP App or in the inbox.

use std::sync::Arc;

use mayi_core::Question;
use mayi_core::liquid::LONGEST;
use mayi_core::review::Display;
use mayi_core::text::visible_line;
use serde_json::{Value, json};

use super::review::{post, render};
use super::{Arguments, Done, Mistake, Tool, now};
use crate::call::Call;
use crate::context::Context;

pub(super) const TOOL: Tool =
    Tool { name: "elicit_display", definition, work: |call, arguments| Box::pin(show(call, arguments)) };
pub(super) const URI: &str = "ui://mayi/display";
const EXTENSION: &str = "io.modelcontextprotocol/ui";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

fn definition() -> Value {
    json!({
        "title": "Show the user a page",
        "description": "Show the user a table, report or other HTML, made from a Liquid template and your data. \
            It asks nothing and returns at once. Use inline styles and data: images: other sites are blocked \
            unless the operator allowed them. If the result has a `url`, give it to the user.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "template": {
                    "type": "string", "minLength": 1, "maxLength": LONGEST,
                    "description": "Liquid that makes an HTML fragment. {{ context.x }} is escaped.",
                },
                "context": {"type": "object", "additionalProperties": true, "description": "The data, up to 64 KiB."},
                "title": {"type": "string", "maxLength": 120},
                "summary": {"type": "string", "maxLength": 500, "description": "What it shows, in a sentence."},
            },
            "required": ["template"],
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "shownIn": {"type": "string", "enum": ["app", "inbox"]},
                "summary": {"type": "string"},
                "url": {"type": ["string", "null"], "description": "Where the inbox shows it."},
            },
            "required": ["shownIn", "summary"],
        },
        "annotations": now::annotations(),
        "_meta": {"ui": {"resourceUri": URI}},
    })
}

async fn show(call: &Arc<Call>, arguments: Arguments) -> Result<Done, Mistake> {
    let context = &call.host.context;
    let display = render(call, arguments, Display::read).await?;
    let summary =
        display.summary.clone().or_else(|| display.title.clone()).unwrap_or_else(|| "Shown.".into());
    // Some hosts show apps without declaring that they do, so the view always gets its content.
    let title = display.title.as_deref().map(visible_line);
    let meta = json!({"mayi/display": {"title": title, "html": display.document().html}});
    let result = if shows_apps(&call.profile().capabilities) {
        json!({"shownIn": "app", "summary": summary})
    } else if context.team.is_some() && call.host.caller.person.is_none() {
        let why = "Nothing was shown: this host shows no apps, and your key names no person whose inbox could. \
            Tell the user, whose operator can make a key with --person.";
        return Err(Mistake(why.into()));
    } else {
        let (_, url) = post(call, Question::Display(display), context.settings.expire).await?;
        json!({"shownIn": "inbox", "summary": summary, "url": url})
    };
    Ok(Done { meta: Some(meta), ..result.into() })
}

fn shows_apps(capabilities: &Value) -> bool {
    let declared = &capabilities["extensions"][EXTENSION];
    let types = declared["mimeTypes"].as_array();
    declared.is_object() && types.is_none_or(|types| types.iter().any(|kind| kind == MIME_TYPE))
}

pub(super) fn resource(context: &Context) -> Value {
    json!({"uri": URI, "name": "display", "title": "The view of elicit_display", "mimeType": MIME_TYPE, "_meta": meta(context)})
}

/// The panel's frame inherits this page's policy, whose `frame-src` keeps it from navigating away.
pub(super) fn contents(context: &Context) -> Value {
    const PAGE: &str = concat!(
        "<!doctype html><html lang=\"en\" data-version=\"",
        env!("CARGO_PKG_VERSION"),
        "\"><head><meta charset=\"utf-8\">",
        "<meta http-equiv=\"Content-Security-Policy\" content=\"frame-src 'none'\"><title>mayi</title><style>",
        include_str!("../../../assets/display.css"),
        "</style></head><body><h1></h1>",
        "<iframe sandbox=\"allow-scripts\" title=\"The agent's view\" hidden></iframe><p role=\"status\"></p>",
        "<script type=\"module\">",
        include_str!("../../../assets/display.js"),
        "</script></body></html>",
    );
    json!({"uri": URI, "mimeType": MIME_TYPE, "text": PAGE, "_meta": meta(context)})
}

fn meta(context: &Context) -> Value {
    json!({"ui": {"csp": {"resourceDomains": context.settings.display_origins}, "prefersBorder": true}})
}
