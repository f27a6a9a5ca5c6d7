//! Questions in the store, and the page on which a person finds them.

use std::time::SystemTime;

use mayi_core::{Question, Stage};
use mayi_inbox::{Entry, Error, Settlement, Team, Watch};
use tokio_util::task::AbortOnDropHandle;

use super::{Context, persist};

impl Context {
    /// Serves the local page whenever no other process does, until the handle is dropped.
    pub(crate) fn serve_page(&self) -> AbortOnDropHandle<()> {
        let page = self.page.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let Err(error) = page.serve().await;
            tracing::warn!("the inbox page is not available: {error}");
        }))
    }

    /// Where a person finds a question. Approvers sign in to a team's page, which for a process on stdio is
    /// another one on the same store.
    pub(crate) async fn link(&self, entry: &Entry) -> Option<String> {
        match &self.team {
            Some(team) => Some(team.link(&entry.id)),
            None if entry.approvers.is_some() => {
                Some(Team::announced(&self.store).await.ok()??.link(&entry.id))
            }
            None => self.page.link(&entry.id).await,
        }
    }

    /// Draws a person to the inbox, once for each question.
    pub(crate) fn summon(&self, entry: &Entry, link: Option<&str>) {
        // Whoever gave their consent knows where the inbox is.
        if matches!(&entry.question, Question::Link(link) if link.stage != Stage::Consent) {
            return;
        }
        if self.summoned.insert(entry.id.clone(), (), self.clock.until(entry.expires_at)) {
            return;
        }
        tracing::info!("question {} waits for a person at {}", entry.id, link.unwrap_or("the inbox"));
        if self.settings.open_browser && self.team.is_none() && entry.approvers.is_none() {
            let page = self.page.clone();
            tokio::spawn(async move {
                if let Err(error) = page.summon().await {
                    tracing::warn!("{error}");
                }
            });
        }
    }

    /// Takes a question back. If the store is away, that is done once it returns.
    pub(crate) async fn withdraw(&self, id: &str, expires: SystemTime) -> Result<(), Error> {
        match self.store.withdraw(id).await {
            Err(Error::Unavailable(_)) => {}
            outcome => return outcome,
        }
        let store = self.store.clone();
        let id = id.to_owned();
        let patience = self.clock.until(expires);
        tokio::spawn(async move {
            if let Err(error) = persist(patience, || store.withdraw(&id)).await {
                tracing::warn!("could not withdraw question {id}: {error}");
            }
        });
        Ok(())
    }

    /// Waits until a question is settled, and leaves its outcome in the store.
    pub(crate) async fn settled(&self, id: &str) -> Result<Settlement, Error> {
        let watch = Box::pin(self.store.watch(Some(id))).await?;
        self.settled_under(id, watch, |_| {}).await
    }

    /// The same, with a watch that was made beforehand. `meanwhile` sees the open question after each change.
    pub(crate) async fn settled_under(
        &self,
        id: &str,
        mut watch: Watch,
        meanwhile: impl Fn(&Entry),
    ) -> Result<Settlement, Error> {
        loop {
            // In a block, so that the wait keeps no copy of the question.
            {
                let entry = Box::pin(self.store.get(id)).await?;
                match entry.settlement {
                    Some(settlement) => return Ok(settlement),
                    None => meanwhile(&entry),
                }
            }
            watch.changed().await;
        }
    }
}
