//! The request that each kind of receiver takes.

use std::time::{SystemTime, UNIX_EPOCH};

use mayi_core::Question;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::notice::{Notice, name};
use crate::config::Format;
use mayi_transport::http::Remote;

const ARGUMENTS_BYTES: usize = 16 << 10;

/// Where to post, with which headers, and the body. Others' text is never in a header.
pub(super) fn request(
    format: &Format,
    mut remote: Remote,
    notice: &Notice,
) -> Result<(Remote, String), String> {
    let keys = match format {
        Format::Slack => return Ok((remote, slack(notice))),
        Format::Ntfy { topic } => return Ok((remote, ntfy(topic, notice))),
        Format::Chat(_) => return Err("a chat takes no plain notification".into()),
        Format::Webhook(keys) => keys,
    };
    let body = webhook(notice).map_err(|error| error.to_string())?;
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().to_string();
    let signature = keys.sign(notice.id, &now, &body);
    for (name, value) in
        [("webhook-id", notice.id), ("webhook-timestamp", &now), ("webhook-signature", &signature)]
    {
        remote = remote.with_header(name, value).map_err(|error| error.to_string())?;
    }
    Ok((remote, body))
}

#[derive(Serialize)]
struct Event<'a> {
    r#type: &'a str,
    timestamp: String,
    data: EventData<'a>,
}

#[derive(Serialize)]
struct EventData<'a> {
    id: &'a str,
    kind: &'a str,
    summary: String,
    url: Option<&'a str>,
    server: String,
    tool: Option<String>,
    caller: String,
    expires_at: String,
    open: bool,
    /// Raw, so that a large number stays exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    too_large: bool,
}

fn webhook(notice: &Notice) -> serde_json::Result<String> {
    let entry = notice.entry;
    let call = notice.call.as_ref().map(|call| (call.arguments.to_string(), call.message.as_deref()));
    let size = call.as_ref().map_or(0, |(arguments, message)| arguments.len() + message.map_or(0, str::len));
    let too_large = size > ARGUMENTS_BYTES;
    let (arguments, message) = call.filter(|_| !too_large).unzip();
    let data = EventData {
        id: &entry.id,
        kind: entry.question.kind(),
        summary: notice.summary(),
        url: notice.link.as_deref(),
        server: name(&entry.server),
        tool: if let Question::Approval(call) = &entry.question { Some(name(&call.tool)) } else { None },
        caller: name(&entry.caller),
        expires_at: iso(entry.expires_at),
        open: entry.settlement.is_none(),
        arguments: arguments.map(RawValue::from_string).transpose()?,
        message: message.flatten(),
        too_large,
    };
    serde_json::to_string(&Event { r#type: "question.asked", timestamp: iso(entry.asked_at), data })
}

fn iso(time: SystemTime) -> String {
    jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::MAX).to_string()
}

pub(super) fn escape_for_slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Only mayi's own link is markup.
fn slack(notice: &Notice) -> String {
    let escape = escape_for_slack;
    let plain = |text: &str| json!({"type": "plain_text", "text": text, "emoji": false});
    let summary = escape(&notice.summary());
    let link = notice.link.as_ref().map(|link| {
        json!({"type": "mrkdwn", "text": format!("<{}|Open in mayi>", escape(link)), "verbatim": true})
    });
    let texts = [plain(&summary), plain(&notice.details(escape))].into_iter().chain(link);
    let blocks: Vec<_> = texts.map(|text| json!({"type": "section", "text": text})).collect();
    json!({"text": summary, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false, "blocks": blocks})
        .to_string()
}

/// With a `sequence_id`, a repeat replaces the first on the phone.
fn ntfy(topic: &str, notice: &Notice) -> String {
    let (title, message) = (notice.summary(), notice.details(str::to_owned));
    let mut body = json!({"topic": topic, "title": title, "message": message, "sequence_id": notice.id});
    if let Some(link) = &notice.link {
        body["click"] = link.as_str().into();
    }
    body.to_string()
}
