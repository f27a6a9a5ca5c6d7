//! Approving a call together with the calls like it.

use anyhow::{Context as _, bail};
use inquire::Select;
use inquire::error::InquireResult;
use mayi_core::Question;
use mayi_core::extras::{GrantOffer, Rider, Scope, Span};
use mayi_core::text::visible_line;
use mayi_inbox::{Entry, Store};

use super::terminal::{decider, print};

const BACK: &str = "Nothing: leave the call waiting";

pub(super) fn offer(entry: &Entry) -> Option<&GrantOffer> {
    let Question::Approval(call) = &entry.question else { return None };
    call.extras.grant.as_ref().filter(|offer| offer.spans.contains(&Span::Always))
}

/// What `--always` would allow, for `mayi inbox show`.
pub(super) fn describe(entry: &Entry) -> String {
    let Some(offer) = offer(entry).filter(|_| entry.settlement.is_none()) else { return String::new() };
    let line = |scope: &Scope| {
        let flag =
            if scope.is_default { "--always".into() } else { format!("--always --scope {}", scope.name) };
        format!("  {flag}: {}\n", visible_line(&scope.sentence()))
    };
    format!("To allow calls like this from now on:\n{}", offer.choices().map(line).collect::<String>())
}

/// The scope of this name, or else the usual one.
pub(super) fn named<'a>(entry: &'a Entry, name: Option<&str>) -> anyhow::Result<&'a Scope> {
    let Some(offer) = offer(entry) else {
        bail!(
            "no lasting grant is offered for question {}, so nothing was approved; leave out --always",
            entry.id
        );
    };
    let names: Vec<_> = offer.choices().map(|scope| scope.name.as_str()).collect();
    offer
        .scope(Span::Always, name)
        .with_context(|| format!("the scopes of this call are: {}", names.join(", ")))
}

/// Lets a person read each scope and pick one.
pub(super) fn pick(offer: &GrantOffer) -> InquireResult<Option<&Scope>> {
    let scopes: Vec<_> = offer.choices().collect();
    let sentences = scopes.iter().map(|scope| visible_line(&scope.sentence()).into_owned());
    let picked = Select::new("Run this call, and always allow:", sentences.chain([BACK.into()]).collect())
        .without_filtering()
        .with_starting_cursor(scopes.iter().position(|scope| scope.is_default).unwrap_or(0))
        .with_help_message("↑↓ to narrow or widen, Enter to choose, Esc to leave")
        .raw_prompt()?;
    Ok(scopes.get(picked.index).copied())
}

pub(super) async fn grant(store: &Store, entry: &Entry, scope: &Scope) -> anyhow::Result<()> {
    store.approve_with_scope(&entry.id, Rider::Grant(Span::Always), Some(&scope.name), &decider()).await?;
    let (id, sentence) = (&entry.id, scope.sentence());
    Ok(print(&format!(
        "Approved {id}. From now on mayi allows {}.\n`mayi grants revoke {id}` takes that back.\n",
        visible_line(&sentence)
    ))?)
}
