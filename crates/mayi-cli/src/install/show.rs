//! A plan, in words. Any argument, variable, header or path of a URL may be a secret, so none is shown.

use mayi_core::text::visible_line;
use serde_json::Value;

use super::hosts::Host;
use super::plan::Step;
use super::{entry, limit, remote};

pub(super) fn step(host: Host, name: &str, step: &Step) -> String {
    let name = visible_line(name);
    match step {
        Step::Leave(why) => format!("  {name}: left alone: {}\n", visible_line(why)),
        Step::Hooks { added: Some(command), events } => {
            format!("  {name}\n    + {}\n      on {events}\n", visible_line(command))
        }
        Step::Hooks { added: None, events } => {
            format!("  {name}\n    - mayi hook\n      on {}\n", visible_line(events))
        }
        Step::Change { from, to } => {
            let line = |sign, entry: &Option<Value>| {
                entry.as_ref().map(|entry| format!("    {sign} {}\n", visible_line(&summary(entry))))
            };
            let lines = [line('-', from), line('+', to), limit_line(host, from.as_ref(), to.as_ref())];
            format!("  {name}\n") + &lines.into_iter().flatten().collect::<String>()
        }
    }
}

fn limit_line(host: Host, from: Option<&Value>, to: Option<&Value>) -> Option<String> {
    let key = limit::key(host)?;
    let (before, after) = (from.and_then(|entry| entry.get(key)), to?.get(key));
    let shown = |limit: Option<&Value>| limit.map_or_else(|| "the default".into(), Value::to_string);
    (before != after).then(|| {
        format!("      {key}, how long a call may wait for you: {} → {}\n", shown(before), shown(after))
    })
}

fn summary(entry: &Value) -> String {
    let Some(members) = entry.as_object() else { return String::new() };
    if let Some(key) = remote::url_key(members) {
        return entry[key].as_str().and_then(origin).unwrap_or_default();
    }
    let mut args = entry::words(members).unwrap_or_default();
    // The limit has a line of its own.
    args.retain(|word| !word.starts_with(limit::TOLD) && !word.starts_with(limit::BEFORE));
    let mut shown = vec![entry["command"].as_str().unwrap_or_default().to_owned()];
    let mut hidden = args.len();
    if entry::mark(&args).is_some() {
        // Up to the server's own command.
        let own = args.iter().position(|word| word == "--").map_or(args.len(), |at| args.len().min(at + 2));
        let is_plain = |at: usize, word: &str| {
            at == 0
                || args[at - 1] == "--"
                || word == "--"
                || [entry::MARK, "--name=", "--header-from="].iter().any(|flag| word.starts_with(flag))
        };
        shown.extend(args[..own].iter().enumerate().map(|(at, word)| match origin(word) {
            Some(origin) => origin,
            None if is_plain(at, word) => word.clone(),
            None => "…".into(),
        }));
        hidden -= own;
    }
    if hidden > 0 {
        shown.push(format!("({hidden} argument{}, not shown)", if hidden == 1 { "" } else { "s" }));
    }
    shown.join(" ")
}

fn origin(word: &str) -> Option<String> {
    remote::url_in(word).map(|url| format!("{}/…", url.origin().ascii_serialization()))
}
