//! Raising the time for which a host waits for a call, so that a late yes still reaches its agent.

use mayi_core::hosts::LimitSetting;
use serde_json::Value;

use super::format::Object;
use super::hosts::Host;

/// A question stays open for an hour, and its call needs a moment to say that nobody answered.
pub(super) const RAISED_SECONDS: u32 = 3_660;
/// Tells mayi the limit.
pub(super) const TOLD: &str = "--host-timeout=";
/// Tells `mayi uninstall` what to put back.
pub(super) const BEFORE: &str = "--raised-from=";
const UNSET: &str = "unset";

/// The key of the limit in a server's entry, and how many of its units make a second.
fn setting(host: Host) -> Option<(&'static str, u32)> {
    match host.facts()?.limit_setting {
        LimitSetting::Seconds(key) => Some((key, 1)),
        LimitSetting::Milliseconds(key) => Some((key, 1_000)),
        LimitSetting::Elsewhere(_) => None,
    }
}

/// The key of the limit in a server's entry.
pub(super) fn key(host: Host) -> Option<&'static str> {
    setting(host).map(|(key, _)| key)
}

/// Raises the limit in `entry` if it is too short, and tells mayi of it in `args`, which start with its own.
pub(super) fn raise(host: Host, entry: &mut Object, args: &mut Vec<String>) {
    let Some((key, per_second)) = setting(host) else { return };
    // Whoever has set mayi's own wait has thought about this already.
    if own(args).any(|word| word.starts_with("--host-timeout") || word.starts_with("--wait")) {
        return;
    }
    let before = entry.get(key).cloned();
    let seconds = match &before {
        Some(value) => value.as_f64().map(|limit| limit / f64::from(per_second)),
        None => host.facts().and_then(|facts| facts.call_limit).map(|limit| limit.as_secs_f64()),
    };
    let added = match (seconds, before) {
        (Some(seconds), before) if seconds < f64::from(RAISED_SECONDS) => {
            entry.insert(key.into(), (RAISED_SECONDS * per_second).into());
            let before = before.map_or_else(|| UNSET.into(), |value| value.to_string());
            vec![format!("{TOLD}{RAISED_SECONDS}"), format!("{BEFORE}{before}")]
        }
        (Some(_), Some(_)) => vec![format!("{TOLD}{RAISED_SECONDS}")],
        _ => Vec::new(),
    };
    let after_mark = args.len().min(2);
    args.splice(after_mark..after_mark, added);
}

/// The reverse of [`raise`]. A limit that the user has changed since stays.
pub(super) fn restore(host: Host, entry: &mut Object, args: &[String]) {
    let Some((key, per_second)) = setting(host) else { return };
    let Some(before) = own(args).find_map(|word| word.strip_prefix(BEFORE)) else { return };
    if entry.get(key) != Some(&Value::from(RAISED_SECONDS * per_second)) {
        return;
    }
    match before.parse::<serde_json::Number>() {
        Ok(before) => entry.insert(key.into(), before.into()),
        Err(_) => entry.shift_remove(key),
    };
}

fn own(args: &[String]) -> impl Iterator<Item = &String> {
    args.iter().take_while(|word| *word != "--")
}
