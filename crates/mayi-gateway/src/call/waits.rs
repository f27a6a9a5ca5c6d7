//! The questions that a call waits for, and where each is shown.

use std::time::Duration;

use tokio::time::Instant;

use super::Call;
use super::deadline::Deadlines;

/// Where in the inbox a question waits.
#[derive(Clone)]
pub(crate) struct InboxNote {
    pub(crate) link: Option<String>,
    /// How many approvals it has and needs, if a rule names who decides. The user may not be among them.
    pub(crate) votes: Option<(usize, usize)>,
    /// Whether it is there because the host's dialog would have cut it.
    pub(crate) is_too_long: bool,
}

impl InboxNote {
    pub(crate) fn advice(&self) -> String {
        let whose = if self.votes.is_some() { "its approvers'" } else { "their" };
        let count = self.votes.map(|(given, needed)| format!(" Approvals so far: {given} of {needed}."));
        let place = self.link.as_ref().map_or_else(String::new, |link| format!(" ({link})"));
        format!("Tell the user that it waits in {whose} inbox{place}.{}", count.unwrap_or_default())
    }
}

#[derive(Default)]
pub(super) struct Waits(Vec<Wait>);

pub(super) struct Wait {
    pub(super) question: String,
    /// Since when a person has been pointed to the inbox, and where to.
    in_inbox: Option<(Instant, InboxNote)>,
    has_dialog: bool,
    /// Whether `--wait` applies.
    may_pend: bool,
}

impl Wait {
    pub(super) fn note(&self) -> Option<&InboxNote> {
        self.in_inbox.as_ref().map(|(_, note)| note)
    }
}

impl Waits {
    pub(super) fn all(&self) -> &[Wait] {
        &self.0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_dialog(&self) -> bool {
        self.0.iter().any(|wait| wait.has_dialog)
    }

    pub(super) fn are_only_in_inbox(&self) -> bool {
        self.0.iter().all(|wait| wait.in_inbox.is_some() && !wait.has_dialog)
    }

    pub(super) fn last_listed(&self) -> Option<Instant> {
        self.0.iter().filter_map(|wait| Some(wait.in_inbox.as_ref()?.0)).max()
    }

    /// The first question that a person has been shown, in either place.
    pub(super) fn first_shown(&self) -> Option<&Wait> {
        self.0.iter().find(|wait| wait.in_inbox.is_some() || wait.has_dialog)
    }

    /// How long a request may wait for these questions, if there is a limit.
    pub(super) fn patience(&self, deadlines: &Deadlines) -> Option<Duration> {
        if self.has_dialog() {
            // A person may be looking at it, so the request lasts for as long as the host lets it.
            deadlines.with_dialog
        } else if self.0.iter().all(|wait| wait.may_pend) {
            Some(deadlines.wait)
        } else {
            deadlines.last_moment
        }
    }
}

/// While this lives, the call reports progress and may return *pending*.
pub(crate) struct Waiting<'a> {
    call: &'a Call,
    question: &'a str,
}

impl Call {
    pub(crate) fn wait_for<'a>(&'a self, question: &'a str) -> Waiting<'a> {
        let wait = Wait { question: question.into(), in_inbox: None, has_dialog: false, may_pend: false };
        self.state().waits.0.push(wait);
        self.changed.notify_one();
        Waiting { call: self, question }
    }
}

impl Waiting<'_> {
    /// A person has been pointed to the inbox.
    pub(crate) fn in_inbox(&self, note: InboxNote, may_pend: bool) {
        self.change(|wait| {
            wait.in_inbox = Some((Instant::now(), note));
            wait.may_pend = may_pend;
        });
    }

    pub(crate) fn set_votes(&self, given: usize) {
        self.change(|wait| {
            if let Some((_, InboxNote { votes: Some(votes), .. })) = &mut wait.in_inbox {
                votes.0 = given;
            }
        });
    }

    pub(crate) fn set_dialog(&self, is_up: bool) {
        self.change(|wait| wait.has_dialog = is_up);
    }

    fn change(&self, change: impl FnOnce(&mut Wait)) {
        if let Some(wait) = self.call.state().waits.0.iter_mut().find(|wait| wait.question == self.question) {
            change(wait);
        }
        self.call.changed.notify_one();
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.call.state().waits.0.retain(|wait| wait.question != self.question);
        self.call.changed.notify_one();
    }
}
