//! Putting the demo's question to the person at this terminal. The browser may be quicker.

use std::convert::Infallible;

use mayi_core::json::Exact;
use mayi_core::{Content, Outcome, Question};
use mayi_inbox::{Error, Store};
use tokio::sync::oneshot;

use crate::inbox::terminal::{decider, is_attended, note, print};
use crate::settings;

/// Returns only on failure: the demo goes on when the agent's call returns, wherever it was decided.
pub(super) async fn ask(arguments: &serde_json::Value, allow_scripts: bool) -> anyhow::Result<Infallible> {
    let home = settings::home()?;
    let store = settings::store()?;
    let (id, call) = find(&store, &Exact::parse(&arguments.to_string())?).await?;
    call.lines().try_for_each(|line| print(&format!("   {line}\n")))?;
    print(&format!("\n   Question {id} is waiting in the inbox.\n"))?;
    if is_attended() {
        if let Ok(link) = settings::page(&home, &store)?.sign_in_link().await {
            note(&format!("   Decide in the browser: {link}"));
        }
        note("   Or here: type y to approve or n to decline, then Enter.");
    } else {
        print("   There is no terminal here. Decide in the browser: `mayi inbox open` signs you in.\n")?;
        if allow_scripts {
            print(&format!("   Or send y or n to stdin, or run `mayi inbox approve {id}`.\n"))?;
        }
    }
    if (is_attended() || allow_scripts)
        && let Ok(outcome) = typed().await
    {
        match store.decide(&id, outcome, &decider()).await {
            Err(Error::Settled(_)) => {}
            decided => decided?,
        }
    }
    std::future::pending().await
}

/// The id and text of this demo's question, among those of other processes.
async fn find(store: &Store, arguments: &Exact) -> Result<(String, String), Error> {
    let mut watch = store.watch(None).await?;
    loop {
        for entry in store.open(usize::MAX).await? {
            if let Question::Approval(approval) = &entry.question
                && entry.server == "demo"
                && approval.arguments == *arguments
            {
                return Ok((entry.id, approval.describe(&entry.server)));
            }
        }
        watch.changed().await;
    }
}

/// Reads plain lines on a thread of its own: a raw-mode prompt could not be left when the browser wins.
fn typed() -> oneshot::Receiver<Outcome> {
    let (decided, outcome) = oneshot::channel();
    std::thread::spawn(move || {
        let understand = |line: String| match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Some(Outcome::Accepted(Content::new())),
            "n" | "no" => Some(Outcome::Declined(None)),
            _ => {
                note("   Type y or n.");
                None
            }
        };
        if let Some(outcome) = std::io::stdin().lines().map_while(Result::ok).find_map(understand) {
            let _ = decided.send(outcome);
        }
    });
    outcome
}
