//! Putting an open question before a person: in the host's dialog if it can go there, and in the inbox.

use mayi_core::Silence;
use mayi_inbox::{Entry, Error, Settlement};

use super::Prompt;
use super::dialog::{Dialog, Unshown};
use crate::call::{Carried, InboxNote, Waiting};

impl Prompt<'_> {
    /// Shows the question until it is settled, here or anywhere else.
    pub(super) async fn attend(
        &mut self,
        entry: &Entry,
        carried: Option<Carried>,
    ) -> Result<Settlement, Error> {
        if let Some(settlement) = &entry.settlement {
            return Ok(settlement.clone());
        }
        let context = self.context;
        let watch = Box::pin(context.store.watch(Some(&entry.id))).await?;
        let waiting: Vec<_> = self.calls.iter().map(|call| call.wait_for(&entry.id)).collect();
        let shown = async {
            self.show(entry, carried, &waiting).await?;
            std::future::pending().await
        };
        let count_votes = |now: &Entry| {
            if !now.votes.is_empty() || !entry.votes.is_empty() {
                waiting.iter().for_each(|waiting| waiting.set_votes(now.votes.len()));
            }
        };
        tokio::select! {
            biased;
            failure = shown => failure,
            settlement = context.settled_under(&entry.id, watch, count_votes) => settlement,
        }
    }

    /// Tries the host's dialog, and falls back on the inbox.
    async fn show(
        &mut self,
        entry: &Entry,
        carried: Option<Carried>,
        waiting: &[Waiting<'_>],
    ) -> Result<(), Error> {
        if self.terms.has_host_prompt {
            waiting.iter().for_each(|waiting| waiting.set_dialog(true));
            return Ok(());
        }
        let shown = self.dialog(entry);
        let is_too_long = matches!(shown, Err(Unshown::TooLong));
        let mut dialog = shown.ok();
        // A host that shows no progress would leave the person without a word of where the question waits.
        let host = self.channel.as_ref().map(|channel| channel.profile.clone());
        if let Some(host) = host.filter(|host| host.facts().dialog.hides_progress)
            && is_too_long
            && !entry.host_only
        {
            let link = Box::pin(self.point_to_inbox(entry, is_too_long, waiting)).await;
            dialog = Some(Dialog::notice(entry, link.as_deref(), &host));
        }
        let mut silence = Silence::HostFailed;
        if let Some(dialog) = dialog {
            waiting.iter().for_each(|waiting| waiting.set_dialog(true));
            match self.consult_host(entry, &dialog, carried).await? {
                Ok(said) => return Box::pin(self.record(entry, said)).await,
                Err(why) => silence = why,
            }
        }
        if entry.host_only {
            return Box::pin(self.context.store.give_up(&entry.id, silence)).await;
        }
        self.channel = None;
        Box::pin(self.point_to_inbox(entry, is_too_long, waiting)).await;
        waiting.iter().for_each(|waiting| waiting.set_dialog(false));
        Ok(())
    }

    /// Tells the person and the waiting calls where the question is. Returns its link.
    async fn point_to_inbox(
        &self,
        entry: &Entry,
        is_too_long: bool,
        waiting: &[Waiting<'_>],
    ) -> Option<String> {
        let link = self.context.link(entry).await;
        self.context.summon(entry, link.as_deref());
        let votes = entry.approvers.as_ref().map(|approvers| (entry.votes.len(), approvers.required()));
        let note = InboxNote { link: link.clone(), votes, is_too_long };
        waiting.iter().for_each(|waiting| waiting.in_inbox(note.clone(), self.terms.may_pend));
        link
    }
}
