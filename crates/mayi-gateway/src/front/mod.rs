//! The ways in: stdio, HTTP, hooks and scripts, and who calls.

pub(crate) mod connection;
#[cfg(unix)]
pub(crate) mod hook;
pub(crate) mod http;
pub(crate) mod script;
pub(crate) mod stdio;
mod team;

use crate::config::Server;
use crate::serve::flow::Flows;

/// What mayi is to the host.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is one for each process")]
pub enum Role {
    /// This server, behind a gate.
    Wrap(Server),
    /// A server of its own: mayi's tools, and those of the servers in the config.
    Serve,
}

/// What every host of this process is served.
pub(crate) struct Offer {
    pub(crate) role: Role,
    pub(crate) flows: Flows,
}
