//! `mayi wrap`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow};
use mayi_gateway::{OAuthClient, Remote, Role, Server};

use crate::options::Flags;
use crate::serve;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi wrap -- npx -y @modelcontextprotocol/server-filesystem ~/work
  mayi wrap --via inbox --allow git_add --deny git_reset -- uvx mcp-server-git
  mayi wrap --header 'Authorization: Bearer ${TOKEN}' https://example.com/mcp")]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) flags: Box<Flags>,
    /// A header for a remote server; ${VAR} is taken from the environment
    #[arg(long = "header", value_name = "NAME: VALUE", conflicts_with = "command")]
    headers: Vec<String>,
    /// A header whose value is that of an environment variable, for hosts that expand ${VAR} themselves
    #[arg(long, value_name = "NAME=VAR", conflicts_with = "command")]
    header_from: Vec<String>,
    /// An OAuth client that is already registered; its secret, if any, goes in MAYI_OAUTH_CLIENT_SECRET
    #[arg(long, value_name = "ID", conflicts_with = "command")]
    oauth_client_id: Option<String>,
    /// The port of the OAuth redirect, http://127.0.0.1:PORT/callback [default: any free port]
    #[arg(long, value_name = "PORT", conflicts_with = "command")]
    oauth_port: Option<u16>,
    /// Sign in although the authorization server does not say that it has PKCE, as with Microsoft Entra ID
    #[arg(long, conflicts_with = "command")]
    oauth_assume_pkce: bool,
    /// A remote server's URL
    #[arg(conflicts_with = "command")]
    url: Option<String>,
    /// The server's command and its arguments
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut words = args.command.into_iter();
    let server = match args.url {
        Some(url) => {
            let mut client = oauth_client(args.oauth_client_id, args.oauth_port);
            client.assumes_pkce = args.oauth_assume_pkce;
            let mut headers = args.headers;
            for text in &args.header_from {
                let (name, variable) = text.split_once('=').context("--header-from takes NAME=VAR")?;
                headers.push(format!("{name}: ${{{variable}}}"));
            }
            Server::Remote(remote(&url, &headers)?.with_oauth_client(client))
        }
        None => Server::Command {
            program: words.next().context("name the server's command after --")?,
            args: words.collect(),
            env: Vec::new(),
        },
    };
    let listen = args.flags.http.listen();
    serve::start(args.flags.into_options()?, Role::Wrap(server), listen).await
}

/// No error here quotes a URL or a header's value: either may hold a secret.
pub(crate) fn remote(url: &str, headers: &[String]) -> anyhow::Result<Remote> {
    let mut remote = Remote::new(url).map_err(|error| anyhow!("{error} (a command goes after --)"))?;
    for text in headers {
        let (name, value) = header(text)?;
        remote = remote.with_header(name, &value)?;
    }
    Ok(remote)
}

/// The name and the value in a `--header`.
pub(crate) fn header(text: &str) -> anyhow::Result<(&str, String)> {
    let (name, value) = text.split_once(':').context("--header takes the form 'Name: value'")?;
    Ok((name, mayi_gateway::expand_variables(value).map_err(|error| anyhow!("--header {name}: {error}"))?))
}

fn oauth_client(id: Option<String>, port: Option<u16>) -> OAuthClient {
    let mut client = OAuthClient::default();
    client.secret =
        std::env::var("MAYI_OAUTH_CLIENT_SECRET").ok().filter(|it| id.is_some() && !it.is_empty());
    client.id = id;
    client.port = port.unwrap_or_default();
    client
}
