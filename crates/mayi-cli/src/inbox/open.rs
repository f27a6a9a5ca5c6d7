//! `mayi inbox open`.

use mayi_inbox::{Page, Store, Team};

use super::terminal::{is_attended, note};

pub(super) async fn run(page: &Page, store: &Store) -> anyhow::Result<()> {
    if let Some(team) = Team::announced(store).await? {
        note(&format!(
            "Questions for named people are on the team's page, {}. This page has the others.",
            team.origin()
        ));
    }
    if page.is_served().await {
        return sign_in(page).await;
    }
    let stay = async {
        sign_in(page).await?;
        note("No other mayi serves this page, so this one does. Press Ctrl-C to stop.");
        Ok(tokio::signal::ctrl_c().await?)
    };
    tokio::select! {
        Err(error) = page.serve() => Err(error.into()),
        stopped = stay => stopped,
    }
}

async fn sign_in(page: &Page) -> anyhow::Result<()> {
    let opened = page.open().await;
    // The link signs in whoever has it, and captured output may be read by a model.
    if !is_attended() {
        opened?;
        note("Opening the inbox in your browser.");
        return Ok(());
    }
    let link = page.sign_in_link().await?;
    match opened {
        Ok(()) => note("Opening the inbox in your browser. If it does not appear, this link works once:"),
        Err(error) => note(&format!("mayi: {error}\nThis link works once:")),
    }
    note(&format!("  {link}"));
    Ok(())
}
