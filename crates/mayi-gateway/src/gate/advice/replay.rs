//! What a config would have changed about the calls on record.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use mayi_core::json::Exact;
use mayi_core::text::visible_line;

use super::history::{Fate, History, IN_DOUBT, NO_RULE, PastCall};
use crate::config::{Action, Config, HOST_TOOLS, Policy};

const EXAMPLES: usize = 3;
const GLIMPSE: usize = 70;

/// It is safe to print.
pub(crate) fn replay(config: &Config, policy: &Policy, history: &History) -> String {
    if history.calls.is_empty() {
        return "No call is on record yet.\n".into();
    }
    let mut changes = BTreeMap::<(&str, String), Vec<&PastCall>>::new();
    let (mut asked, mut would_ask) = (0, 0);
    for call in history.calls.values() {
        let was_asked = matches!(call.fate, Fate::Approved | Fate::Declined | Fate::Undecided);
        let (action, cause) = match history.action(config, policy, call) {
            Some((action, cause)) => (Some(action), cause),
            None => (None, NO_RULE.into()),
        };
        let stays_granted = call.fate == Fate::Granted && cause != IN_DOUBT;
        // Where no rule speaks of a host's own tool, the host asks as it did.
        let asks = action.map_or(was_asked, |action| action == Action::Ask && !stays_granted);
        asked += usize::from(was_asked);
        would_ask += usize::from(asks);
        let change = match (call.fate, action) {
            (Fate::Declined, Some(Action::Allow)) => "Declined by a person, and would now RUN UNASKED",
            (Fate::Blocked, Some(Action::Allow)) => "Blocked, and would now RUN UNASKED",
            (Fate::Blocked, Some(Action::Ask)) => "Blocked, and would now be asked about",
            (Fate::Blocked, None) if call.server == HOST_TOOLS => {
                "Blocked, and would now be left to the host"
            }
            (Fate::Approved | Fate::Undecided, Some(Action::Allow)) => {
                "Asked about, and would now run unasked"
            }
            (Fate::Approved | Fate::Undecided | Fate::Declined, Some(Action::Deny)) => {
                "Asked about, and would now be denied"
            }
            (Fate::Ran | Fate::Granted, Some(Action::Ask)) if asks => {
                "Ran unasked, and would now be asked about"
            }
            (Fate::Ran | Fate::Granted, Some(Action::Deny)) => "Ran unasked, and would now be denied",
            _ => continue,
        };
        let subject = format!("{} on {}, {cause}", call.tool, call.server);
        changes.entry((change, subject)).or_default().push(call);
    }

    let changed: usize = changes.values().map(Vec::len).sum();
    let mut text = format!(
        "Calls on record: {}. This config would change {changed} of them, and ask about {would_ask} in place of {asked}.\n",
        history.calls.len()
    );
    let mut heading = "";
    for ((change, subject), calls) in &changes {
        if std::mem::replace(&mut heading, change) != *change {
            let _ = writeln!(text, "\n{change}:");
        }
        let _ = writeln!(text, "  {} × {}", calls.len(), visible_line(subject));
        for arguments in
            calls.iter().rev().take(EXAMPLES).filter_map(|call| Exact::parse(&call.arguments).ok())
        {
            let _ = writeln!(text, "      {}", arguments.glimpse(GLIMPSE));
        }
    }
    if history.skipped > 0 {
        let _ = writeln!(text, "\nLeft out as too old or too large: {}.", history.skipped);
    }
    if history.calls.values().any(|call| call.fate == Fate::Granted) {
        text += "\nGrants are taken to hold. In fact, one ends when its calls meet a new or changed rule.";
    }
    text + "\nRisk checks and limits are not replayed, and paths are followed as they lead today.\n"
}
