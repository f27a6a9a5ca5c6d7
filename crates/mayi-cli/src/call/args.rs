//! The command line of `mayi call`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::ValueEnum;
use mayi::host::{Era, Server};
use mayi_core::text::visible_line;
use mayi_core::{Content, Limits};

use super::Plan;
use super::request::Wanted;
use super::script::Script;
use crate::{input, options, wrap};

#[derive(clap::Args)]
#[command(
    override_usage = "mayi call [OPTIONS] [NAME] [JSON] (-- <COMMAND>... | --url <URL>)",
    after_help = r#"Examples:
  mayi call -- npx -y @modelcontextprotocol/server-everything
  mayi call trigger-elicitation-request -- npx -y @modelcontextprotocol/server-everything
  mayi call book '{"city": "Oslo"}' --answers answers.json --json --url http://127.0.0.1:8000/mcp
  mayi call --prompt greet '{"name": "Ada"}' -- ./server
  mayi call --resource notes://today -- ./server

Exit status: 0 done, 1 the call failed, 2 bad usage, 3 a scripted answer is invalid or missing,
130 interrupted."#
)]
pub(crate) struct Args {
    /// The tool to call; without it, lists the tools
    name: Option<String>,
    /// The arguments, as a JSON object; - reads them from stdin
    #[arg(value_name = "JSON", conflicts_with = "resource")]
    arguments: Option<String>,
    /// NAME is a prompt to get; without one, lists the prompts
    #[arg(long, conflicts_with = "resource")]
    prompt: bool,
    /// NAME is the URI of a resource to read; without one, lists the resources
    #[arg(long)]
    resource: bool,
    /// Answer from a JSON array of {"action", "content"}, in order, and not at the terminal
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Print the result as JSON, alone on stdout
    #[arg(long)]
    json: bool,
    /// A remote server; if it asks for OAuth, a browser opens to sign in
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A header for --url; ${VAR} is taken from the environment
    #[arg(long = "header", value_name = "NAME: VALUE", conflicts_with = "command")]
    headers: Vec<String>,
    /// Which protocol revisions to speak
    #[arg(long, value_enum, default_value_t = Revisions::Auto)]
    era: Revisions,
    /// How long a question may stay open at the terminal
    #[arg(long, value_name = "SECS", value_parser = options::seconds, default_value = "300")]
    #[arg(conflicts_with = "answers")]
    timeout: Duration,
    /// Set a limit: message-bytes, fields, options, text-bytes or rounds
    #[arg(long, value_name = "NAME=N", value_parser = options::limit)]
    limit: Vec<(String, usize)>,
    /// The server's command and its arguments
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Revisions {
    /// Modern, or legacy if the server does not speak that
    Auto,
    /// 2025-11-25 and before
    Legacy,
    /// 2026-07-28
    Modern,
}

impl Args {
    pub(super) fn into_plan(self) -> anyhow::Result<Plan> {
        let mut limits = Limits::default();
        for (name, value) in &self.limit {
            limits.set(name, *value)?;
        }
        Ok(Plan {
            server: self.server()?,
            limits,
            wanted: self.wanted()?,
            script: self.answers.as_deref().map(Script::load).transpose()?,
            timeout: self.timeout,
            as_json: self.json,
        })
    }

    fn server(&self) -> anyhow::Result<Server> {
        let server = match (&self.url, self.command.split_first()) {
            (Some(url), _) => {
                // The same URLs and headers are refused as in `mayi wrap`, in the same words.
                let _ = wrap::remote(url, &self.headers)?;
                self.headers.iter().try_fold(Server::url(url), |server, header| {
                    wrap::header(header).map(|(name, value)| server.header(name.trim(), value.trim()))
                })?
            }
            (None, Some((program, args))) => Server::command(program, args),
            (None, None) => bail!("name the server's command after --, or give --url"),
        };
        Ok(server.era(match self.era {
            Revisions::Auto => Era::Auto,
            Revisions::Legacy => Era::Legacy,
            Revisions::Modern => Era::Modern,
        }))
    }

    fn wanted(&self) -> anyhow::Result<Wanted> {
        let arguments = self.arguments.as_deref().map(|json| input::object(json, "the arguments' text"));
        let arguments: Content = arguments.transpose()?.unwrap_or_default();
        Ok(match self.name.clone() {
            None if self.prompt => Wanted::Prompts,
            None if self.resource => Wanted::Resources,
            None => Wanted::Tools,
            Some(uri) if self.resource => Wanted::Resource(uri),
            Some(name) if self.prompt => {
                for (key, value) in &arguments {
                    ensure!(
                        value.is_string(),
                        "a prompt's arguments are strings, and `{}` is not",
                        visible_line(key)
                    );
                }
                Wanted::Prompt(name, arguments)
            }
            Some(name) => Wanted::Tool(name, arguments),
        })
    }
}
