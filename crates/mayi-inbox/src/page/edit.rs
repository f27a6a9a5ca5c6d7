//! A call's arguments as boxes to type in, and the arguments that the boxes post.

use mayi_core::Approval;
use mayi_core::json::{Exact, Object};
use mayi_core::text::{is_hidden, printable_json};
use serde_json::json;

use super::draft::control_name;

/// Each is an argument's name, or `""` for the whole, and what is wrong.
pub(super) type Faults = Vec<(String, String)>;

/// Every button posts all the boxes, at up to six bytes for one. Even Decline must fit a post's 2 MiB.
const ROOM: usize = 256 << 10;

pub(super) struct Editor<'a> {
    call: &'a Approval,
    pub(super) boxes: Vec<Slot<'a>>,
    /// The arguments that have no box, for their length.
    pub(super) too_long: Vec<&'a str>,
}

/// One argument's box.
pub(super) struct Slot<'a> {
    pub(super) name: &'a str,
    /// Whether it holds a string as it is. If not, it holds JSON.
    pub(super) is_text: bool,
    /// Whether the call has this argument.
    pub(super) is_given: bool,
    pub(super) text: String,
    first: String,
    pub(super) problem: String,
}

impl<'a> Editor<'a> {
    /// As it is first shown. It has no boxes if the call may not be edited.
    pub(super) fn of(call: &'a Approval) -> Self {
        let mut editor = Self { call, boxes: Vec::new(), too_long: Vec::new() };
        let Some(offer) = &call.extras.edit else { return editor };
        let arguments = call.arguments.to_string();
        let arguments = Object::parse(&arguments).unwrap_or_default();
        let slot = |name: &'a String| {
            let (is_text, first) = match (arguments.read::<String>(name), arguments.read::<Exact>(name)) {
                // A box would change a carriage return, and hide the others.
                (Some(text), _) if !text.contains(is_hidden) => (true, text),
                (_, Some(value)) => {
                    (false, printable_json(&serde_json::to_string_pretty(&value).unwrap_or_default()))
                }
                _ => (offer.schema["properties"][name]["type"] == "string", String::new()),
            };
            let is_given = arguments.get(name).is_some();
            Slot { name, is_text, is_given, text: first.clone(), first, problem: String::new() }
        };
        let mut used = 0;
        for slot in offer.names.iter().map(slot) {
            if used + slot.text.len() > ROOM {
                editor.too_long.push(slot.name);
            } else {
                used += slot.text.len();
                editor.boxes.push(slot);
            }
        }
        editor
    }

    /// With what a person typed.
    pub(super) fn filled(mut self, posted: &[(String, String)]) -> Self {
        for (index, slot) in self.boxes.iter_mut().enumerate() {
            let control = control_name(index);
            if let Some((_, text)) = posted.iter().find(|(name, _)| *name == control) {
                // A browser without the script posts every line break as CRLF.
                slot.text = text.replace("\r\n", "\n");
            }
        }
        self
    }

    pub(super) fn touched(&self) -> impl Iterator<Item = &Slot<'a>> {
        self.boxes.iter().filter(|slot| slot.text != slot.first)
    }

    /// The call's arguments with the touched ones replaced. The others keep their exact values.
    pub(super) fn arguments(&self) -> Result<Exact, Faults> {
        let (original, mut faults) = (self.call.arguments.to_string(), Faults::new());
        let mut arguments = Object::parse(&original).unwrap_or_default();
        for slot in self.touched() {
            if slot.is_text {
                arguments.set(slot.name, json!(slot.text));
            } else if slot.text.trim().is_empty() {
                arguments.remove(slot.name);
            } else {
                match Exact::parse(&slot.text) {
                    Ok(value) => arguments.set(slot.name, value),
                    Err(error) => {
                        faults.push((slot.name.into(), format!("this is not usable JSON: {error}")))
                    }
                }
            }
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        Exact::parse(&arguments.to_string()).map_err(|error| vec![(String::new(), error.to_string())])
    }

    /// Puts each fault under its box. One without a box goes under the first that was touched.
    pub(super) fn marked(mut self, faults: &Faults) -> Self {
        let fallback = self.boxes.iter().position(|slot| slot.text != slot.first).unwrap_or(0);
        for (name, what) in faults {
            let place = self.boxes.iter().position(|slot| slot.name == name);
            let Some(slot) = self.boxes.get_mut(place.unwrap_or(fallback)) else { continue };
            let about = if place.is_some() || name.is_empty() { String::new() } else { format!("{name}: ") };
            slot.problem.extend([if slot.problem.is_empty() { "" } else { "; " }, &about, what]);
        }
        self
    }
}
