//! Whether there are people who could decide a question. If not, it would only wait until it expires.

use mayi_inbox::{Approvers, NewQuestion, Person, Team};

use crate::call::Block;
use crate::context::Context;

/// If the store cannot tell, the question's own way through it says so.
pub(crate) async fn check_deciders(context: &Context, new: &NewQuestion) -> Result<(), Block> {
    let store = &context.store;
    let Some(approvers) = &new.approvers else { return Ok(()) };
    let Ok(people) = store.people().await else { return Ok(()) };
    // Those who come through a provider are not known until they first do. A process on stdio cannot tell
    // whether the team's server has one.
    let knows_everyone = context.team.is_some() && context.config.current().sign_in.is_none();
    let requester = new.person.as_deref();
    match shortage(approvers, &people, requester, knows_everyone) {
        // It may have been decided before its approvers went.
        Some(why) if !store.is_asked(&new.fingerprint).await.unwrap_or(true) => {
            Err(Block::NobodyCanDecide(why))
        }
        Some(_) => Ok(()),
        None => {
            if let Some(why) = shortage(approvers, &people, requester, true) {
                tracing::warn!("a question may find nobody to decide it: {why}");
            }
            Ok(())
        }
    }
}

/// A server that started with no keys has the single-user page, which shows no person's questions.
pub(super) async fn check_page(context: &Context, new: &NewQuestion) -> Result<(), Block> {
    if new.person.is_some()
        && context.team.is_none()
        && Team::announced(&context.store).await.is_ok_and(|it| it.is_none())
    {
        let why =
            "this server started before its first key was made, and has no team's page until it is restarted";
        return Err(Block::NobodyCanDecide(why.into()));
    }
    Ok(())
}

/// Says how many approvals are needed and how many could be had, if that is too few.
pub(super) fn shortage(
    approvers: &Approvers,
    people: &[Person],
    requester: Option<&str>,
    knows_everyone: bool,
) -> Option<String> {
    let able = approvers.most_votes(people, requester, knows_everyone);
    let who = approvers.who().join(", ").replace('*', "anyone");
    let but = if approvers.excludes_requester() { " other than the requester" } else { "" };
    let needed = approvers.required();
    (able < needed).then(|| {
        let approvals = if needed == 1 { "1 approval".into() } else { format!("{needed} approvals") };
        format!("it needs {approvals} from {who}{but}, and the number of people who could approve is {able}")
    })
}
