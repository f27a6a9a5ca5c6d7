//! Codex gives a command only a few variables, and those in `env_vars`. mayi needs some more.

use serde_json::Value;

use super::entry;
use super::format::Object;
use super::hosts::Host;

const KEY: &str = "env_vars";
/// Tells `mayi uninstall` which to take out again.
const ADDED: &str = "--added-vars=";
/// To open a browser on Linux.
const OF_THE_DESKTOP: [&str; 5] =
    ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];
/// To reach a URL as Codex did. A server that is a program would inherit them, and it has worked without.
const OF_THE_NETWORK: [&str; 10] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// Has the host pass on those that are set now. `args` start with mayi's own.
pub(super) fn pass(host: Host, entry: &mut Object, args: &mut Vec<String>) {
    let is_done = args.iter().take_while(|word| *word != "--").any(|word| word.starts_with(ADDED));
    let Some(mut listed) = entry.get(KEY).map_or(Some(Vec::new()), |it| it.as_array().cloned()) else {
        return;
    };
    let is_remote = entry::mark(args).is_some_and(|origin| !origin.is_empty());
    let needed = OF_THE_DESKTOP.into_iter().chain(OF_THE_NETWORK.into_iter().filter(|_| is_remote));
    let is_missing = |name: &&str| std::env::var_os(name).is_some() && !listed.iter().any(|it| it == name);
    let added: Vec<_> = needed.filter(is_missing).collect();
    if host != Host::Codex || is_done || added.is_empty() {
        return;
    }
    listed.extend(added.iter().map(|name| Value::from(*name)));
    entry.insert(KEY.into(), listed.into());
    args.insert(args.len().min(2), format!("{ADDED}{}", added.join(",")));
}

/// The reverse of [`pass`].
pub(super) fn restore(entry: &mut Object, args: &[String]) {
    let added = args.iter().take_while(|word| *word != "--").find_map(|word| word.strip_prefix(ADDED));
    let (Some(added), Some(Value::Array(listed))) = (added, entry.get_mut(KEY)) else { return };
    listed.retain(|name| !added.split(',').any(|it| name == it));
    if listed.is_empty() {
        entry.shift_remove(KEY);
    }
}
