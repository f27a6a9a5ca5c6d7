//! The inbox's web page.
//!
//! `routes` and `view` know only a store, a base path and a [`Visitor`]. Whatever signs people in is a
//! layer around them; `local` is that layer for one user on one machine.

mod assets;
mod draft;
mod events;
mod headers;
mod local;
mod routes;
mod urls;
mod view;

use std::time::SystemTime;

pub use self::local::{Page, open_browser};

/// A signed-in person. The sign-in layer puts one in each request's extensions.
#[derive(Clone)]
struct Visitor {
    name: String,
    /// What their forms must send back.
    csrf: String,
    /// When the sign-in ends, and their event streams with it.
    until: SystemTime,
}
