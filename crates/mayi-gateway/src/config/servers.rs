use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Personal, Server, Setting, personal};
use crate::config::files::{Node, Problem};
use mayi_transport::http::Remote;
use mayi_transport::oauth::OAuthClient;

/// One of the servers behind `mayi serve`.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub(crate) name: String,
    /// What its tools' and prompts' names start with.
    pub(crate) prefix: String,
    pub(crate) server: Server,
    pub(crate) personal: Option<Personal>,
}

/// A server, with either a `command` or a `url`.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Server")]
pub(super) struct Written {
    /// The program to start. No shell reads it.
    command: Option<Setting>,
    /// The program's arguments.
    #[serde(default)]
    args: Vec<Setting>,
    /// Variables to add to the program's environment.
    #[serde(default)]
    env: BTreeMap<String, Setting>,
    /// Where a remote server is.
    url: Option<Setting>,
    /// Headers for every request to it.
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    /// An OAuth client that is already registered with it.
    oauth: Option<OAuth>,
    /// Reaches it with each person's own credentials, on a team server.
    personal: Option<personal::Written>,
    /// What its tools' and prompts' names start with. The default is its name and two underscores.
    prefix: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct OAuth {
    client_id: Option<Setting>,
    client_secret: Option<Setting>,
    /// The port of the redirect. The default is any free one.
    #[serde(default)]
    port: u16,
    /// Whether to go on although the authorization server does not say that it has PKCE.
    #[serde(default)]
    assume_pkce: bool,
}

/// The servers in the file's order.
pub(super) fn read(written: BTreeMap<String, Written>, node: &Node) -> Result<Vec<Named>, Problem> {
    let mut written: Vec<_> = written.into_iter().collect();
    written.sort_by_key(|(name, _)| node.position(name));
    let is_plain =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
    let mut servers = Vec::<Named>::new();
    for (name, mut written) in written {
        let node = node.at(&name);
        let prefix = written.prefix.clone().unwrap_or_else(|| format!("{name}__"));
        if name.is_empty() || !is_plain(&name) || !is_plain(&prefix) {
            let why = "a server's name and prefix may have only letters, digits, `_`, `-` and `.`";
            return Err(if is_plain(&name) { node.at("prefix") } else { node }.problem(why));
        }
        if let Some(other) = servers.iter().find(|other| other.prefix == prefix) {
            let why = format!("the server `{}` has the prefix {prefix:?} too: choose another", other.name);
            return Err(node.at("prefix").problem(why));
        }
        let (personal, server) = (written.personal.take(), written.into_server(node)?);
        let personal = personal.map(|it| it.read(&server, node.at("personal"))).transpose()?;
        servers.push(Named { name, prefix, server, personal });
    }
    Ok(servers)
}

impl Written {
    fn into_server(self, node: &Node) -> Result<Server, Problem> {
        let refuse = |keys: &[&str], kind| match keys.iter().find_map(|key| Some((key, node.get(key)?))) {
            Some((key, place)) => Err(place.problem(format!("a server with a `{kind}` has no `{key}`"))),
            None => Ok(()),
        };
        if let Some(program) = self.command.filter(|command| !command.is_empty()) {
            refuse(&["url", "headers", "oauth"], "command")?;
            return Ok(Server::Command {
                program: program.to_string().into(),
                args: self.args.iter().map(|word| word.to_string().into()).collect(),
                env: self.env.into_iter().map(|(name, value)| (name, value.to_string())).collect(),
            });
        }
        let url = self.url.ok_or_else(|| node.problem("a server needs a `command` or a `url`"))?;
        refuse(&["args", "env"], "url")?;
        let mut client = OAuthClient::default();
        if let Some(oauth) = self.oauth {
            client.id = oauth.client_id.map(|id| id.to_string());
            client.secret = oauth.client_secret.map(|secret| secret.to_string());
            client.port = oauth.port;
            client.assumes_pkce = oauth.assume_pkce;
        }
        Ok(Server::Remote(remote(&url, &self.headers, node)?.with_oauth_client(client)))
    }
}

/// What the `url` and `headers` of the table `node` name.
pub(crate) fn remote(url: &str, headers: &BTreeMap<String, Setting>, node: &Node) -> Result<Remote, Problem> {
    let remote = Remote::new(url).map_err(|error| node.at("url").problem(error))?;
    headers.iter().try_fold(remote, |remote, (name, value)| {
        remote.with_header(name, value).map_err(|error| node.at("headers").at(name).problem(error))
    })
}
