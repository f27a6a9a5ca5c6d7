//! Offering an edit, judging one, and telling the model of it.

use mayi_core::extras::{EditOffer, changed};
use mayi_core::json::{Exact, Object};
use serde_json::json;
use serde_json::value::RawValue;

use crate::config::Action;
use crate::gate::approval::Case;
use crate::gate::decide::Decision;
use crate::upstream::Tool;
use crate::wire::Message;

/// The arguments that the model sent, and those that a person put in their place.
pub(crate) struct Edit {
    pub(in crate::gate) before: Exact,
    pub(in crate::gate) after: Exact,
}

pub(in crate::gate) fn offer(case: &Case<'_>, decision: &Decision<'_>, tool: &Tool) -> Option<EditOffer> {
    let (schema, arguments) = (tool.input_schema()?, case.approval.arguments.to_string());
    let given = Object::parse(&arguments).ok()?;
    let declared = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let names = given.members().map(|(name, _)| name).chain(declared.filter(|it| given.get(it).is_none()));
    let names: Vec<_> = names.filter(|name| may_edit(decision, name)).map(String::from).collect();
    (!names.is_empty()).then(|| EditOffer::new(schema, names))
}

fn may_edit(decision: &Decision<'_>, name: &str) -> bool {
    let which = decision.rule().filter(|_| decision.doubt.is_none()).and_then(|rule| rule.edit.as_ref());
    which.is_some_and(|which| which.has(name))
}

/// Why a yes to an edit does not settle it, given what today's rules say before and after the edit.
pub(in crate::gate) fn must_ask_again(
    [shown, edited]: [&Case<'_>; 2],
    [before, after]: [&Decision<'_>; 2],
) -> Option<&'static str> {
    let [shown, edited] = [&shown.approval, &edited.approval];
    let rules = |decision: &Decision<'_>| decision.rules.iter().map(|rule| rule.place).collect::<Vec<_>>();
    // A scorer need not repeat its words for a call that it has already judged.
    if shown.arguments == edited.arguments && shown.risk.is_some() && edited.risk.is_some() {
        None
    } else if edited.risk.is_some() && edited.risk != shown.risk {
        Some("the risk check warns of the edited call, which needs an approval of its own")
    } else if after.action == Action::Allow {
        None
    } else if rules(before) != rules(after) || after.doubt != before.doubt {
        Some("the edited call meets another rule, and needs an approval of its own")
    } else if !changed(&shown.arguments, &edited.arguments).iter().all(|name| may_edit(before, name)) {
        Some("the rule no longer permits this edit, so the edited call needs an approval of its own")
    } else {
        None
    }
}

impl Edit {
    /// The response with a note for the model. Secrets that a person typed are masked in it.
    pub(crate) fn told(&self, response: Message) -> Message {
        let (names, after) = (changed(&self.before, &self.after), self.after.masked().to_string());
        if names.is_empty() {
            return response;
        }
        let values = Object::parse(&after).unwrap_or_default();
        let mut note =
            "The user edited this call's arguments, and this response is about the edited call.".to_owned();
        for name in &names {
            note += &match values.get(name) {
                Some(value) => format!("\n{} is now {value}", json!(name)),
                None => format!("\n{} was left out", json!(name)),
            };
        }
        let is_error = response.is_error();
        response.edited(|body| {
            if is_error {
                let message: String = body.read("message").unwrap_or_default();
                return body.set("message", json!(format!("{message}\n{note}")));
            }
            let parts = body.read::<Vec<&RawValue>>("content").unwrap_or_default();
            let mut parts: Vec<_> = parts.iter().map(|part| part.get().to_owned()).collect();
            parts.push(json!({"type": "text", "text": note}).to_string());
            body.set("content", format_args!("[{}]", parts.join(",")));
            let edited = format!(r#"{{"changed":{},"arguments":{after}}}"#, json!(names));
            body.edit("_meta", |meta| meta.set("mayi/edited", edited));
        })
    }
}
