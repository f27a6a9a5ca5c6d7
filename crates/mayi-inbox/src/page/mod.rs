//! The inbox's web page and JSON API.
//!
//! Whatever signs people in is a layer around the routes, and names a [`Visitor`]; `local` is that layer
//! for one user on one machine, and `team` for named people.
//! The routes reach the store only through the `Viewer` extractor.

mod activity;
mod api;
mod assets;
mod cookie;
mod cross_site;
mod draft;
mod edit;
mod events;
mod extras;
mod headers;
mod local;
mod panel;
mod refusal;
mod routes;
mod search;
mod team;
#[cfg(test)]
mod tests;
mod urls;
mod view;
mod viewer;

use axum::Router;
use axum::middleware::{from_fn, map_response};

pub(crate) use self::api::Announcements;
pub use self::local::{Page, open_browser};
pub use self::team::{
    Attempt, Connector, PersonalServer, Provider, ProviderReply, SignInError, SignInLink, Team,
};
pub use self::viewer::Visitor;
use crate::Store;

/// The page and the JSON API of `store`, to nest at any path of an app.
///
/// The app's sign-in puts a [`Visitor`] in each request's extensions; a request without one gets 401.
/// Posts from other sites are refused, whatever cookies they carry.
///
/// ```
/// use axum::{Extension, Router};
/// use mayi_inbox::{Store, Visitor};
///
/// fn app(store: Store, signed_in: Visitor) -> Router {
///     Router::new().nest("/inbox", mayi_inbox::router(store).layer(Extension(signed_in)))
/// }
/// ```
pub fn router<S: Clone + Send + Sync + 'static>(store: Store) -> Router<S> {
    private(store).merge(assets::router()).layer(map_response(headers::harden)).with_state(())
}

/// Everything that needs a [`Visitor`].
fn private(store: Store) -> Router {
    routes::router().merge(api::router()).layer(from_fn(cross_site::check)).with_state(store)
}
