//! One rising series of progress for the host, made of the server's reports and mayi's own.

use serde_json::json;

use super::{Call, InboxNote};
use crate::wire::{Id, Message};

/// mayi's progress moves by this much, so that it stays below whatever the server reports later.
const STEP: f64 = 1.0 / 1_048_576.0;

#[derive(Default)]
pub(super) struct Progress {
    /// That of the request which waits now.
    pub(super) token: Option<Id>,
    last: f64,
    is_ours: bool,
}

impl Call {
    /// Passes on the server's progress, under the current request's token and never below mayi's own.
    pub(crate) fn relay_progress(&self, notice: Message) {
        let mut state = self.state();
        let progress = &mut state.progress;
        let Some(token) = progress.token.clone() else { return };
        let reported: f64 = notice.body().read("progress").unwrap_or_default();
        let is_behind = progress.is_ours && reported <= progress.last;
        progress.last = if is_behind { progress.last + STEP } else { reported };
        progress.is_ours = is_behind;
        let has_that_token = notice.body().get("progressToken").and_then(Id::parse).as_ref() == Some(&token);
        let notice = if has_that_token && !is_behind {
            notice
        } else {
            notice.edited(|params| {
                params.set("progressToken", token);
                params.set("progress", json!(progress.last));
            })
        };
        state.send(&self.host, notice);
    }

    pub(super) fn report_waiting(&self) {
        let mut state = self.state();
        let Some(token) = state.progress.token.clone() else { return };
        let Some(wait) = state.waits.all().first() else { return };
        let text = json!(match wait.note() {
            Some(InboxNote { link, is_too_long: true, .. }) => {
                format!("Too long to show here. Decide at {}", link.as_deref().unwrap_or("the inbox"))
            }
            Some(InboxNote { link: Some(link), .. }) => format!("Waiting for a person to answer at {link}"),
            _ => "Waiting for a person to answer".into(),
        });
        state.progress.last += STEP;
        state.progress.is_ours = true;
        let progress = json!(state.progress.last);
        let params = format_args!(r#"{{"progressToken":{token},"progress":{progress},"message":{text}}}"#);
        state.send(&self.host, Message::notification("notifications/progress", params));
    }
}
