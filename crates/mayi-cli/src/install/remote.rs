//! An entry with a URL, as a command and back. Other users can read a command line, so no secret may go there.

use mayi_core::http::is_loopback;
use serde_json::{Value, json};
use url::Url;

use super::entry::{Left, MARK, Wrapper};
use super::format::Object;
use super::hosts::Host;

const HEADER: &str = "--header-from=";
/// Codex names the variable that holds a token, and passes a command only the variables in `env_vars`.
const BEARER_KEY: &str = "bearer_token_env_var";
const BEARER: &str = "--header=Authorization: Bearer ${";
/// A header with one of these in its name lets a caller in. Any other may stand beside a sign-in.
const CREDENTIALS: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "credential"];
/// A part of a path that is this long is taken for a key.
const KEY_LENGTH: usize = 20;

/// Settings that mean the same for a command as for a URL.
const NEUTRAL: &[&str] = &[
    "description",
    "disabled",
    "disabled_tools",
    "enabled",
    "enabled_tools",
    "excludeTools",
    "gallery",
    "includeTools",
    "required",
    "startup_timeout_sec",
    "timeout",
    "tool_timeout_sec",
    "tools",
    "trust",
    "type",
    "version",
];

pub(super) fn url_key(entry: &Object) -> Option<&'static str> {
    ["httpUrl", "url"].into_iter().find(|key| entry.contains_key(*key))
}

/// Takes the URL and the headers out of `entry`, and returns mayi's arguments.
pub(super) fn wrap(wrapper: &Wrapper, name: &str, entry: &mut Object) -> Result<Vec<String>, Left> {
    let url_key = url_key(entry).ok_or("it has neither a command nor a URL")?;
    if wrapper.host == Host::ClaudeDesktop {
        return Err("Claude Desktop takes remote servers from its connectors, not from this file".into());
    }
    let headers_key = if wrapper.host == Host::Codex { "http_headers" } else { "headers" };
    let (url, headers) = (entry.shift_remove(url_key), entry.shift_remove(headers_key));
    let bearer = if wrapper.host == Host::Codex { entry.shift_remove(BEARER_KEY) } else { None };
    if let Some(key) = entry.keys().find(|key| !NEUTRAL.contains(&key.as_str())) {
        return Err(format!("mayi cannot carry over its `{key}`"));
    }
    let transport = entry.get("type").map_or(Some(""), Value::as_str);
    let transport = transport.filter(|it| ["", "http", "sse", "streamable-http"].contains(it));
    let origin = format!("{url_key},{headers_key},{}", transport.ok_or("mayi does not speak its transport")?);
    let url = url.as_ref().and_then(Value::as_str).ok_or("its URL is not text")?;
    let is_local = check_url(url)?;

    let mut args = vec!["wrap".into(), format!("{MARK}={origin}"), format!("--name={name}")];
    let (mut env, mut has_credentials) = (Object::new(), bearer.is_some());
    let headers = headers.unwrap_or_else(|| json!({}));
    for (header, value) in headers.as_object().ok_or("its headers are not a table")? {
        let text = value.as_str().filter(|it| !it.is_empty()).ok_or("a header is empty or is not text")?;
        if text.contains(":-}") {
            return Err(format!("its header {header} may be empty, and the host then signs in by itself"));
        }
        has_credentials |= CREDENTIALS.iter().any(|word| header.to_ascii_lowercase().contains(word));
        let remote = mayi_gateway::Remote::new(url).and_then(|remote| remote.with_header(header, text));
        remote.map_err(|error| error.to_string())?;
        let variable = format!("MAYI_HEADER_{}", env.len() + 1);
        args.push(format!("{HEADER}{header}={variable}"));
        env.insert(variable, text.into());
    }
    if !has_credentials && !is_local && !wrapper.oauth {
        return Err("the host may be signed in to it; with --oauth, mayi wraps it and signs in anew".into());
    }
    if let Some(variable) = bearer {
        args.push(format!("{BEARER}{}}}", variable.as_str().ok_or("its token's variable is not text")?));
        entry.insert("env_vars".into(), json!([variable]));
    }
    if !env.is_empty() {
        entry.insert("env".into(), env.into());
    }
    if let Some(transport) = entry.get_mut("type") {
        *transport = "stdio".into();
    }
    args.push(url.into());
    Ok(args)
}

/// Whether the URL, which must be fit for a command line, is on this machine.
fn check_url(text: &str) -> Result<bool, &'static str> {
    const SECRET: &str = "its URL may hold a secret, which a command line would show to other users";
    if text.contains('$') {
        return Err(SECRET);
    }
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("its URL is not an HTTP address")?;
    let has_key = url.path().split('/').any(|part| part.len() >= KEY_LENGTH);
    if has_key || url.query().is_some() || url.fragment().is_some() || url.authority().contains('@') {
        return Err(SECRET);
    }
    Ok(is_loopback(&url))
}

/// The reverse of [`wrap`]. `origin` is the value of the mark.
pub(super) fn unwrap(origin: &str, args: &[String], entry: &mut Object) -> Result<(), Left> {
    let [url_key, headers_key, transport] = origin.split(',').collect::<Vec<_>>()[..] else {
        return Err(format!("its {MARK} was changed"));
    };
    let url = args.iter().rfind(|word| url_in(word).is_some()).ok_or("its args name no URL")?;
    let mut env = entry.shift_remove("env").and_then(|env| env.as_object().cloned()).unwrap_or_default();
    let mut headers = Object::new();
    for word in args {
        if let Some((header, variable)) = word.strip_prefix(HEADER).and_then(|it| it.split_once('=')) {
            headers.insert(header.into(), env.shift_remove(variable).ok_or("a header is missing from env")?);
        } else if let Some(variable) = word.strip_prefix(BEARER).and_then(|it| it.strip_suffix('}')) {
            entry.insert(BEARER_KEY.into(), variable.into());
        } else if word.starts_with("--header") {
            return Err("a header was added to its args by hand, and would be lost".into());
        }
    }
    entry.retain(|key, _| !["command", "args", "env_vars"].contains(&key.as_str()));
    entry.insert(url_key.into(), url.as_str().into());
    if !headers.is_empty() {
        entry.insert(headers_key.into(), headers.into());
    }
    if !transport.is_empty() {
        entry.insert("type".into(), transport.into());
    }
    Ok(())
}

pub(super) fn url_in(word: &str) -> Option<Url> {
    Url::parse(word).ok().filter(Url::has_host)
}
