//! mayi's gateway: it stands between an MCP host and its servers, and asks a person when it must.
//!
//! The `mayi` binary is the way to use it. Only what that binary needs is public.
//!
//! The modules are layers, and each imports only those below it. `docs/architecture.md` has their order, and
//! `tests/layers.rs` holds them to it.

#![cfg_attr(
    not(unix),
    expect(dead_code, unused_imports, reason = "hooks need Unix sockets, and reach every layer")
)]

mod ask;
mod call;
mod check;
#[doc(hidden)]
pub mod commands;
mod config;
mod context;
mod error;
mod front;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod inspect;
mod options;
mod relay;
mod serve;
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub mod simulation;
mod sync;
mod upstream;
mod wire;

pub use check::CheckedConfig;
pub use config::files::Problem;
pub use config::{Listed, Policy, PublicUrl, Server, Via, expand_variables};
pub use error::Error;
pub use front::Role;
pub use front::http::{Listen, REQUEST_LOG};
pub use gate::Trial;
pub use mayi_transport::http::{InvalidRemote, Remote};
pub use mayi_transport::oauth::OAuthClient;
pub use options::{Options, on_http, on_stdio};
