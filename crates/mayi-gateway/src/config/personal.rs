//! A server that each person reaches with credentials of their own.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::files::{Node, Problem};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Personal {
    OAuth,
    /// A secret that goes into a header, after `prefix`.
    Header {
        name: String,
        prefix: String,
    },
    /// A secret that goes into a variable of the server's program.
    Variable(String),
}

/// How each person's own credentials reach the server. Give one of `oauth`, `header` and `env`.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Personal")]
pub(super) struct Written {
    /// Each person signs in to the server.
    #[serde(default)]
    oauth: bool,
    /// The header that takes a secret which each person enters.
    header: Option<String>,
    /// What goes before the secret in that header. The default is `Bearer ` for `Authorization`.
    prefix: Option<String>,
    /// The variable that takes such a secret.
    env: Option<String>,
}

impl Written {
    pub(super) fn read(self, server: &Server, node: &Node) -> Result<Personal, Problem> {
        match (self, server) {
            (Self { oauth: true, header: None, prefix: None, env: None }, Server::Remote(_)) => {
                Ok(Personal::OAuth)
            }
            (Self { oauth: false, header: Some(name), prefix, env: None }, Server::Remote(remote)) => {
                let usual = if name.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
                let prefix = prefix.unwrap_or_else(|| usual.into());
                remote.clone().with_header(&name, &prefix).map_err(|why| node.at("header").problem(why))?;
                Ok(Personal::Header { name, prefix })
            }
            (Self { oauth: false, header: None, prefix: None, env: Some(name) }, Server::Command { .. }) => {
                Ok(Personal::Variable(name))
            }
            (_, Server::Remote(_)) => {
                Err(node.problem("for a server with a `url`, give either `oauth = true` or a `header`"))
            }
            (_, Server::Command { .. }) => {
                Err(node.problem("for a server with a `command`, give `env` alone"))
            }
        }
    }
}
