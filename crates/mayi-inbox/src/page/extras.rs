//! The posts that approve with an edit or a grant, and the page of grants.

use axum::extract::Form;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use mayi_core::extras::{Rider, Span};
use mayi_core::{Approval, Content, Outcome};
use serde::Deserialize;

use super::edit::{Editor, Faults};
use super::routes::{PathId, Reply};
use super::viewer::Viewer;
use crate::{Entry, Error};

/// Whether a button's value is some kind of yes to a call.
pub(super) fn is_yes(decision: &str) -> bool {
    ["approve", "edit"].contains(&decision) || Span::named(decision).is_some()
}

/// Records a yes to a call, or gives the card back with what is wrong.
pub(super) async fn approve(
    viewer: &Viewer,
    entry: &Entry,
    call: &Approval,
    decision: &str,
    posted: &[(String, String)],
) -> Reply<()> {
    let editor = Editor::of(call).filled(posted);
    let decided = match (decision, Span::named(decision)) {
        _ if entry.settlement.is_some() => Err(Error::Settled(entry.id.clone())),
        ("edit", _) => match editor.arguments() {
            Ok(edited) => viewer.approve_with(entry, Rider::Edit(edited), None).await,
            Err(faults) => Err(Error::BadEdit(faults)),
        },
        // It would run the call as it was, for someone who meant to change it.
        _ if editor.touched().next().is_some() => {
            let advice = "you changed this: press “Approve as edited”, or undo the change";
            Err(Error::BadEdit(
                editor.touched().map(|it| (it.name.into(), advice.into())).collect::<Faults>(),
            ))
        }
        (_, Some(span)) => {
            let scope = posted.iter().find(|(name, _)| name == "scope").map(|(_, scope)| scope.as_str());
            viewer.approve_with(entry, Rider::Grant(span), scope).await
        }
        _ => viewer.decide(entry, Outcome::Accepted(Content::new())).await.map(drop),
    };
    match decided {
        Err(Error::BadEdit(faults)) => {
            let page = viewer.view().refused_edit(entry, call, &editor.marked(&faults));
            Err((StatusCode::UNPROCESSABLE_ENTITY, Html(page.into_string())).into_response())
        }
        decided => decided.map_err(viewer.fail()),
    }
}

pub(super) async fn grants(viewer: Viewer) -> Reply {
    let grants = viewer.grants().await.map_err(viewer.fail())?;
    Ok(Html(viewer.view().grants(&grants).into()))
}

#[derive(Deserialize)]
pub(super) struct Revocation {
    #[serde(default)]
    csrf: String,
}

pub(super) async fn revoke(
    viewer: Viewer,
    PathId(id): PathId,
    Form(posted): Form<Revocation>,
) -> Reply<Response> {
    if !viewer.owns(&posted.csrf) {
        return Err(viewer.fail()(Error::Forbidden("this form is out of date; reload the page")));
    }
    viewer.revoke(&id).await.map_err(viewer.fail())?;
    Ok(Redirect::to(&viewer.urls.to("grants")).into_response())
}
